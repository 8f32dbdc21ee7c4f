"""Patterns for numbers, spans, clocks and dates, and their values. Each term ends with a space."""

import re
from collections.abc import Callable
from typing import NamedTuple

from automation.refusal import Refusal
from automation.times import DAY, ZONE_ABBREVIATIONS, parse_zone
from automation.when.wanted import Clock, Length, Wanted
from automation.when.words import MONTHS, MONTHS_IN, UNITS, WEEKDAYS, table

Match = re.Match[str]


class Rule(NamedTuple):
    pattern: str
    read: Callable[[Match], Wanted | None]
    weak: bool = False
    """Also common in ordinary text, so its place in the phrase decides."""


NUMBER = r"(?:~[2-9]0 (?:- )?~\d |~?\d{1,9} )"
SMALL = r"(?:~[2-5]0 (?:- )?~\d |~?\d\d? )"
ORDINAL = rf"(?:{SMALL}th |~20 (?:- )?sec |sec )"
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)}) "
MONTH = f"(?:{'|'.join(MONTHS)}) "
UNIT = f"(?:{'|'.join(UNITS | MONTHS_IN)}) "
DAYPART = "(morning|afternoon|evening|night) "
AND = "(?:, and |, |and |e )"
ON = "(?:on )?(?:the )?"
AFTER_DAY = f"(?:(?<=tomorrow )|(?<=today )|(?<={WEEKDAY}))"
EVERY = (
    "(?:only |solo |once |~1 volta )?(?:on )?"
    "(?:(?:every (?:single |santo )?|all the (?:santi )?)(?:every )?|(?:the|all|nei) every )"
)
YEAR = r"(?:(?:, |of |in |- |/ )?(?P<year>(?:19|20)\d\d) (?![ap]m ))?"
NO_DATE = f"(?!th |(?:of )?{MONTH}|{UNIT})"
AMOUNT = (
    r"(?:(?:a |~1 )?half (?:a )?|1/2 (?:a )?|(?:a |~3 )?quarter (?:of |d' )(?:a )?"
    r"|(?:a )?couple (?:of |d' )?|a "
    rf"|\d{{1,9}}(?:\.\d{{1,6}}| , \d\d?) |{NUMBER}(?:and a half )?|(?:a|~1) ~\d\d of ){UNIT}"
    rf"(?:(?:and|e) (?:a )?(?:half|quarter) (?!a |{UNIT}))?"
)
_ODD_MINUTES = rf"(?<=hour )e ~?[0-5]\d (?![ap]m |oclock |{UNIT})"  # "un'ora e venti"
SPAN = rf"(?P<span>{AMOUNT}(?:{AND}?{AMOUNT}){{0,4}}(?:{_ODD_MINUTES})?)"
MINUTES = rf"(?:half |(?:a |~3 )?quarter |{SMALL}(?:min )?)"
DIGITS = r"\d\d?[:.]\d\d(?::\d\d)? "
HALF = r"(?:\. )?(?:[ap]m |p )"
HOUR = (
    rf"(?:{DIGITS}|\d{{4}} |\d{{3}} (?={HALF})"
    rf"|~1?\d (?:- (?=~))?(?:~[2-5]0 (?:- )?(?:~\d )?|~1\d |oh ~\d )"
    rf"|(?:12 )?(?:noon |midnight )|{SMALL})"
    rf"(?:oclock |hour (?!of |italian )(?:\d\d min )?)?(?:{HALF})?"
)
CLOCK = (
    rf"(?:{MINUTES}(?:past |to |after |before )|half (?=~?\d))?{HOUR}"
    rf"(?:minus {MINUTES}|e (?:half |(?:a |~3 )quarter |3/4 |~5 |5 |~?[0-5]\d )(?:min )?)?"
)
ROUGHLY = "(?:(?:around|about|circa|like|exactly|precisely|just|only|another|tipo|massimo) )"
AT = f"(?:at (?:{ROUGHLY}|the )?|(?:around |circa )(?:the |at )?)(?:hour )?"

