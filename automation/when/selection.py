"""Which of the runs of time words in a phrase say when, and which are only its subject."""

import re

from automation.times import DAY
from automation.when.doubts import meaning, would_change
from automation.when.edges import TOPIC
from automation.when.request import links
from automation.when.scan import REACH, Run, is_adverb, is_limit, is_weak, total, touch, typed
from automation.when.wanted import (
    DAY_KEYS,
    Wanted,
    changes_repeat,
    has_clock,
    has_day,
    is_complete,
    is_vague,
)

Option = list[Run]
"""Runs that may together be the time."""

_CLAUSE = {"that", "che", "if", "se", "whether", "due"}
# After these, a time may be the object of the errand: "tomorrow move the call at 4".
_ARRANGING = re.compile(
    r"\b(?:that|if|whether|about|move|book|reserve|confirm|cancel|(?:re)?schedule|tell|ask|invite"
    r"|che|se|(?:spost|prenot|conferm|annull|disd|fiss|avvis|chied|invit)\w+|dire)\b",
    re.IGNORECASE,
)
# "take it at 8 with food", where "look at 2 files" names no time.
_NO_NOUN = {"to", "with", "for", "from", "about", "and", "that", "so", "in", "on", "at", "if"}
_NO_NOUN |= {"before", "after", "because", "when", ",", "-", ":", "(", ".", "re", "i"}
_AGAIN = re.compile(
    r"(?:\b(?:and|e|or|o|then|poi|again|di nuovo|ancora|anche)|[&+])\W*$", re.IGNORECASE
)


def _said(run: Run) -> Wanted:
    return total(run) or run[0].wanted


def is_topic(run: Run) -> bool:
    first = run[0]
    if is_limit(first) or not first.wanted:
        return False
    if first.start and first.opening in ("from", "the", "of") and "every" not in first.wanted:
        plain = first.opening == "the" and (not is_weak(run) or "daypart" in first.wanted)
        return not plain or first.before in TOPIC
    if first.before == "is":  # "tomorrow that the meeting is at 3pm"
        return True
    return first.before in TOPIC and first.opening not in ("at", "in", "on", "every")


def _compete(*runs: Run) -> bool:
    """`tomorrow` and `friday` can agree, but far apart they are two times."""
    if total(*runs) is None:
        return True
    said = [_said(run) for run in runs if not is_limit(run[0])]
    return sum(has_day(one) and "every" not in one for one in said) > 1


def _ends_with_hour(run: Run) -> bool:
    """In `saturday buy a gift for the 6th at 10`, the hour may not be the subject's."""
    return len(run) > 1 and run[-1].opening == "at" and "clocks" in run[-1].wanted


def _of_two_ends(phrase: str, first: Run, last: Run) -> list[Option]:
    opening, closing, between = _said(first), _said(last), phrase[first[-1].end : last[0].start]
    if _compete(first, last):
        if _AGAIN.search(between[-20:]):
            meaning(phrase, first + last)
        if _ends_with_hour(last) and not has_clock(opening):
            return [[first, last[-1:]], [first], [last]]
        if is_weak(last) or (links(between) and not is_weak(first)):
            return [[first]]
        return [[last], [first]] if is_weak(first) else [[first], [last]]
    if is_weak(last):
        loose = "delay" in closing and "either" not in closing
        loose |= "daypart" in closing and not (last[0].opening == "the" and is_vague(opening))
        if loose or (is_complete(opening) and ("every" in opening or not is_adverb(last[0]))):
            return [[first]]
        sure = between.endswith(", ") or last[0].opening == "at"
        sure |= "either" in closing and not re.search(r"\d", typed(phrase, last))
        return [[first, last]] if sure else [[first, last], [first]]
    if is_adverb(first[0]) and len(first) == 1 and not links(between):  # "daily standup at 9"
        return [[last]] if "every" in closing else [[first, last], [last]]
    if is_weak(first) and opening.keys() == {"daypart"}:  # "morning run tomorrow"
        return [[first, last]]
    # "at 4 confirm dinner on friday", "every friday plan next week", but "at 9 pills every day"
    if has_day(closing) and not is_limit(last[0]) and ("every" not in closing or has_day(opening)):
        return [[first, last], [first]]
    bare = re.fullmatch(r"\d:\d\d", typed(phrase, last)) and not between.endswith(", ")  # John 3:16
    return [[first, last]] + [[first]] * bool(bare or _ARRANGING.search(between, 0, REACH))


def _is_plain_time(phrase: str, run: Run) -> bool:
    """Whether it is a time even in the middle of the text."""
    if len(run) > 1 or all(clock.exact for clock in run[0].wanted.get("clocks", ())):
        return True
    return run[0].after in _NO_NOUN or not re.fullmatch(
        r"(?i)(?:at|around) \w+", typed(phrase, run)
    )


def _placed(phrase: str, runs: list[Run]) -> list[Option]:
    """The runs at the two ends, or else those inside."""
    if not runs:
        return []
    closes = not re.search(r"\w", phrase[runs[-1][-1].end :][:REACH])
    if len(runs) > 1 and closes and all(map(is_limit, runs[-1])):
        rest = _placed(phrase[: runs[-1][0].start].rstrip(" ,("), runs[:-1])
        counts = "count" in runs[-1][0].wanted  # "every day at 8 squat 10 times"
        return [[*option, runs[-1]] for option in rest] + rest * counts
    opens = runs[0][0].start == 0
    if opens and phrase.find("\n", runs[0][-1].end) > 0 and is_complete(meaning(phrase, runs[0])):
        return [runs[:1]]
    closes = closes and not is_topic(runs[-1])
    if opens:
        return _of_two_ends(phrase, runs[0], runs[-1]) if closes and runs[1:] else [runs[:1]]
    usable = [run for run in runs if not is_topic(run)]
    strong = [run for run in usable if not is_weak(run)]
    if closes and not (strong and is_weak(runs[-1])):
        return [runs[-1:]]
    if len(phrase) > 2 * REACH:
        return []
    inside = strong or [run for run in usable if run[0].opening in ("at", "after", "before")]
    return [[run] for run in inside if _is_plain_time(phrase, run)][:1]


