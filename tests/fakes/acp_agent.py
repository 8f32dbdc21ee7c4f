"""A real ACP agent, to run as a child process. It asks to run each line of its prompt."""

import asyncio
import os
import subprocess
from pathlib import Path

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Agent(acp.Agent):
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        helper = subprocess.Popen(["sleep", "600"])
        with Path(cwd, "pids").open("a") as pids:
            pids.write(f"{os.getpid()}\n{helper.pid}\n")
        return schema.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        for line in prompt[0].text.splitlines():
            start = schema.ToolCallStart(
                session_update="tool_call",
                tool_call_id=line,
                title="Run",
                raw_input={"command": line},
            )
            await self.client.session_update(session_id=session_id, update=start)
            answer = await self.client.request_permission(
                session_id=session_id,
                tool_call=schema.ToolCallUpdate(tool_call_id=line),
                options=OPTIONS,
            )
            text = schema.TextContentBlock(type="text", text=f"{line}: {answer.outcome.option_id}")
            chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=text)
            await self.client.session_update(session_id=session_id, update=chunk)
        return schema.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
