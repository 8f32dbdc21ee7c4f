"""What may have been meant by a word that is mistyped or cut short."""

import re
from collections.abc import Iterator
from functools import cache

from automation.when.foreign import is_time_word
from automation.when.scan import REACH
from automation.when.words import TERMS

_SHORTHAND = [
    (re.compile(pattern, re.IGNORECASE), meant)
    for pattern, meant in {
        r"\b((?:at|alle) \d\d?)[ ,;]([0-5][05])\b(?! ?(?:min|[:.%]))": r"\1:\2",
        r"\b(in \d\d? ?(?:h|hrs?|hours?) [0-5][05])\b(?! ?min)": r"\1 min",
        r"\b(in|[tf]ra) (\d):([0-5]\d)\b": r"\1 \2h\3m",
        r"(?<!at)(?<!around) (1?\d),?( (?:tonight|(?:this|tomorrow) (?:mor|aft|eve)))": r" at \1\2",
        r"\b(?-i:tom)\b": "tomorrow",
        r"\b(at [1-9])(15|30|45)$": r"\1:\2",
        r"(?<=\bat )(\d\d?)([ap])\b": r"\1\2m",
        r"\bper le (\d[\d:.]*)$": r"alle \1",
        r"\bale(?= \d)": "alle",
    }.items()
]
_WORD = re.compile(r"\b(?:^[A-Z]|[a-z])[a-zì]{3,11}\b")  # One with a capital is a name.
_ASKING = ("please", "remind", "remember", "ricordami")
_SHORT_TARGETS = ("every", "today", "hours", "night", "weeks", "month")
_REAL_WORDS = {
    *TERMS.values(),
    "tomorrow",
    "weekday",
    "ever",
    "mouth",
    "moth",
    "nigh",
    "mourning",
    "moaning",
}


def _less_a_letter(word: str) -> set[str]:
    return {word, *(word[:index] + word[index + 1 :] for index in range(1, len(word)))}


@cache
def _targets() -> dict[str, str]:
    """Two words that differ by one slip are the same with a letter less in one or both."""
    known = [word for word, term in TERMS.items() if term[0] != "~" and term != "sec"]
    known += ["tomorrow", "morning", "afternoon", "evening", "midnight", "weekend", "weekday"]
    long = [word for word in known if len(word) > 5]
    ordered = sorted([*long, *_SHORT_TARGETS], key=len, reverse=True)
    return {short: word for word in ordered for short in _less_a_letter(word)}


@cache
def _clipped() -> dict[str, str]:
    """`doma`, `stas`, `sett`."""
    words = "settimana domani stasera mattina lunedì martedì venerdì prossimo friday saturday"
    return {word[:end]: word for word in words.split() for end in range(4, len(word))}


def mended_request(phrase: str) -> str:
    """With `remnd` or `ricodami` put right among its first words."""

    def right(found: re.Match[str]) -> str:
        near = _less_a_letter(found[0].lower())
        return next((word for word in _ASKING if near & _less_a_letter(word)), found[0])

    return re.sub(r"(?i)\b[pr]\w{4,9}\b", right, phrase[:30], count=2) + phrase[30:]


def _meant(word: str) -> str | None:
    targets = _targets()
    if word in TERMS or word in _REAL_WORDS:
        return None
    near = sorted(targets[short] for short in _less_a_letter(word) if short in targets)
    meant = _clipped().get(word) or next(iter(near), None)
    return meant if meant and not is_time_word(word) else None


def mended(phrase: str) -> Iterator[tuple[str, str]]:
    """The phrase with one slip put right, and the words put in."""
    if len(phrase) > 2 * REACH:
        return
    for pattern, template in _SHORTHAND:
        if found := pattern.search(phrase):
            meant = found.expand(template)
            yield phrase[: found.start()] + meant + phrase[found.end() :], meant
    for found in _WORD.finditer(phrase):
        if word := _meant(found[0].lower()):
            yield phrase[: found.start()] + word + phrase[found.end() :], word
