"""Who may call the HTTP API."""

import secrets
from urllib.parse import quote

from automation import state
from automation.db import Tx
from gateway.config.schema import Config


def http_token(tx: Tx, config: Config) -> str:
    return config.http.token or str(state.setdefault(tx, "http_token", secrets.token_urlsafe(24)))


def sign_in_link(url: str, token: str) -> str:
    """A browser never sends the part after the `#`."""
    return f"{url}/#token={quote(token, safe='')}"


def is_bearer(header: str | None, token: str) -> bool:
    scheme, _, given = (header or "").partition(" ")
    matches = secrets.compare_digest(given.strip().encode(errors="replace"), token.encode())
    return matches and scheme.lower() == "bearer" and bool(token)