_HOLIDAYS = """
24/12: christmas_eve eve_of_natale | 25/12: christmas natale | 26/12: boxing santo_stefano
31/12: new_year_'_sec_eve new_year_eve san_silvestro last_of_year | 1/1: new_year capodanno
6/1: epifania befana | 14/2: valentine san_valentino | 1/4: apr_fools | 1/5: international_workers
15/8: ferragosto | 31/10: halloween
"""
HOLIDAYS = dict(table(_HOLIDAYS))
_ZONES = """
America/New_York: eastern | America/Chicago: central | America/Denver: mountain
America/Los_Angeles: pacific | Europe/London: uk | Europe/Rome: italian italiana
"""
ZONES = ZONE_ABBREVIATIONS | dict(table(_ZONES))


def either(*options: Wanted) -> Wanted:
    return options[0] | {"either": (options,)}


def number(terms: str) -> int:
    return sum(map(int, re.findall(r"\d+", terms))) + 2 * terms.endswith("sec ")


def span(terms: str, sign: int = 1) -> Length:
    months = seconds = 0.0
    for amount in re.findall(AMOUNT, terms):
        before, unit, after = re.split(f"({UNIT})", amount)
        if decimal := re.match(r"\d+\.\d+", before.replace(" , ", ".")):
            count = float(decimal[0])
        elif about := re.search(r"~(\d\d) of $", before):  # "una decina di minuti"
            count = int(about[1])
        elif before.startswith(("1/2", "a half", "~1 half")):
            count = 0
        elif "quarter" in before:
            count = (number(before) or 1) / 4
        else:
            count = {"a ": 1}.get(before, number(before)) + 2 * ("couple" in before)
        count += 0.5 * ("half" in amount or "1/2" in amount) + 0.25 * ("quarter" in after)
        months += count * MONTHS_IN.get(unit.strip(), 0)
        seconds += count * UNITS.get(unit.strip(), 0)
    if minutes := re.search(r"hour e ~?(\d\d) $", terms):
        seconds += 60 * int(minutes[1])
    seconds += months % 1 * 30 * DAY
    elapsed = bool(seconds % DAY or re.search("sec|min|hour", terms))
    return Length(sign * int(months), sign * seconds, elapsed)


def _minutes(terms: str) -> int:
    if "quarter" in terms:
        return 15 * (number(terms) or 1)
    return 30 if "half" in terms else number(terms)


def clock(terms: str) -> Clock | None:
    extra, terms = 0, re.sub(r"^half (?=~?\d)", "half past ", terms).replace("3/4", "45")
    terms = re.sub("12 (?=noon|midnight)", "", terms)
    if len(parts := re.split("(past|after|to|before) ", terms)) == 3:
        extra, terms = _minutes(parts[0]) * (1 if parts[1] in ("past", "after") else -1), parts[2]
    if len(parts := re.split(r"\b(e|minus) ", terms, maxsplit=1)) == 3:
        extra, terms = _minutes(parts[2]) * (1 if parts[1] == "e" else -1), parts[0]
    digits = re.findall(r"\d+", terms) or ["12" if "noon" in terms else "24"]
    military = len(digits[0]) == 4
    if len(digits[0]) > 2:
        digits = [digits[0][:-2], digits[0][-2:]]
    if terms.startswith("~"):
        digits = [str(number(terms))] if int(digits[0]) >= 20 else digits
        digits = [digits[0], str(sum(map(int, digits[1:])))]
    hour, minute, second = (*map(int, digits), 0, 0)[:3]
    half = re.search(r"\b([ap])m? $", terms)
    if hour > 24 or minute > 59 or second > 59 or (half and half[1] == "a" and hour > 12):
        return None
    exact = bool(half) or hour > 12 or digits[0][0] == "0" or "noon" in terms
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half[1] == "p")
    if extra < 0 and hour == (0 if exact else 1):  # "quarter to one"
        hour += 24 if exact else 12
    return Clock(*divmod(hour * 60 + minute + extra, 60), second, exact or military)


