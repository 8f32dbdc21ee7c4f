"""Finding the runs of time words in a phrase."""

import re
from itertools import accumulate, chain
from typing import NamedTuple

from automation.when import grammar, values
from automation.when.limits import OPENERS, Side, extended, placed
from automation.when.wanted import LIMIT_KEYS, Clock, Wanted, has_day, merged
from automation.when.words import words

REACH = 120
"""How many characters at each end are searched. The middle of a long text is only text."""

_JOINT = re.compile(r"(?:[,(-] |\) |\. |of |for |by ){0,2}")
_OPENS = re.compile(r"(?<![^\s(,])")
_CLOSES = re.compile(r"[.,;:!?)]*(?:\s|$)|,")
_ALSO_A_WORD = re.compile(
    "(?:the )?(?:sat|sun|wed|dom|gio)|[pcm]t|uk|eastern|central|mountain|pacific", re.IGNORECASE
)
_CLOCK_OR_DELAY = re.compile(r"(?:0?[6-9]|1\d|2[0-3])h(?:[0-5]\d)?", re.IGNORECASE)
_TO = re.compile("to |a ")
_AND = re.compile(values.AND)


class Piece(NamedTuple):
    start: int
    end: int
    wanted: Wanted
    weak: bool
    before: str
    after: str
    """The terms on either side."""
    opening: str


Run = list[Piece]


def total(*runs: Run) -> Wanted | None:
    """What the pieces say together, or None if they compete."""
    said: Wanted | None = {}
    for piece in chain(*runs):
        said = merged(said, piece.wanted) if said is not None else None
    return said


def _days_off(terms: str, at: int) -> tuple[int, Wanted] | None:
    said: Wanted = {}
    end = at
    while (piece := grammar.longest(terms, at, zones=False)) and has_day(piece[1]):
        if piece[1].keys() == {"weekdays"} and terms.startswith("this ", at):
            piece[1]["weeks_ahead"] = 0
        end, said = piece[0], merged(said, placed("off", piece[1])) or said
        if not (joint := _AND.match(terms, end)):
            break
        at = joint.end()
    return (end, said) if said else None


def _bound(name: Side, terms: str, at: int, repeat: Wanted) -> tuple[int, Wanted] | None:
    if name == "off":
        return _days_off(terms, at)
    said: Wanted = {}
    while piece := grammar.longest(terms, at, zones=False):
        if (said and piece[2]) or not (more := extended(said, piece[1], repeat)):
            break
        at, said = piece[0], more
    return (at, placed(name, said)) if said else None


def _piece(terms: str, at: int, run: Run, limits: bool) -> tuple[int, Wanted, bool] | None:
    best = grammar.longest(terms, at, zones=bool(run), bounds=limits)
    for name, pattern in OPENERS.items() if limits else ():
        start = opener.end() if (opener := pattern.match(terms, at)) else 0
        if name == "until" and run and "begins" in run[-1].wanted and (to := _TO.match(terms, at)):
            start = to.end()
        bound = _bound(name, terms, start, total(run) or {}) if start else None
        if bound and (not best or bound[0] > best[0]):
            best = *bound, False
    return best


def is_limit(piece: Piece) -> bool:
    return bool(piece.wanted.keys() & LIMIT_KEYS)


def is_adverb(piece: Piece) -> bool:
    """`daily`, which also describes things."""
    return piece.weak and piece.wanted.keys() == {"every"}


def says_something(run: Run) -> bool:
    return any(piece.wanted for piece in run)


def is_weak(run: Run) -> bool:
    return all(piece.weak for piece in run)


def touch(first: Run, second: Run) -> bool:
    return 0 <= second[0].start - first[-1].end < 3


def typed(phrase: str, run: Run) -> str:
    return phrase[run[0].start : run[-1].end][:60]


def scan(phrase: str, start: int, end: int, *, limits: bool = False) -> list[Run]:
    """Every run of adjacent pieces. With `limits`, those that bound a repeat count too."""
    found = list(words(phrase, start, end))
    terms = "".join(f"{word.term} " for word in found)
    flat = [word for word in found for _ in word.term.split()]
    names = [*terms.split(), ""]
    offsets = list(accumulate((len(name) + 1 for name in names), initial=0))
    index_at = {offset: index for index, offset in enumerate(offsets)}
    runs, index = [], 0
    while index < len(flat):
        run: Run = []
        at = index
        opens = grammar.may_open(*names[at : at + 2]) and _OPENS.match(phrase, flat[at].start)
        while at < len(flat) and (run or opens):
            piece = _piece(terms, offsets[at], run, limits)
            if not piece and run and (joint := _JOINT.match(terms, offsets[at])) and joint[0]:
                at = index_at[joint.end()]
                piece = _piece(terms, offsets[at], run, limits)
            if not piece:
                break
            stop = index_at[piece[0]]
            edges = flat[at].start, flat[stop - 1].end
            weak = piece[2] or bool(_ALSO_A_WORD.fullmatch(phrase, *edges))
            said = piece[1]
            if "delay" in said and _CLOCK_OR_DELAY.fullmatch(phrase, *edges):
                hour, minute = divmod(int(said["delay"].seconds) // 60, 60)
                said = values.either({"clocks": (Clock(hour, minute),)}, said)
            run.append(Piece(*edges, said, weak, names[at - 1], names[stop], names[at]))
            at = stop
        while run and (not _CLOSES.match(phrase, run[-1].end) or "starting" in run[-1].wanted):
            run.pop()  # "monday's", "5pm.txt"
        index += 1
        if says_something(run):
            runs.append(run)
            while index < len(flat) and flat[index].start < run[-1].end:
                index += 1
    return runs
