"""The `mail` tool. What it works with is loaded at its first call."""

from automation.db import Tx
from automation.ports import Call, Question, Tool
from gateway.agent.toolbox import parameters
from gateway.core import Core

QUERY = (
    'Words, "phrases", from:, to:, subject:, is:unread, is:flagged, since:2027-01-31, before:, '
    "in:FOLDER; all must match. Empty for the newest"
)


def tool(core: Core) -> Tool:
    async def run(call: Call) -> str:
        from gateway.features.mail import actions

        return await actions.run(core, call)

    def question(tx: Tx, call: Call) -> Question | None:
        if call.arguments["action"] != "send":
            return None
        from gateway.features.mail import actions

        return actions.may_i_send(core, tx, call)

    accounts = core.config.mail
    schema = parameters(
        "action",
        action={"type": "string", "enum": ["search", "read", "send"]},
        query=QUERY,
        id="The mail to read, or that a send replies to",
        to="Addresses, with commas",
        subject="",
        text="",
        account=" or ".join(accounts) if len(accounts) > 1 else "",
    )
    can_send = any(account.smtp for account in accounts.values())
    return Tool(
        "mail",
        "The owner's e-mail. Reading leaves it unread. "
        + ("They approve each send." if can_send else "It cannot send."),
        schema,
        run=run,
        question=question,
        untrusted=True,
        owner_only=True,
    )
