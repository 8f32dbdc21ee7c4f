"""A chat gets a new id, as a Telegram group does when it becomes a supergroup."""

import logging
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from automation.cron.tables import HELD, jobs
from automation.db import Json, Tx, Typed, metadata
from automation.origin import Origin, Space, conversation_of
from channels.contract import Address
from gateway.access import chats
from gateway.access.directory import Directory, group_space
from gateway.bus import inbox as box
from gateway.bus.inbox import Inbox
from gateway.bus.outbox import POSTED
from gateway.store.tables import conversations, inbox, outbox, previews, turns

log = logging.getLogger(__name__)

# In any table, a column of one of these names follows its chat.
PLACES = frozenset({"address", "to", "space", "conversation", "origin"})
REQUESTS = ("approval", "offer")  # the kinds of ref whose messages wait for an answer
_COPIED = ("channel", "address", "space", "text", "buttons", "filtered", "ref")


class Moves:
    def __init__(self, agents: Collection[str], directory: Directory, inbox: Inbox) -> None:
        self._agents, self._directory, self._inbox = agents, directory, inbox

    def announced(self, tx: Tx, old: Address, chat: str) -> None:
        """Any stranger's group can announce one, so only a chat that we know is searched for."""
        if chat == old.chat:
            _ask_again(tx, old)
            return
        chats.record_move(tx, old, old._replace(chat=chat))
        if tx.first(sa.select(conversations.c.id).filter_by(address=str(old))):
            self.move(tx, old, chat)

    def move(self, tx: Tx, address: Address, chat: str) -> None:
        was, now = Address(address.channel, address.chat), Address(address.channel, chat)
        old, new = str(was), str(now)
        chats.record_move(tx, was, now)
        lanes = self._rename_conversations(tx, was, now)
        # Message ids are not carried over: in the new chat they name other messages.
        tx.execute(previews.delete().filter_by(address=old))
        pending = outbox.update().filter_by(address=str(address), status="pending")
        readdressed = str(address._replace(chat=chat))
        tx.execute(pending.values(address=readdressed, replaces=None, not_before=0))
        sent = outbox.update().filter_by(address=old, status="sent")
        tx.execute(sent.values(buttons=None, sent_ids=[]))
        for names in {(old, new), (was.name, now.name)}:  # They differ if an address is encoded.
            _rewrite_everywhere(tx, *names)
        # A turn under way knows the old name. It goes on from its record, as after a restart.
        self._inbox.release(tx, inbox.c.conversation.in_(lanes), crashed=False)
        self._move_files(tx, was, now)
        self._follow_images(tx, was, now)
        tx.wake(box.DUE, 0)
        tx.wake(HELD, 0)  # Jobs that found the old chat closed go on in the new one.
        tx.signal(POSTED, readdressed)
        tx.after(partial(log.info, "%s is now %s", old, new))

    def _rename_conversations(self, tx: Tx, old: Address, new: Address) -> list[str]:
        lanes = []
        for row in tx.all(sa.select(conversations).filter_by(address=str(old)).with_for_update()):
            lanes.append(lane := conversation_of(row.agent, new))
            if tx.first(sa.select(conversations.c.id).filter_by(id=lane)):
                # Both exist. The old one has the history, unless only late mail made it again.
                loser = row.id if row.last_message_at is None else lane
                tx.execute(conversations.delete().filter_by(id=loser))
            tx.execute(conversations.update().filter_by(id=row.id).values(id=lane))
        return lanes

    def _move_files(self, tx: Tx, old: Address, new: Address) -> None:
        for agent in self._agents:
            source, target = self._folder(agent, old), self._folder(agent, new)
            unsent = outbox.update().where(
                outbox.c.address == str(new), outbox.c.status == "pending"
            )
            paths = sa.func.replace(outbox.c.file, f"{source}/", f"{target}/")
            tx.execute(unsent.values(file=paths))
            tx.after(partial(_move_folder, source, target))

    def _follow_images(self, tx: Tx, old: Address, new: Address) -> None:
        """Sessions, and turns under way, keep their images by path."""
        for agent in self._agents:
            source, target = (f"/{self._folder(agent, chat).name}/" for chat in (old, new))
            for column in (turns.c.messages, inbox.c.progress):
                here = column.table.c.conversation == conversation_of(agent, new)
                paths = sa.func.replace(sa.type_coerce(column, sa.Text), source, target)
                tx.execute(column.table.update().where(here).values({column: paths}))

    def _folder(self, agent: str, chat: Address) -> Path:
        return self._directory.folder(group_space(agent, chat))

    def adopt(self, tx: Tx, origin: Origin) -> None:
        """Give a direct chat or private thread what was set up there before we knew it for one.

        Not its files: in the owner's folder, a name such as AGENTS.md would make one an order.
        """
        holder = origin.space.holder
        for agent in self._agents:
            interim, theirs = group_space(agent, origin.address), Space.of(agent, holder)
            uses = (sa.select(t.c.id).filter_by(space=interim) for t in (conversations, jobs))
            if any(tx.first(use.limit(1)) for use in uses):
                _rewrite_everywhere(
                    tx, interim, theirs, origin.address if origin.in_group else None
                )

    def finish(self, tx: Tx) -> None:
        """At start: move any folder that a crash left behind."""
        for old in chats.every_old_address(tx):
            self._move_files(tx, old, chats.current(tx, old))


