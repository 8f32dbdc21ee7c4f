"""How sessions end."""

from automation.db import Listeners, Row, Tx
from automation.origin import Origin
from gateway.sessions import conversations


class Sessions:
    def __init__(self) -> None:
        # With the conversation as it was, and the reason: new, reset, idle, daily or access.
        self.ended: Listeners[[Tx, Origin, Row, str]] = Listeners()

    def restart(self, tx: Tx, origin: Origin, reason: str) -> None:
        old = conversations.ensure(tx, origin)
        conversations.update(tx, old.id, session=old.session + 1, space=origin.space)
        self.ended(tx, origin, old, reason)

    def person_wrote(self, tx: Tx, origin: Origin, conversation: Row) -> None:
        if conversation.space != origin.space:  # They became, or ceased to be, the owner.
            self.restart(tx, origin, "access")
        conversations.update(tx, conversation.id, last_sender=origin.sender, last_message_at=tx.now)
