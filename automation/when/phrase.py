"""Parting a phrase into its time and its text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from automation.when import slips
from automation.when.answers import Unread
from automation.when.context import bounding, hinted, implied
from automation.when.doubts import check_text, has_stray, meaning, stands_clear, unreadable
from automation.when.edges import sharpened, trimmed
from automation.when.foreign import may_hide_time
from automation.when.request import Request, plain
from automation.when.scan import REACH, Run, is_limit, is_weak, scan, total, touch, typed
from automation.when.selection import Option, is_topic, options
from automation.when.wanted import (
    DAY_KEYS,
    LIMIT_KEYS,
    Wanted,
    has_clock,
    has_day,
    is_complete,
    merged,
    only,
    without,
)
from automation.when.words import MONTH_WORD
from channels.words import tr

T = TypeVar("T")

_BARE_NUMBER = re.compile(r",? (?:(?P<hour>[01]?\d|2[0-3])(?P<minutes>[0-5][05])?)(?![^\s,])")
_MONTH_LAST = re.compile(rf"\b(?:{MONTH_WORD})$", re.IGNORECASE)
_QUOTED = re.compile(r'([^"“«]{0,160})["“«](.*)["”»]([^"”»]{0,160})', re.DOTALL)


class Parting(NamedTuple):
    wanted: Wanted
    text: str = ""
    sure: bool = True
    """False for a reading that may be offered but not set, even if it is the only one."""


def _gathered(read: Callable[[T], list[Parting]], attempts: Iterable[T]) -> list[Parting]:
    """The partings of all attempts that have any, or else the first refusal."""
    partings, refusals = [], []
    for attempt in attempts:
        try:
            partings += read(attempt)
        except Unread as refusal:
            refusals.append(refusal)
    if not partings:
        raise refusals[0]
    return partings


def _scanned(phrase: str, limits: bool) -> list[Run]:
    size = len(phrase)
    ends = [(0, size)] if size <= 2 * REACH else [(0, REACH), (size - REACH, size)]
    return [run for start, end in ends for run in scan(phrase, start, end, limits=limits)]


def _cut(phrase: str, run: Run) -> str:
    left, right = phrase[: run[0].start].rstrip(" ,("), phrase[run[-1].end :]
    pause = "," if right.startswith(",") else ""
    left, right = re.sub(r"(?: [-–—@]|[:;])$", "", left), right.lstrip(" ,)")
    if not (left and right.strip(".!?")):
        return left or right
    return f"{left}{pause}{'' if right[0] in '.:;!?' and right[1:2] == ' ' else ' '}{right}"


def _parting(phrase: str, option: Option, runs: list[Run], language: str, ours: bool) -> Parting:
    """`ours` says that the request itself was in English or Italian."""
    wanted = implied(meaning(phrase, [piece for run in option for piece in run]))
    text, sure = phrase, True
    for run in sorted(option, key=lambda run: -run[0].start):
        # In "evening walk at 8" it settles the hour, and is text too.
        settles = is_weak(run) and run[0].wanted.keys() == {"daypart"} and not run[0].start
        if len(option) > 1 and (settles or is_topic(run)):
            continue
        if not any(touch(run, other) for other in runs):
            sure &= stands_clear(phrase, run, wanted)
        sure &= not has_stray(phrase, run)
        text = _cut(text, run)
    time, start = " ".join(typed(phrase, run) for run in option), option[0][0].start
    before, after = text[:start][-REACH:], text[start:][:REACH]
    hides = may_hide_time(time, before, after, language, complete=is_complete(wanted))
    if hides is True:
        raise Unread(
            tr(
                "I am not sure of the time in that. Write it in English or Italian, "
                "like 'today at 18:00'"
            )
        )
    check_text(wanted, text, [typed(phrase, run) for run in runs if run not in option])
    return Parting(hinted(wanted, text), text, sure and (ours or not hides))


def _parted(phrase: str, runs: list[Run], language: str, ours: bool) -> list[Parting]:
    runs = [part for run in runs for part in trimmed(phrase, run)]
    found, sure = options(phrase, runs)
    if found:
        partings = _gathered(lambda one: [_parting(phrase, one, runs, language, ours)], found)
        return [parting._replace(sure=sure and parting.sure) for parting in partings]
    if about := [run for run in runs if is_topic(run) and not is_weak(run)]:
        subject = typed(phrase, about[0])
        raise Unread(tr("'{words}' reads as part of the text. Put the time first", words=subject))
    raise Unread(
        tr(
            "I found no time in that. Start or end with one, like 'in 20 min', "
            "'tomorrow at 9' or 'every weekday at 8'"
        )
    )


def _with_bare_number(phrase: str, runs: list[Run], language: str, ours: bool) -> list[Parting]:
    """`tomorrow 9 call Bob`, but `tomorrow 2 pills` and `monday 21 dentist`."""
    usable = [run for run in runs if not is_topic(run)]
    if len(usable) != 1 or not (day := total(usable[0])) or not has_day(day) or has_clock(day):
        return []
    end = usable[0][-1].end
    if "problem" in day or not (number := _BARE_NUMBER.match(phrase, end)):
        return []
    clock = ":".join(filter(None, number.groups()))
    spelled = f"{phrase[:end]} at {clock}{phrase[number.end() :]}"
    timed = _parted(spelled, _scanned(spelled, limits=False), language, ours)
    if day.keys() == {"weekdays"} and int(number["hour"]) > 12 and not number["minutes"]:
        return [*timed, timed[0]._replace(wanted=day | {"days": (int(clock),)})]
    first = usable[0][0]
    month = _MONTH_LAST.search(phrase, first.start, end)
    if month and first.start and first.opening not in ("on", "the"):  # "call Otto march 3"
        with suppress(Unread):
            return _parted(phrase, scan(phrase, month.start(), len(phrase)), language, ours) + timed
    if number.end() == len(phrase) and "weekdays" not in day and not number["minutes"]:
        return timed
    untimed = [*timed, Parting(day, _cut(phrase, usable[0]))]
    return [parting._replace(sure=False) for parting in untimed]


def _as_typed(phrase: str, language: str, ours: bool) -> list[Parting]:
    found = _scanned(phrase, limits=True)
    if not any(is_limit(piece) for run in found for piece in run):
        bare = _with_bare_number(phrase, found, language, ours)
        return bare or _parted(phrase, found, language, ours)
    runs = bounding(found)
    said = [piece.wanted for run in runs for piece in run]
    keys = {key for one in said for key in one}
    if "every" in keys or any(len(one.get("clocks", ())) > 1 for one in said):
        return _parted(phrase, runs, language, ours)
    # "at 8 pills for 7 days", but "at 8 book the hotel for 7 days".
    if keys & {"until", "off"}:
        once = [part for run in runs if (part := [p for p in run if not is_limit(p)])]
    else:
        once = _scanned(phrase, limits=False)
    attempts = [runs, once] if keys & LIMIT_KEYS - {"begins"} else [once]
    if keys & {"until", "lasting"} and runs and runs[0][0].start == 0 and is_limit(runs[0][0]):
        attempts = [runs]  # Nothing stands before it, so it is not text.
    partings = _gathered(lambda attempt: _parted(phrase, attempt, language, ours), attempts)
    return [one._replace(sure=False) for one in partings] if partings[1:] else partings


def _with_quoted_text(phrase: str) -> list[Parting]:
    """Quotes keep time words in the text, when all that stands outside them is the time."""
    if found := _QUOTED.fullmatch(phrase):
        outside = re.sub(r"(?i)\b(?:to|that|di|che)\s*$", "", found[1]) + found[3]
        with suppress(Unread):
            return [Parting(whole(outside.strip(" :,\n")), found[2])]
    return []


def _tally(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+(?::\d+)?", text))


def _with_slips(phrase: str, language: str, ours: bool) -> list[Parting]:
    """A mended word must become part of the time. The spellings that explain the most are kept."""
    by_rest: dict[int, list[Parting]] = {}
    for spelling in slips.mended(phrase):
        with suppress(Unread):
            read = _as_typed(spelling, language, ours)
            if read := [one for one in read if _tally(one.text) <= _tally(phrase)]:
                by_rest.setdefault(min(len(one.text) for one in read), []).extend(read)
    try:
        partings = _as_typed(phrase, language, ours)
    except Unread:
        if not by_rest:
            raise
        partings = []
    if by_rest and all(min(by_rest) < len(one.text) or not one.sure for one in partings):
        partings = [one._replace(sure=False) for one in by_rest[min(by_rest)]] + partings
    return [one._replace(text=plain(one.text)) for one in partings]


def _about(subject: str, asked: Parting) -> list[Parting]:
    """`dentist on friday at 3, remind me at 2`: the subject's own time may complete the other."""
    runs, wanted, errand = _scanned(subject, limits=False), asked.wanted, asked.text
    event = total(*(run for run in runs if not is_weak(run))) or {}
    if "shift" in wanted and not has_day(wanted):  # "an hour before", "the day before"
        day = event if wanted["shift"].elapsed else without(event, {"clocks", "daypart"})
        times = [both for one in (day, event) if (both := merged(one, wanted))]
    else:
        times = [wanted if has_day(wanted) else only(event, DAY_KEYS) | wanted, wanted]
    texts = [errand, f"{subject}, {errand}"] if errand else [subject]
    return [Parting(time, text, asked.sure) for text in texts for time in times]