def _ask_again(tx: Tx, address: Address) -> None:
    """The chat keeps its address in a new, empty place. Its open requests are shown there too."""
    here = sa.select(outbox).filter_by(address=str(address)).where(outbox.c.buttons.is_not(None))
    is_request = sa.or_(*(sa.type_coerce(outbox.c.ref, sa.Text).like(f"{k}:%") for k in REQUESTS))
    latest = {row.ref: row for row in tx.all(here.where(is_request).order_by(outbox.c.id))}
    for row in latest.values():
        if row.buttons and row.status == "sent":
            same = {name: getattr(row, name) for name in _COPIED}
            tx.execute(outbox.insert().values(status="pending", created_at=tx.now, **same))
    tx.signal(POSTED, str(address))


def _rewrite_everywhere(tx: Tx, old: str, new: str, only_at: Address | None = None) -> None:
    for table in metadata.tables.values():
        rows = _rows_at(table, only_at) if only_at else sa.true()
        for column in table.columns:
            if column.name in PLACES:
                _rewrite(tx, column, old, new, rows)


def _rows_at(table: sa.Table, address: Address) -> sa.ColumnElement[bool]:
    patterns = {"address": f"{address}", "conversation": f"%/{address}", "origin": f'%"{address}"%'}
    named = (name for name in patterns if name in table.c)
    return sa.or_(
        sa.false(), *(sa.type_coerce(table.c[n], sa.Text).like(patterns[n]) for n in named)
    )


def _rewrite(
    tx: Tx, column: sa.Column[Any], old: str, new: str, rows: sa.ColumnElement[bool]
) -> None:
    """The name ends the value, as in `main/group:telegram:-5`, or a string in its JSON."""
    text = sa.type_coerce(column, sa.Text)
    if isinstance(column.type, Json):
        names_it = text.contains(f'{old}"', autoescape=True)
        renamed: Any = text
        for before in '"/:':
            renamed = sa.func.replace(renamed, f'{before}{old}"', f'{before}{new}"')
    elif isinstance(column.type, sa.Text | Typed):
        endings = (text.endswith(before + old, autoescape=True) for before in "/:")
        names_it, renamed = sa.or_(text == old, *endings), sa.func.replace(text, old, new)
    else:
        return
    with suppress(sa.exc.IntegrityError), tx.savepoint():  # The new chat has its own row.
        tx.execute(column.table.update().where(names_it, rows).values({column: renamed}))


def _move_folder(source: Path, target: Path) -> None:
    if not source.is_dir():
        return
    if not target.exists():
        source.rename(target)
        return
    for entry in source.iterdir():  # Where both have a name, the old file stays behind.
        if not (target / entry.name).exists():
            entry.rename(target / entry.name)
