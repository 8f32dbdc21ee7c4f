"""The agent's tools, skills and sub-agents."""

from functools import partial

from gateway.agent.tools import fetch, mcp_servers, shell
from gateway.agent.tools.acp_runs import AcpRuns
from gateway.agent.tools.files import Files
from gateway.agent.tools.folders import Folders
from gateway.agent.tools.skills import Skills
from gateway.agent.tools.subagents import ACP, SUBAGENT, Subagents
from gateway.core import Core


def install(core: Core) -> None:
    folders = core.provide(Folders(core.config, core.home, core.directory))
    subagents = Subagents(core)
    for tool in (*Files(core, folders).tools(), fetch.tool(core), shell.tool(core)):
        core.toolbox.add(tool)
    core.agent.sections.append(core.provide(Skills(folders, core.toolbox)).section)
    core.on_start.append(partial(mcp_servers.start, core))

    core.toolbox.add(subagents.tool())
    core.inbox.workers |= {SUBAGENT: subagents, ACP: AcpRuns(core, subagents)}
    core.ledger.changed.add(subagents.wake_parent)
    core.stoppers.append(subagents.stop)
