"""How the first person becomes the owner, and a stranger a member. None of it calls a model."""

import secrets

import sqlalchemy as sa

from automation import state
from automation.db import Listeners, Row, Tx
from automation.origin import Origin
from automation.ports import Ending
from automation.refusal import Refusal
from automation.units import HOUR, MINUTE
from channels.contract import Address, Button, Incoming
from channels.markdown import escape
from gateway.access import people
from gateway.access.directory import Directory
from gateway.access.people import Standing
from gateway.bus.inbox import Inbox, inbox
from gateway.bus.outbox import Outbox
from gateway.config.schema import Config

CODE_LIFETIME = HOUR
REPEAT_AFTER = 10 * MINUTE
MOST_PENDING = 20
OWNER_CODE = "owner_code"

_table = people.people


def _new_code() -> str:
    return "".join(secrets.choice("ABCDEFGHJKLMNPQRSTUVWXYZ23456789") for _ in range(8))


class Pairing:
    def __init__(self, config: Config, directory: Directory, inbox: Inbox, outbox: Outbox) -> None:
        self._config, self._directory, self._inbox, self._outbox = config, directory, inbox, outbox
        self.revoked: Listeners[[Tx, str]] = Listeners()  # with the sender

    def owner_code(self, tx: Tx) -> str | None:
        """The one-time code, for as long as there are platforms and no owner on them."""
        if not self._config.channels or self._directory.owners(tx):
            state.put(tx, OWNER_CODE, None)
            return None
        return str(state.setdefault(tx, OWNER_CODE, _new_code()))

    def claim_ownership(self, tx: Tx, origin: Origin, message: Incoming) -> bool:
        word = message.text.removeprefix("/start").strip(" `'\".\n").upper()
        if len(word) != 8 or not word.isascii() or message.is_group:
            return False
        if origin.is_owner or not secrets.compare_digest(word, state.get(tx, OWNER_CODE) or ""):
            return False
        state.put(tx, OWNER_CODE, None)
        people.put(tx, origin.sender, status=Standing.OWNER, name=message.sender_name, code=None)
        return True

    def meet(self, tx: Tx, origin: Origin, message: Incoming) -> None:
        """Answer a stranger's direct message with a code, and ask the owner about it."""
        person = people.get(tx, origin.sender)
        if person and (
            person.status == Standing.REVOKED or tx.now < (person.told_at or 0) + REPEAT_AFTER
        ):
            return
        if person and person.code and person.expires_at > tx.now:
            code = person.code
        elif len(self.pending(tx)) < MOST_PENDING:
            code = self._request(tx, origin, message.sender_name)
        else:
            return
        people.put(tx, origin.sender, told_at=tx.now)
        text = f"My owner must approve you first. Your pairing code is `{code}`; it lasts an hour."
        self._outbox.post(tx, origin, text, unprompted=False)

    def _request(self, tx: Tx, origin: Origin, name: str) -> str:
        code = _new_code()
        asked = {"name": name, "address": str(origin.address), "expires_at": tx.now + CODE_LIFETIME}
        people.put(tx, origin.sender, status=Standing.PENDING, code=code, **asked)
        self._outbox.post(
            tx,
            self._directory.owner_chat(tx, origin.agent),
            f"{escape(name[:80])} ({escape(origin.sender)}) wants to talk to me. Code `{code}`.",
            buttons=[Button("Approve", f"/pair {code}"), Button("Deny", f"/pair {code} deny")],
            unprompted=False,  # A stranger's name is not for the owner's transcript.
        )
        return code

    def pending(self, tx: Tx) -> list[Row]:
        waiting = (_table.c.status == Standing.PENDING, _table.c.expires_at > tx.now)
        return tx.all(sa.select(_table).where(*waiting).order_by(_table.c.expires_at))

    def everyone(self, tx: Tx) -> list[Row]:
        decided = sa.select(_table).where(_table.c.status != Standing.PENDING)
        return self.pending(tx) + tx.all(decided.order_by(_table.c.id))

    def find(self, tx: Tx, code_or_sender: str) -> str:
        """The sender that a code stands for."""
        wanted = code_or_sender.strip()
        if wanted.partition(":")[0] in self._config.channels and wanted.partition(":")[2]:
            return wanted
        for person in self.pending(tx):
            if person.code == wanted.upper():
                return str(person.id)
        raise Refusal(
            f"No request has the code {wanted[:40]}. It may have expired or been answered."
        )

    def approve(self, tx: Tx, code_or_sender: str, *, as_owner: bool = False) -> str:
        sender = self.find(tx, code_or_sender)
        person = people.get(tx, sender)
        is_owner = as_owner or (person is not None and person.status == Standing.OWNER)
        people.put(tx, sender, status=Standing.OWNER if is_owner else Standing.MEMBER, code=None)
        if is_owner:
            state.put(tx, OWNER_CODE, None)
        if person and person.status == Standing.PENDING:
            chat = self._directory.origin_for(tx, Address.parse(person.address))
            self._outbox.post(
                tx, chat, "You are approved. What can I do for you?", unprompted=False
            )
        return sender

    def revoke(self, tx: Tx, code_or_sender: str) -> str:
        sender = self.find(tx, code_or_sender)
        if sender in self._config.owners:
            raise Refusal(f"{sender} is listed under `owners`; remove them from the config.")
        people.put(tx, sender, status=Standing.REVOKED, code=None)
        self._inbox.end(tx, Ending.NO_ACCESS, inbox.c.sender == sender)
        self.revoked(tx, sender)
        return sender
