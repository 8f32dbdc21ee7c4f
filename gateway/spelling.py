from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append, with its leading space, or nothing."""
    nearest = get_close_matches(word.lower()[:100], list(known), 1, 0.5)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