def clocks(found: Match) -> Wanted:
    typed = re.sub(" a $", " am ", found["clock"])
    # The Italian "e" joins minutes to an hour, and also ends a list: "alle 8, 14 e 20".
    pair = re.search(r"(?:^|, )(\d\d?) e (1[3-9]|2[0-3]) $", typed)
    if pair and int(pair[1]) < int(pair[2]):
        listed = clocks_in(re.sub(r"e (\d\d )$", r"and \1", typed))
        if pair.start():
            return listed
        if pair[2] != "15":
            return either(clocks_in(typed), listed)
    return clocks_in(typed)


def clocks_in(typed: str) -> Wanted:
    read = [clock(terms) for terms in re.findall(CLOCK, typed)]
    return {"problem": "clock"} if None in read else {"clocks": tuple(filter(None, read))}


def date(found: Match) -> Wanted:
    named, wanted = found.groupdict(), Wanted()
    if named.get("day"):
        wanted["days"] = tuple(number(day) for day in re.split(AND, named["day"]))
    if named.get("month"):
        wanted["month"] = MONTHS.index(named["month"].strip()) + 1
    if named.get("year"):
        wanted["year"] = int(named["year"])
    return wanted


def numeric_date(found: Match) -> Wanted:
    first, second, *year = map(int, re.findall(r"\d+", found["date"]))
    if first > 999:
        return {"year": first, "month": second, "days": (year[0],)}
    wanted = Wanted(month=min(first, second), days=(max(first, second),))
    if first != second and max(first, second) <= 12:
        wanted = either({"month": second, "days": (first,)}, {"month": first, "days": (second,)})
    return wanted | {"year": year[0] + 2000 * (year[0] < 100)} if year else wanted


def weekdays(terms: str) -> tuple[int, ...]:
    terms = terms.replace("weekday", "mon to fri").replace("weekend", "sat sun")
    terms = terms.replace("- ", "") if re.search(f"- {WEEKDAY}- ", terms) else terms  # mon-wed-fri
    days = {WEEKDAYS.index(day.strip()) for day in re.findall(rf"\b{WEEKDAY}", terms)}
    for ends in re.findall(f"({WEEKDAY})(?:- |to |a |until )({WEEKDAY})", terms):
        first, last = (WEEKDAYS.index(day.strip()) for day in ends)
        days |= {(first + step) % 7 for step in range((last - first) % 7)}
    return tuple(sorted(days))


def weekday(found: Match) -> Wanted:
    wanted = Wanted(weekdays=weekdays(found[0]))
    if "last" in found[0] or "past" in found[0]:
        return wanted | {"weeks_ahead": -1}
    # Italians mean the coming Friday by "venerdì prossimo", which puts the word second.
    if re.search(f"next {WEEKDAY}", found[0]):
        return wanted | {"weeks_ahead": 1, "doubt": {"weeks_ahead": 0}}
    # "il lunedì" and "di lunedì" are often every Monday.
    is_habit = re.fullmatch(f"(?:the|of|to) {WEEKDAY}", found[0])
    return wanted | {"doubt": every("week")} if is_habit else wanted


def ahead(found: Match) -> Wanted:
    count = 2 if "after" in found[0] else 1 if "next" in found[0] else -("last" in found[0])
    if "week" in found[0]:
        return {"weeks_ahead": count}
    return {"months_ahead": count} if "month" in found[0] else {"years_ahead": count}


def every(unit: str, count: int = 1) -> Wanted:
    return {"every": span(f"{count} {unit.strip()} ")}


def weekly(terms: str, count: int = 1) -> Wanted:
    return every("week", count) | {"weekdays": weekdays(terms)}


def nth(found: Match) -> Wanted:
    which = -1 if found["nth"] == "last " else number(found["nth"])
    wanted = Wanted(nth=which, weekdays=weekdays(found[0]))
    return wanted | every("month") if found[0].startswith("every") else wanted


def holiday(found: Match) -> Wanted:
    day, month = map(int, HOLIDAYS[found["name"]].split("/"))
    return date(found) | {"month": month, "days": (day,)}


def city(found: Match) -> Wanted | None:
    try:
        return {"zone": parse_zone(found[1])}
    except Refusal:
        return None  # "at 9 dinner time"
