"""Heartbeat tasks with a `watch:` line, which are due only when their source has news."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from automation import state
from automation.db import Row, Tx
from automation.heartbeat import tables
from automation.heartbeat.checklist import Checklist, Task
from automation.heartbeat.tables import Want
from automation.origin import Origin
from automation.proactive import Services
from automation.refusal import Refusal
from automation.times import MINUTE
from automation.watches import looks
from automation.watches import tables as watches
from automation.watches.looks import Begun, Looks, Watch
from automation.watches.news import News
from automation.watches.tables import WatchRow
from channels.words import escape


class Watching:
    def __init__(self, services: Services, looks: Looks) -> None:
        self._services, self._looks = services, looks

    async def look(self, heartbeat: Row, found: Checklist) -> None:
        """At each source whose interval has passed. What is found waits in the watch's row."""
        begun = await self._services.store.run(self._begin, heartbeat, found)
        await asyncio.gather(*map(self._look, begun))

    async def _look(self, begun: Begun) -> None:
        await self._services.store.run(self._record, begun, await self._looks.look(begun))

    def _begin(self, tx: Tx, heartbeat: Row, found: Checklist) -> list[Begun]:
        is_on = heartbeat.enabled and self._services.heartbeats[heartbeat.agent].every
        if heartbeat.wanted < (Want.DUE if is_on else Want.RUN):
            return []
        if self._services.chats.has_work(tx, tables.ref_of(heartbeat.id)):  # It may have the news.
            return []
        begun = []
        for task, watch in self._watches(tx, heartbeat, found):
            watches.ensure(tx, watch.key, heartbeat=heartbeat.id)
            row = watches.lock(tx, watch.key)
            assert row is not None
            last = {task.key: row.looked_at} if row.looked_at else {}
            is_due = row.not_before <= tx.now and task.is_due(last, tx.now)
            is_forced = heartbeat.wanted == Want.FORCE and not heartbeat.deferred_since
            if is_due or is_forced or row.source != watch.source:
                begun.append(looks.begin(tx, watch))
        return begun

    def _record(self, tx: Tx, begun: Begun, found: News | Refusal) -> None:
        looks.record(tx, begun, found, partial(self._tell, tx, begun.watch.origin))

    def _tell(self, tx: Tx, chat: Origin, notice: str) -> None:
        self._services.bus.post(tx, chat, escape(notice), unprompted=False)

    def rows(self, tx: Tx, heartbeat: Row, found: Checklist) -> dict[str, WatchRow]:
        """By the key of their task."""
        return {
            task.key: row
            for task, watch in self._watches(tx, heartbeat, found)
            if (row := watches.get(tx, watch.key)) and row.source == watch.source
        }

    def _watches(self, tx: Tx, heartbeat: Row, found: Checklist) -> Iterator[tuple[Task, Watch]]:
        directory = self._services.directory
        if not found.watches or (chat := self._chat(tx, heartbeat)) is None:
            return
        every, zone = self._services.heartbeats[heartbeat.agent].interval, directory.zone(tx, chat)
        for task in found.watches:
            # What was found for one space must not reach another if the destination changes.
            key = f"{tables.ref_of(heartbeat.id)}:{chat.space}:{task.key}"
            # An event is news at the last look before it begins.
            before = -(-task.interval // every) * every + MINUTE
            yield task, Watch(key, task.watch, chat, zone, task.match, before)

    def _chat(self, tx: Tx, heartbeat: Row) -> Origin | None:
        """Where the checklist speaks, and so whose sources it may see."""
        directory, to = self._services.directory, self._services.heartbeats[heartbeat.agent].to
        chat: Origin | None
        if heartbeat.origin:
            chat = tables.own_chat(heartbeat)
        else:
            try:
                chat = to and directory.origin_for(tx, to, heartbeat.agent)
            except Refusal:
                return None
            was_owners = state.get(tx, tables.owners_chat_of(heartbeat.id)) == str(to)
            if chat and was_owners and not chat.in_owner_space:
                return None
            chat = chat or directory.main_session(tx, heartbeat.agent)
        return chat if chat and directory.allows(tx, chat) else None


def dealt_with(tx: Tx, payload: dict[str, Any]) -> None:
    for key, source, news in payload.get("news", ()):
        looks.dealt_with(tx, key, source, News.load(news))