def _supplies(said: Wanted, wanted: Wanted) -> bool:
    is_rare = "every" in wanted and wanted["every"].at_least >= 7 * DAY  # It needs a day.
    return (
        ("every" in said and "every" not in wanted)
        or changes_repeat(said, wanted)
        or (has_day(said) and not has_day(wanted))
        or (is_rare and not wanted.keys() & DAY_KEYS and bool(said.keys() & DAY_KEYS))
        or (has_clock(said) and not has_clock(wanted))
        or ("daypart" in said and "daypart" not in wanted and is_vague(wanted))
    )


def _with_rival(phrase: str, option: Option, rival: Run) -> list[Option]:
    """What else can be meant, given a run that was left in the text."""
    pieces = [piece for run in option for piece in run]
    wanted, said = _said(pieces), _said(rival)
    both = sorted([*option, rival], key=lambda run: run[0].start)
    adds = _supplies(said, wanted)
    if is_topic(rival):  # "tomorrow catch the 7:45 train"
        if _ends_with_hour(rival) and not has_clock(wanted):
            return [[*option, rival[-1:]]]
        if is_weak(pieces) and rival[0].before == "is":  # "24h fast starts tomorrow"
            return [[rival]]
        return [both] * (adds and said.keys() == {"clocks"} and "daypart" not in wanted)
    if is_weak(rival):
        touches = any(touch(run, rival) or touch(rival, run) for run in option)
        counts = touches or "clocks" in said or said.keys() >= {"month", "days"}
        counts |= is_adverb(rival[-1]) and rival[-1].after in ("", "please", *_NO_NOUN)
        return [both] * (adds and counts and total(pieces, rival) is not None)
    if is_complete(wanted) and "\n" in phrase:
        return []
    follows = rival[0].start > pieces[0].start
    is_linked = follows and _AGAIN.search(phrase[max(0, rival[0].start - 20) : rival[0].start])
    again = is_linked and (has_clock(said) or rival[0].start - pieces[-1].end < len(" and a"))
    if again or ("every" in wanted and any(map(is_limit, rival))):
        raise would_change(typed(phrase, rival))  # "every monday at 8 and friday at 9"
    if (rival[0].before in _CLAUSE or rival[-1].after == "is") and (follows or not adds):
        return []
    if adds and not _compete(pieces, rival):
        return [both]
    leads = pieces[0].start == 0 and not is_weak(pieces)
    return [[rival]] if (adds or not leads) and _is_plain_time(phrase, rival) else []


def _from_topic(phrase: str, run: Run) -> tuple[list[Option], bool]:
    """With no other time, one that reads as the subject may hold it."""
    first, word = run[0], re.search(r"\S+\s*$", phrase[: run[0].start][-REACH:])
    start = first.start - len(word[0]) if word else 0
    whole = [[first._replace(start=start, before="", opening="at"), *run[1:]]]
    if first.before == "by" or (first.before in ("for", "of") and not start):
        return [whole], True  # "pay the rent by friday"
    if first.opening == "the" and first.before not in TOPIC and "days" in first.wanted:
        is_hour = typed(phrase, run).lower().startswith("le ")
        return [[run]] * (not first.after and not is_hour), True  # "pagare la mensa il 20"
    joint = word[0].strip().lower() if word else ""
    if joint in ("starts", "inizia") or "starting" in first.wanted:
        return [[run]], False
    head = 1 + (len(run) > 2 and "daypart" in run[1].wanted)
    tail = run[head:]
    if tail and not is_weak(tail) and _compete(run[:head], tail):
        return [[tail]], total(run) is None  # "move the 3pm tomorrow at 9"
    found = [[tail]] if tail and tail[0].opening in ("at", "in", "on") else []
    may_be_when = first.before == "for" or joint == "di"
    return [whole] * (may_be_when and not is_weak(run)) + found, False


def options(phrase: str, runs: list[Run]) -> tuple[list[Option], bool]:
    """Each way to read the phrase, likeliest first, and whether a single one is beyond doubt."""
    found, sure = _placed(phrase, runs), True
    if not found and (topics := [run for run in runs if is_topic(run)]):
        subject = next((run for run in topics if run[0].before == "by"), topics[-1])
        found, sure = _from_topic(phrase, subject)
        runs = [run for run in runs if run is not subject]
    if not found and len(phrase) <= 2 * REACH:  # "bins at 7 green one"
        hours = [run for run in runs if run[0].opening == "at" and run[0].before != "look"]
        found, sure = [[run] for run in hours[:1]], False
    rivals = [run for run in runs if not any(run in option for option in found)]
    for rival in rivals if found else ():
        others = _with_rival(phrase, found[0], rival)
        # One that adds to the time comes first, unless it is probably text.
        adds = bool(others) and len(others[0]) > 1 and not (is_topic(rival) or is_weak(rival))
        found = others[:1] + found + others[1:] if adds else found + others
    return found, sure and len(found) == 1
