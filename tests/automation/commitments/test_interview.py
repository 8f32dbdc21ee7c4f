import re

import pytest

from tests.automation.commitments.test_commitments import found, listed, record
from tests.fakes.model import text_of
from tests.fakes.platforms import NAMES, on
from tests.world import MEMBER, OWNER


def model(request):
    """Answers from whatever it is shown, so that anything that crossed would be said."""
    everything = "\n".join(map(text_of, request["messages"]))
    firms = " and ".join(sorted(set(re.findall(r"Acme|Globex|Initech", everything))))
    tools = [tool["function"]["name"] for tool in request.get("tools", ())]
    if tools == ["record_commitments"]:
        return record(found(summary=f"Interview at {firms}"))
    if tools:
        return "Good luck"
    return f"{re.search(r'You are (Ada|Bo)', everything)[1]} asks how it went at {firms}"


@pytest.mark.parametrize("name", NAMES)
async def test_two_agents_ask_two_people_how_their_interviews_went(stopped, name):
    world = stopped
    world.model.default = model
    world.write("workspace/IDENTITY.md", "You are Ada.")
    world.write("workspace/MEMORY.md", "I once worked at Initech.")
    world.write("workspace-coach/IDENTITY.md", "You are Bo.")
    async with on(world, name, commitments={"enabled": True}, heartbeat={"every": "4h"}) as fake:
        chat = MEMBER if name == "telegram" else fake.address(MEMBER)
        coach = {"agent": "coach", "channel": name, "chat": chat}
        await world.restart(agents={"coach": {}}, bindings=[coach])
        owner, member = (world.chat(user, channel=name) for user in (OWNER, MEMBER))
        assert await owner.says("I have an interview at Acme tomorrow at 10") == ["Good luck"]
        assert await member.says("I have an interview at Globex tomorrow at 10") == ["Good luck"]

        await world.advance(hours=25, minutes=59)
        assert owner.new_replies() == member.new_replies() == []
        await world.advance(minutes=1)
        assert owner.new_replies() == ["Ada asks how it went at Acme"]
        assert member.new_replies() == ["Bo asks how it went at Globex"]
        assert sorted(await listed(world, "agent", "status")) == [
            ("coach", "sent"),
            ("main", "sent"),
        ]

        await world.advance(days=1)
        assert len(world.model.requests) == 6
        await member.says("Well")
        assert "Bo asks how it went at Globex" in world.model.seen()
