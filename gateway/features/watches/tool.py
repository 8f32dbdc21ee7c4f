"""The `watch`, `match` and `before` arguments of the `schedule` tool."""

from dataclasses import replace
from typing import Any

from automation.authority import among
from automation.cron.action import Action, Kind
from automation.ports import Call
from automation.refusal import Refusal
from automation.sources import names
from automation.times import parse_duration
from automation.watches.looks import USUAL_INTERVAL
from gateway.core import Core

USUAL_WHEN = f"every {USUAL_INTERVAL}"
ARGUMENTS = {
    "watch": "A URL, mail or calendar: runs only for new items, sent as text unless `prompt`",
    "match": "Text that an item must have",
    "before": "Notice of each event: 30m",
}


def watching(core: Core, call: Call, action: Action | None) -> Action | None:
    """The action, with what the call says of its watch."""
    given: dict[str, Any] = {k: call.arguments[k] for k in ARGUMENTS if call.arguments.get(k)}
    if not given:
        return action
    if "watch" in given:
        given["watch"] = names.from_chat(given["watch"])
        if not core.toolbox.policy(call.origin)(tool := _tool_for(given["watch"]), False):
            raise Refusal(f"that watch needs the `{tool}` tool, which this turn may not use")
    if "before" in given:
        given["before"] = parse_duration(given["before"])
    return replace(action or Action(Kind.TEXT, ""), **given)


def needs_approval(call: Call) -> bool:
    """An address can carry data out, as one that is fetched can."""
    if not (source := call.arguments.get("watch")):
        return False
    tool = _tool_for(source)
    return among(tool, call.origin.ask) or (call.origin.untrusted and tool == "fetch")


def _tool_for(source: str) -> str:
    kind, name = names.read(source)
    return "fetch" if kind == names.WEB or "." in name or ":" in name else kind
