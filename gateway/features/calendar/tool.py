"""The `calendar` tool. What it works with is loaded at its first call."""

from automation.db import Tx
from automation.ports import Call, Question, Tool
from gateway.agent.toolbox import parameters
from gateway.core import Core
from gateway.features.calendar.accounts import Accounts


def tool(core: Core, accounts: Accounts) -> Tool:
    async def run(call: Call) -> str:
        from gateway.features.calendar import actions

        return await actions.run(core, accounts, call)

    def question(tx: Tx, call: Call) -> Question | None:
        from gateway.features.calendar import actions

        return actions.question(core, tx, call)

    schema = parameters(
        "action",
        action={"type": "string", "enum": ["list", "add"]},
        start="2027-01-31T09:00 local, or a date for all day. Default: today",
        end="Inclusive. Default: a week to list, an hour to add",
        title="To add; or words to find",
        calendar=f"{', '.join(core.config.calendar)}, or an ICS address. Default: all",
    )
    return Tool(
        "calendar",
        "The owner's calendars.",
        schema,
        run=run,
        question=question,
        untrusted=True,
        owner_only=True,
    )
