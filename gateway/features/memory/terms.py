"""Turns text into search terms, in which case, accents and word endings do not count."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from threading import Lock
from typing import Any

from automation.patterns import compile_later

VERSION = 2  # Raise it when a word's terms change, and each space is indexed anew.
LONGEST_WORD = 40
MOST_WORDS = 40  # of a query

_HAN = "\u3400-\u9fff\U00020000-\U000323af"
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, and Hangul, which joins particles to its words.
_UNSPACED = f"{_HAN}\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7a3"
_RUN = compile_later(rf"((?:(?=\w)[{_UNSPACED}])+)|([^\W_{_UNSPACED}]+)")
_IS_HAN = compile_later(f"[{_HAN}]")
_NOT_ASCII = compile_later(r"[^\x00-\x7f]")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a about an and are as at be by did do does for from had has have how i in is it me my of "
        "on or s that the this to was we were what when where which who with you your "
        "al alla che chi come con cosa d da dei del dell della di dove e gli ha ho il l la le lo "
        "mi mia mio per quando su un una",
    )
)
_stemming = Lock()  # A stemmer has state, and searches run on threads.

Word = frozenset[str]  # its terms; text that has any of them has the word


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _NOT_ASCII.sub(_unless_mark, apart))


def _unless_mark(found: re.Match[str]) -> str:
    return "" if unicodedata.category(found[0])[0] == "M" or found[0] == "\xad" else found[0]


@cache
def _stemmers() -> tuple[Any, Any]:
    from Stemmer import Stemmer

    return Stemmer("english", 0), Stemmer("italian", 0)


@lru_cache(20_000)
def _stems(word: str) -> Word:
    """In both languages, since a message does not say which it is in."""
    english, italian = _stemmers()
    accented = word[:-1] + {"a": "à", "o": "ò"}.get(word[-1], word[-1])  # as in pagherà
    with _stemming:
        stem, others = english.stemWord(word), italian.stemWords([word, accented])
    # The h that keeps a c or g hard belongs to the ending: pagherà, pagare.
    others = [s if s == word else re.sub(r"(?<=[cg])h$", "", fold(s)) for s in others]
    return frozenset([stem, *others])


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def terms_of(text: str) -> set[str]:
    found: set[str] = set()
    for unspaced, word in set(_RUN.findall(fold(text))):
        found.update(_stems(word[:LONGEST_WORD]) if word else (*unspaced, *_pairs(unspaced)))
    return found


def words_of(query: str) -> list[Word]:
    """Only letters and digits are kept, so no query has a syntax."""
    runs = _RUN.findall(fold(query))
    telling = [run for run in runs if run[1] not in _FILLER] or runs
    return list(dict.fromkeys(word for run in telling for word in _words_in(*run)))


def _words_in(unspaced: str, word: str) -> Iterator[Word]:
    if word:
        yield _stems(word[:LONGEST_WORD])
    else:  # One Han character is often a whole word.
        for piece in (*(_pairs(unspaced) or unspaced), *_IS_HAN.findall(unspaced)):
            yield frozenset([piece])
