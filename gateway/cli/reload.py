"""`gateway reload`."""

import secrets
import time
from typing import TYPE_CHECKING

from automation.refusal import Refusal
from gateway.cli.common import look_at_store
from gateway.cli.parsing import Commands
from gateway.home import Home

if TYPE_CHECKING:
    from automation.db import Tx
    from gateway.store.base import Store

app = Commands()

LONGEST_WAIT = 180  # seconds


@app.command()
def reload() -> None:
    """Apply a changed config to the running gateway."""
    home = Home.find()
    try:
        store = look_at_store()
    except Refusal as error:  # The file is too broken to name its database.
        raise Refusal(f"{error} Nothing was reloaded.") from None
    if not request_reload(home, store):
        if home.root.exists() and home.in_use():
            raise Refusal(
                "The gateway is still starting, or `database` has changed, which needs a restart."
            )
        raise Refusal("The gateway is not running. It reads the config when it starts.")
    print("Reloaded.")


def request_reload(home: Home, store: "Store") -> bool:
    """Returns once every node has reloaded, or False if none runs. Refuses with a node's reason."""
    from automation import state
    from gateway.status import running_nodes
    from gateway.store.nodes import RELOAD, RELOADED

    def ask(tx: "Tx") -> None:
        for key in state.under(tx, RELOADED):
            state.put(tx, key, None)
        state.put(tx, RELOAD, secrets.token_hex(8))
        tx.signal(RELOAD)

    deadline = time.monotonic() + LONGEST_WAIT
    if not (waiting := {node.id for node in store.read_blocking(running_nodes, home) if node.url}):
        return False
    store.run_blocking(ask)
    while waiting:
        if time.monotonic() > deadline:
            raise Refusal(f"No answer from {', '.join(sorted(waiting))}. See `gateway status`.")
        time.sleep(0.1)
        request = store.read_blocking(state.get, RELOAD)  # A later one stands in for ours.
        for key, (answered, problem) in store.read_blocking(state.under, RELOADED).items():
            if answered == request and problem:
                raise Refusal(f"{problem} The old config stays in force.")
            if answered == request:
                waiting.discard(key.removeprefix(RELOADED))
    return True
