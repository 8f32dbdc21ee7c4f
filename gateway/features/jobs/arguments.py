"""What a call of the `schedule` tool may give, and how that is read."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation.cron.action import CURRENT, ISOLATED, Action, Kind
from automation.cron.promises import words_shared
from automation.cron.tables import JobRow
from automation.cron.wishes import read_insist
from automation.db import Tx
from automation.ports import Call
from automation.ref import Ref
from automation.refusal import Refusal
from gateway.agent.toolbox import parameters
from gateway.bus.inbox import MESSAGE
from gateway.features.tell.names import is_everyone
from gateway.features.watches import tool as watch_tool
from gateway.store.tables import inbox

ADDITIONS = ("to", "until", "count")
ACTIONS = ("add", "list", "show", "edit", "pause", "resume", "run", "remove", "done", "snooze")
ENDS = ("until", "count")
CHANGES = ("when", "text", "prompt", *ENDS, "insist", "session", *watch_tool.ARGUMENTS)
DESCRIPTION = (
    "This chat's reminders and jobs. add takes `when`, and `text` or `prompt`. show gives a job "
    "whole, and which runs were done. edit changes only what you give. done, snooze: for one that "
    "came. They see the receipt; do not repeat it."
)
PARAMETERS = parameters(
    "action",
    action={"type": "string", "enum": list(ACTIONS)},
    id={"type": "integer"},
    when="English, local time: in 20m, tomorrow at 9am, weekdays at 8:00 and 20:00, ISO, crontab",
    text="Sent as it is. Best for reminders",
    prompt="You run it later without this chat: include all it needs",
    until="A repeat's last day, or never",
    count={"type": "integer"},
    insist="Resend a text at this gap (15m) until Done; or off",
    to="Name of someone else to remind, or everyone",
    session={
        "type": "string",
        "enum": [ISOLATED, CURRENT],
        "description": "current: the prompt sees this chat",
    },
    **watch_tool.ARGUMENTS,
)


def is_for_all(call: Call) -> bool:
    """Such a reminder pings nobody, and anyone may press Done."""
    return call.origin.in_group and is_everyone(call.arguments.get("to") or "")


def other_name(call: Call) -> str | None:
    """The name in `to`, if it is one other person's."""
    name = call.arguments.get("to") or ""
    return None if name.strip().lower() in ("", "me") or is_for_all(call) else name


def asked_at(tx: Tx, call: Call) -> float:
    """When the person wrote. Of several messages: the latest that is most like the job."""
    work = call.claim.work
    if work.kind != MESSAGE:
        return tx.now
    job = call.arguments.get("text") or call.arguments.get("prompt") or ""
    joined = sa.select(inbox.c.payload).filter_by(ref=Ref.to("inbox", work.id), status="merged")
    payloads = [work.payload, *(row.payload for row in tx.all(joined.order_by(inbox.c.id)))]
    messages = [message for payload in payloads for message in payload["messages"]]
    message = max(reversed(messages), key=lambda m: words_shared(m["text"], job))
    return float(message.get("at", work.created_at))


def when_of(call: Call) -> str:
    is_new_watch = call.arguments["action"] == "add" and call.arguments.get("watch")
    return str(call.arguments.get("when") or (watch_tool.USUAL_WHEN if is_new_watch else ""))


def additions_of(call: Call) -> list[Any]:
    return [call.arguments.get(name) for name in ADDITIONS]


def action_of(call: Call, job: JobRow | None = None) -> Action | None:
    """What the call asks for, on top of the job that it edits."""
    given, action = call.arguments, Action.of(job) if job else None
    kinds = [kind for kind in (Kind.TEXT, Kind.PROMPT) if given.get(kind)]
    if len(kinds) > 1:
        raise Refusal("Give `text` or `prompt`, not both.")
    if kinds and action and action.kind in (Kind.FLOW, Kind.ORDER):
        raise Refusal(
            f"It runs the {action.kind} '{action.body}', and has no words of its own. Change that "
            f"{action.kind}, or remove the job and add another."
        )
    if kinds:
        kind, body = kinds[0], given[kinds[0]]
        action = replace(action, kind=kind, body=body) if action else Action(kind, body)
    if action and "insist" in given:
        action = replace(action, insist=read_insist(given["insist"]), ends_when_done=False)
    if action and (session := given.get("session")):
        action = replace(action, session=session)
    return action
