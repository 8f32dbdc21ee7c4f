"""`recall`, `remember` and `forget`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from automation import orders
from automation.origin import Origin
from automation.ports import Call, Tool
from automation.refusal import Refusal
from automation.times import local
from channels.words import tr
from gateway.access.wording import exactly
from gateway.agent.calls import person_wrote_mark
from gateway.agent.toolbox import parameters
from gateway.core import Core
from gateway.features.memory import index, recall
from gateway.features.memory.notes import Entry, Notes, is_one, matching
from gateway.features.memory.terms import MOST_WORDS, words_of
from gateway.tools.disk import on_disk

LONGEST_MEMORY = 2000
MOST_LISTED = 10


class MemoryTools:
    def __init__(self, core: Core, notes: Callable[[Origin], Notes]) -> None:
        self._core, self._notes = core, notes

    def tools(self) -> list[Tool]:
        return [
            Tool(
                index.RECALL,
                "Search earlier chats and notes by keywords, before you say that you do not know.",
                parameters("query", query="", since="YYYY-MM-DD", until=""),
                run=self._recall,
                private=True,
            ),
            Tool(
                "remember",
                "Save a fact for later sessions: when asked, and for lasting preferences, "
                "people and plans.",
                parameters("text", text="", replaces="The entry it corrects"),
                run=self._remember,
            ),
            Tool(
                "forget",
                "Remove a saved fact.",
                parameters("text", text=""),
                run=self._forget,
                private=True,
            ),
        ]

    async def _recall(self, call: Call) -> str:
        origin, store, text = call.origin, self._core.store, call.arguments["query"]
        if len(text) > recall.LONGEST_QUERY or not 0 < len(words := words_of(text)) <= MOST_WORDS:
            raise Refusal(f"a query has 1 to {MOST_WORDS} words")
        zone = await store.run(self._core.directory.zone, origin)
        query = recall.Query(words)
        if since := call.arguments.get("since"):
            query = query._replace(start=_span(since, zone)[0])
        if until := call.arguments.get("until"):
            query = query._replace(end=_span(until, zone)[1])
        if query.start >= query.end:
            raise Refusal("since is later than until")
        # An erase ends the claim, so no terms follow it.
        await index.catch_up(store, origin.space, call.claim.commit)
        notes = await on_disk(lambda: list(self._notes(origin).searchable(zone)))
        found = await store.read(recall.search, origin.space, query, notes, zone)
        if found.untrusted:
            call.origin = replace(origin, untrusted=True)
        return found.text

    async def _remember(self, call: Call) -> str:
        fact, notes = " ".join(call.arguments["text"].split()), self._notes(call.origin)
        if not 0 < len(fact) <= LONGEST_MEMORY:
            raise Refusal(f"a memory has 1 to {LONGEST_MEMORY} characters")
        wrong = call.arguments.get("replaces", "").strip()
        replaced = await self._to_remove(call, notes, wrong) if wrong else []
        saving = tr("After reading outside content, I am saving to {name}:", name=orders.MEMORY)
        await self._show(call, saving, fact)
        zone = await self._core.store.run(self._core.directory.zone, call.origin)
        today = local(self._core.clock.now(), zone).date()
        moved = await on_disk(notes.add, fact, today, replaced, person_wrote_mark(call))
        done = f"Remembered, in place of: {replaced[0]}" if replaced else "Remembered."
        if moved:
            done += f"\n{orders.MEMORY} was full. recall still finds its {moved} oldest entries."
        return done

    async def _forget(self, call: Call) -> str:
        notes = self._notes(call.origin)
        entries = await self._to_remove(call, notes, call.arguments["text"])
        await on_disk(notes.remove, entries)
        return f"Forgot: {entries[0]}\nThe chat's history is kept. /forget all erases that too."

    async def _to_remove(self, call: Call, notes: Notes, text: str) -> Sequence[Entry]:
        if len(text) > 2 * LONGEST_MEMORY:
            raise Refusal("give a few words of the entry")
        found = await on_disk(lambda: matching(notes.entries(), text))
        if not found:
            raise Refusal("no saved fact has those words, so nothing changed")
        # A refusal cannot make the turn untrusted, so it must not quote outside text.
        marked = await on_disk(lambda: {e.file for e in found if notes.is_marked(e.file)})
        if not is_one(found):
            listed = "".join(f"\n- {e}" for e in found[:MOST_LISTED] if e.file not in marked)
            raise Refusal(f"{len(found)} entries match, so nothing changed. Give one:{listed}")
        await self._show(call, tr("After reading outside content, I am forgetting:"), found[0].text)
        if marked:
            call.origin = replace(call.origin, untrusted=True)
        return found

    async def _show(self, call: Call, notice: str, text: str) -> None:
        """Before the change, so that a crash cannot leave one that no one has seen."""
        if call.origin.untrusted:
            post = partial(self._core.outbox.post, unprompted=False)
            await call.claim.commit(post, call.origin, notice + f"\n{exactly(text)}")


def _span(text: str, zone: str | None) -> tuple[float, float]:
    """The start and end of a day, or of a moment."""
    try:
        start = datetime.fromisoformat(text.strip())
        start = start.replace(tzinfo=start.tzinfo or ZoneInfo(zone or "UTC"))
        is_day = re.fullmatch(r"[\d-]+", text.strip())
        return start.timestamp(), (start + timedelta(days=1 if is_day else 0)).timestamp()
    except (ValueError, OverflowError):
        raise Refusal(f"'{text[:40]}' is not a date; write it as YYYY-MM-DD") from None
