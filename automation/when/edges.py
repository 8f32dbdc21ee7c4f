"""Where a run of time words ends and the text begins: `at 9 30 min walk`, `good morning at 8`."""

from itertools import pairwise

from automation.when.doubts import unsure
from automation.when.request import links
from automation.when.scan import Run, is_adverb, says_something, total, typed
from automation.when.wanted import Wanted, changes_repeat, has_clock, is_complete, is_vague
from channels.words import tr

# A time after one of these is what the reminder is about: "book a table for friday".
TOPIC = {"for", "about", "of", "the", "a", "re", "good", "from", "by", "to"}
TOPIC |= {"my", "our", "your", "his", "her", "their"}


def sharpened(run: Run) -> Run:
    """In `after lunch at 2` the meal says only which half of the day it is."""
    for index, (rough, exact) in enumerate(pairwise(run)):
        clocks, follows = rough.wanted.get("clocks"), exact.wanted.get("clocks")
        is_word = rough.weak and rough.opening.isalpha() and (index or not rough.start)
        if clocks and follows and is_word:
            said: Wanted = {"daypart": "morning" if clocks[0].hour < 11 else "afternoon"}
            if follows[0].exact or clocks[0].hour in (11, 12):
                said = {}
            said = {} if any("daypart" in piece.wanted for piece in run) else said
            return [*run[:index], rough._replace(wanted=said, weak=False), *run[index + 1 :]]
    return run


def _from_the_left(run: Run) -> list[Run]:
    while len(run) > 1 and run[0].weak and run[0].start:
        word, rest = run[0], total(run[1:]) or {}
        if "daypart" in word.wanted and word.opening == "the":
            break  # "chiamare Bob la sera alle 8"
        fills = "clocks" in word.wanted and not has_clock(rest)
        named = "either" in word.wanted or word.opening == "at"  # "after lunch", "at dinner"
        if word.before not in TOPIC:
            if fills and named and word.opening not in ("early", "late"):
                break
            if fills or (is_adverb(word) and is_complete(rest)):
                return [[word], *_from_the_left(run[1:])]  # "leave early tomorrow"
        stray = word.wanted.keys() & {"delay", "daypart", "clocks"} or word.before in TOPIC
        if not (stray or total(run) is None or (is_complete(rest) and "starting" not in rest)):
            break
        run = run[1:]
    return [run]


def _from_the_right(phrase: str, run: Run) -> list[Run]:
    while len(run) > 1 and run[-1].weak:
        word, rest = run[-1], total(run[:-1]) or {}
        if not (word.after.isalpha() or (not word.after and "delay" in rest and not run[0].start)):
            break
        if "zone" in word.wanted and "clocks" in rest:
            raise unsure(tr("Is '{word}' a zone? If so, add 'time'", word=typed(phrase, [word])))
        settles = "daypart" in word.wanted and (is_vague(rest) or "either" in rest)
        if settles and "delay" not in rest:
            break
        if changes_repeat(word.wanted, rest):
            return [run[:-1], [word]]
        if is_complete(rest) or word.wanted.keys() & {"delay", "zone"} or total(run) is None:
            run = run[:-1]
        elif not links(phrase[word.end :][:20]) and (
            (is_adverb(word) and len(rest.get("clocks", ())) < 2)
            or (has_clock(rest) and "weekdays" in word.wanted)
            or typed(phrase, [word]) in ("early", "late")
        ):
            return [run[:-1], [word]]  # "at 5pm sun cream", "at 9 daily standup"
        else:
            break
    return [run]


def trimmed(phrase: str, run: Run) -> list[Run]:
    """The run less the weak pieces that belong to the text. One in doubt is a run of its own."""
    *doubtful, rest = _from_the_left(sharpened(run))
    return list(filter(says_something, doubtful + _from_the_right(phrase, rest)))
