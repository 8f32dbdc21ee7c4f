"""The pieces that name no exact time, as likely ones to choose from: `after lunch`, `in a bit`."""

import re

from automation.times import DAY
from automation.when import values
from automation.when.values import CLOCK, MONTH, SMALL, UNIT, WEEKDAY, Match, Rule, either
from automation.when.wanted import Clock, Length, Wanted

# Each pattern, and the hours that it may mean.
_HOURS = {
    "after (?:the )?breakfast": (8.5, 9.5),
    "before (?:of )?lunch": (11.5, 12),
    "(?:in|at|on|during) (?:the |my )?(?:lunch break|break lunch)": (12.5, 13),
    "after (?:the )?lunch": (13.5, 14, 15),
    "before (?:of )?dinner": (18, 19),
    "after (?:the )?dinner": (20, 21, 22),
    "before (?:of )?work|about early|when the wake up|appena sveglio": (7, 8),
    "before (?:of )?school": (7, 7.5, 8),
    "after (?:the )?school": (15, 16, 17),
    "after (?:the )?work": (17, 18, 19),
    "about late": (18, 21, 22),
    "before (?:going to )?(?:bed|sleep|bedtime)|at (?:bed time|bedtime)"
    "|before of (?:andare a )?(?:dormire|letto)": (21, 22, 23),
    "early (?:in the )?morning|morning early": (6, 7, 8),
    "mid (?:- )?morning": (10, 10.5, 11),
    "late (?:in the )?morning": (11, 12),
    "early (?:in the )?afternoon": (13, 14),
    "mid (?:- )?afternoon": (15, 16),
    "late (?:in the )?afternoon": (17, 18),
    "early (?:in the )?evening": (18, 19),
    "late (?:in the |at )?(?:evening|night)|evening late|last thing": (22, 23),
    "(?:at |by )?(?:the )?end (?:of )?(?:the )?(?:working |work )?day"
    "|(?:at |by )?(?:the )?end of today": (17, 18, 23 + 59 / 60),
}
_FEW = {"min": (3, 5, 10), "hour": (2, 3, 4), "day": (2, 3, 4), "week": (2, 3, 4)}
_PART_OF_WEEK = {"early": [0, 1], "start": [0], "from": [0], "mid": [2], "late": [3, 4]}
_PART_OF_WEEK["end"] = [4, 6]
_DAY = f"(?:today |tomorrow |this |(?:on )?{WEEKDAY})"
_ANY_DAY = f"{_DAY}|next |on |in the |around "


def _around(words: str) -> Wanted | None:
    for pattern, hours in _HOURS.items():
        if re.fullmatch(pattern, words):
            return either(*(Wanted(clocks=(Clock(*divmod(round(h * 60), 60)),)) for h in hours))
    return None


def _delays(*spans: str) -> Wanted:
    return either(*(Wanted(delay=values.span(f"{span} ")) for span in spans))


def _near(found: Match) -> Wanted | None:
    """`before 10` and `after 5pm`: a quarter of an hour off, or the hour itself."""
    if not (at := values.clock(found["clock"])) or not at.hour:
        return None
    hour, minute = divmod(at.hour * 60 + at.minute + (15 if found["side"] == "after" else -15), 60)
    return either({"clocks": (at._replace(hour=hour, minute=minute),)}, {"clocks": (at,)})


RULES = (
    Rule(rf"in (\d\d?)(?:-| (?:to|or|-) )(\d\d?) ({UNIT[:-1]}) ",
         lambda m: _delays(f"{m[1]} {m[3]}", f"{m[2]} {m[3]}")),
    Rule("in (?:a )?few (min|hour|day|week) ",
         lambda m: _delays(*(f"{count} {m[1]}" for count in _FEW[m[1]]))),
    Rule("in a (?:bit|while|little while|moment) |in poco |in a po (?:' )?",
         lambda m: _delays("10 min", "15 min", "30 min"), weak=True),
    Rule(f"(?:sometime |some time |later (?:on )?|piu late )(?={_ANY_DAY})", lambda m: {}),
    Rule(f"(?:later (?:on )?|piu late )(?!{_ANY_DAY})",
         lambda m: _delays("1 hour", "2 hour", "3 hour"), weak=True),
    Rule(r"(?:^(?=in \S+ [a-z])|(?=in \S+ (?:$|[^\w:/] |to |of |that )))in ~?([1-9]0|[1-5]?5) ",
         lambda m: _delays(f"{m[1]} min", f"{m[1]} hour"), weak=True),
    Rule(f"before (?:of )?(?={WEEKDAY}|(?:the day after )?tomorrow |the {SMALL}th "
         f"|{SMALL}{MONTH}|{MONTH}{SMALL})",
         lambda m: either({"shift": Length(0, -DAY)}, {"shift": Length()})),
    Rule(f"(?:on )?(?:the )?{WEEKDAY}after next ",
         lambda m: either(*(values.weekday(m) | {"weeks_ahead": n} for n in (1, 2)))),
    Rule("(?:at |in |a |to |by )?(?:the )?(early|start|from|mid|late|end) (?:of |in |- )?(?:the )?"
         "(?=next week |week next )",
         lambda m: either(*(Wanted(weekdays=(day,)) for day in _PART_OF_WEEK[m[1]]))),
    Rule("(?:at |by |a )?(?:the )?end (?:of )?(?:the )?(?:working |work )?week ",
         lambda m: either({"weekdays": (4,)}, {"weekdays": (5,)}, {"weekdays": (6,)}), weak=True),
    Rule("(?:just |right |poco )?(?P<side>before|after) (?:at |of |the )?"
         f"(?P<clock>{CLOCK}){values.NO_DATE}", _near, weak=True),
    Rule(f"(?:{values.AFTER_DAY}|(?=[a-z]+ {_DAY}))(early|late) (?=(?:{_DAY}{values.DAYPART})?)",
         lambda m: _around(f"{m[1]} {m[2]}") or _around(f"about {m[1]}"), weak=True),
    Rule(f"(?:in the |in |the |a |of |right |just |subito )?({'|'.join(_HOURS)}) ",
         lambda m: _around(m[1]), weak=True),
)  # fmt: skip
