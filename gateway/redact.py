"""Keeps the configured secrets out of logs, chats and stored errors."""

SHORTEST_SECRET = 8  # Hiding a placeholder key such as "x" would mangle ordinary text.

_secrets: list[str] = []


def hide(*secrets: str | None) -> None:
    known = {*_secrets, *(s for s in secrets if s and len(s) >= SHORTEST_SECRET)}
    _secrets[:] = sorted(known, key=len, reverse=True)


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which a database or JSON would refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return storable(text)


def one_line(error: object, limit: int = 300) -> str:
    return " ".join(redact(str(error) or type(error).__name__).split())[:limit]
