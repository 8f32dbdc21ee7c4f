"""The pieces that bound a repeat: `from 9 to 5`, `until friday`, `for 7 days`, `except sundays`."""

import re
from typing import Literal

from automation.when import values
from automation.when.values import HALF, HOUR, MONTH, NO_DATE, SMALL, UNIT, WEEKDAY, Match, Rule
from automation.when.wanted import Clock, Wanted, has_clock, has_day, merged, without

Side = Literal["begins", "until", "off"]

_CLOCK = rf"{HOUR}(?:e (?:half |a quarter ))?"
_TO = "(?:to |until (?:at )?|- |at |a )"
_LAST_DAY = {"week": Wanted(weekdays=(6,), weeks_ahead=0), "month": Wanted(days=(-1,))}
_DAY = f"{values.ORDINAL}|{SMALL}"


def _window(found: Match) -> Wanted | None:
    first, last = (values.clock(found[end].strip() + " ") for end in ("first", "last"))
    if not (first and last):
        return None
    if not first.exact and last.exact:  # "2-3pm", "9 to 17"
        afternoon = first._replace(hour=first.hour % 12 + 12, exact=True)
        by_halves = re.search(HALF, found["last"]) and afternoon < last and last.hour < 24
        first = afternoon if by_halves else first._replace(exact=True)
    return {"window": (first, last)}


def _dates(found: Match) -> Wanted:
    last = values.date(found)
    return {"begins": last | {"days": (values.number(found["first"]),)}, "until": last}


def _days_away(found: Match) -> Wanted:
    """`except 10 to 17 january`. Either end may name the month, before or after its day."""
    first, last = (
        values.date(re.match(rf"(?=.*?(?P<month>{MONTH}))?\D*(?P<day>\d+)", f"{end} ") or found)
        for end in (found["first"], found["last"])
    )
    if "month" not in last and "month" in first:
        last["month"] = first["month"]
    return {"off": ({"begins": first, "until": last},)}


_DATE = rf"(?:the )?(?:{MONTH})?\d\d?(?: th)?(?: (?:of )?{MONTH[:-1]})?"
_DASHED = r"(?P<first>\d\d?(?:[:.]\d\d)?)-(?P<last>\d\d?(?:[:.]\d\d)? "
RULES = (
    Rule(f"from (?:at )?(?P<first>{_CLOCK}){_TO}(?P<last>{_CLOCK}){NO_DATE}", _window),
    Rule(f"(?:between |in the )(?P<first>{_CLOCK})(?:and |e )(?:the )?(?P<last>{_CLOCK}){NO_DATE}",
         _window),
    Rule(rf"(?:at )?(?P<first>{HOUR})(?:- |to |until )(?P<last>{HOUR})(?<=[ap]m )", _window),
    Rule(rf"(?<=hour )(?P<first>{HOUR})to (?P<last>{HOUR}){NO_DATE}", _window),
    Rule(rf"(?:at |from )?{_DASHED}[ap]m )", _window),
    Rule(rf"(?:from |(?<=hour )|(?<=min )|(?=\d\d?:\d\d-\d\d?:)){_DASHED}){NO_DATE}", _window),
    Rule(f"from (?:the )?(?P<first>{_DAY})(?:to |until )+(?:the )?(?P<day>{_DAY})(?:of )?"
         f"(?P<month>{MONTH}){values.YEAR}", _dates),
    Rule(f"from the (?P<first>{_DAY})to (?P<day>{SMALL}){NO_DATE}", _dates),
    Rule(f"for (?:the )?(?:next |prossimi |prossime |another |altri |altre )?{values.SPAN}"
         "(?:in a row |of fila |straight |consecutivi )?",
         lambda m: {"lasting": values.span(m["span"])}),
    Rule("for (?:the rest of|all|(?:the )?whole) (?:the |this )?(week|month) ",
         lambda m: {"until": _LAST_DAY[m[1]].copy()}),
    Rule(f"for (?:({SMALL})more |the next )({UNIT})",
         lambda m: {"lasting": values.span((m[1] or "1 ") + m[2])}),
    Rule(rf"(?:for )?({values.NUMBER})(?:times|volte) (?!(?:a|for|to|at|every) {UNIT}|daily )"
         "(?:in (?:total|all) )?", lambda m: {"count": values.number(m[1])}),
    Rule(f"until (?:at )?(?P<clock>{_CLOCK}){NO_DATE}", lambda m: {"until": values.clocks(m)}),
    Rule(f"(?:until to|until the) (?P<day>{SMALL}){NO_DATE}", lambda m: {"until": values.date(m)}),
    Rule(f"from the (?P<day>{SMALL}){NO_DATE}", lambda m: {"begins": values.date(m)}),
    Rule("(?:except|excluded|but not|but|not|ma non) (?:on |at |for )?(?:the |nei |every )?"
         "(?:weekend |end week )", lambda m: {"off": ({"weekdays": (5, 6)},)}),
    Rule(rf"(?:except|but not) (?:from )?(?=(?:\S+ ){{1,5}}(?:{MONTH}|th )|{MONTH})"
         rf"(?P<first>{_DATE})(?:-| (?:to|until|until to|-) )(?P<last>{_DATE}) {NO_DATE}",
         _days_away),
    Rule("(?:during |in |durante )(?:the )?"
         "(?:(?:work|working|office) hour|orario of (?:work|ufficio)) ",
         lambda m: values.either(*(Wanted(window=(Clock(9), Clock(end))) for end in (17, 18)))),
    Rule("(?<=hour )on the hour (?!from |between )", lambda m: {"window": (Clock(0), Clock(23))}),
    Rule(f"(?:the )?(?:weekend |{WEEKDAY}(?:e {WEEKDAY})?)excluded ",
         lambda m: {"off": ({"weekdays": values.weekdays(m[0])},)}),  # "sabato escluso"
)  # fmt: skip

# Each takes the day or time that follows it.
OPENERS: dict[Side, re.Pattern[str]] = {
    "begins": re.compile("(?:a partire |a cominciare )?from (?:from )?"),
    "until": re.compile("(?:until (?:to |a )?|ending |up to )"),
    "off": re.compile(
        "(?:except (?:for |che )?|excluded |but not |ma non "
        "|(?<=day )(?:but|minus) |not (?=on ))(?:of )?"
    ),
}


def extended(side: Wanted, piece: Wanted, repeat: Wanted) -> Wanted | None:
    """A beginning or an end with the piece that follows it, if that belongs to it."""
    if "every" in piece or not (has_day(piece) or has_clock(piece) or "daypart" in piece):
        return None
    if side and not has_day(piece) and not has_clock(repeat):
        return None  # "every day until friday at 8": the hour is the repeat's.
    return merged(side, piece)


def placed(name: Side, said: Wanted) -> Wanted:
    """`said` as the beginning, the end or a day off, with each of its readings."""
    rest = without(said, {"doubt"})
    if either := rest.pop("either", ()):
        common = without(rest, either[0][0])
        return values.either(*(placed(name, common | option) for option in either[0]))
    if "problem" in rest:
        return {"problem": rest["problem"]}
    if name == "off":
        return {"off": (rest,)}
    return {"begins": rest} if name == "begins" else {"until": rest}
