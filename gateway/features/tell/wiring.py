from automation.cron.jobs import Jobs
from channels.words import tr
from gateway.core import Core
from gateway.features.tell import names
from gateway.features.tell.commands import Muting
from gateway.features.tell.reach import Reach
from gateway.features.tell.tool import SENT_IN, TellTool


def install(core: Core, jobs: Jobs) -> None:
    reach = Reach(core)
    muting, telling = Muting(reach, jobs), TellTool(core, reach)
    core.commands.add("mute", tr("Stop someone's messages to you"), muting.mute)
    core.commands.add("unmute", None, muting.unmute)
    core.commands.add("send", None, telling.confirm)
    core.toolbox.add(telling.tool)
    core.bus.on_delivery(SENT_IN, telling.delivered)
    core.events.message_received.add(names.learn)
    core.events.message_overheard.add(names.learn)