def split(request: Request, language: str) -> list[Parting]:
    """Each way to part it, likeliest first. The text stays as it was typed."""
    subject, phrase, ours, _ = request
    if subject:
        with suppress(Unread):
            asked = _with_slips(phrase, language, ours)
            if partings := [p for one in asked for p in _about(subject.rstrip(" ,.;:-–—"), one)]:
                return partings
        phrase = f"{subject}{plain(phrase)}".strip(" ,")
    return _with_quoted_text(phrase) or _with_slips(phrase, language, ours)


def whole(phrase: str) -> Wanted:
    """A time with no text."""
    runs = scan(phrase, 0, len(phrase), limits=True) if len(phrase) <= REACH else []
    if not runs or runs[0][0].start:
        raise Unread(
            tr(
                "'{words}' is not a time. Write it like 'in 20 min', 'tomorrow at 9' or "
                "'every weekday at 8'",
                words=phrase[:60],
            )
        )
    if rest := phrase[runs[0][-1].end :].strip(" .,!)"):
        raise Unread(unreadable(rest))
    wanted = meaning(phrase, sharpened(runs[0]))
    if wanted.keys() & LIMIT_KEYS == {"begins"} and "every" not in wanted:
        wanted = without(wanted, {"begins"}) | wanted["begins"]  # "from monday"
    elif wanted.keys() <= LIMIT_KEYS - {"window"}:
        raise Unread(unreadable(phrase))
    return implied(wanted)
