"""How sessions end."""

from typing import Any

from automation.db import Listeners, Row, Tx
from automation.origin import Origin
from automation.refusal import Refusal
from gateway.sessions import archive, conversations


class Sessions:
    def __init__(self) -> None:
        # With the conversation as it was, and the reason: new, reset, idle, daily, resume, access.
        self.ended: Listeners[[Tx, Origin, Row, str]] = Listeners()
        self.patched: Listeners[[Tx, Origin, dict[str, Any]]] = Listeners()

    def change(self, tx: Tx, origin: Origin, **changes: Any) -> None:
        """Change a chat's settings. None restores a default."""
        conversations.change_settings(tx, origin, **changes)
        self.patched(tx, origin, changes)

    def restart(self, tx: Tx, origin: Origin, reason: str) -> None:
        old = conversations.ensure(tx, origin)
        fresh = max(old.session, archive.highest(tx, old.id)) + 1
        conversations.update(tx, old.id, session=fresh, space=origin.space)
        self.ended(tx, origin, old, reason)

    def resume(self, tx: Tx, origin: Origin, session: int) -> None:
        old = conversations.ensure(tx, origin)
        if session == old.session:
            raise Refusal(f"This is session {session} already.")
        if not archive.exists(tx, old.id, session, origin.space):
            raise Refusal(f"This chat has no session {session}. /resume lists them.")
        conversations.update(tx, old.id, session=session)
        self.ended(tx, origin, old, "resume")

    def person_wrote(self, tx: Tx, origin: Origin, conversation: Row) -> None:
        if conversation.space != origin.space:  # They became, or ceased to be, the owner.
            self.restart(tx, origin, "access")
            conversations.change_settings(tx, origin, model=None)
        conversations.update(tx, conversation.id, last_sender=origin.sender, last_message_at=tx.now)
