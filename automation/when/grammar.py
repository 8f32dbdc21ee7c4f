"""The table of pieces that a time is made of: `tomorrow`, `at 9`, `every friday`."""

import re
from functools import cache

from automation.times import DAY
from automation.when import limits, vague, values
from automation.when.once import USUAL_HOUR, halves
from automation.when.values import (
    AFTER_DAY,
    AND,
    AT,
    CLOCK,
    DAYPART,
    DIGITS,
    EVERY,
    HALF,
    MINUTES,
    MONTH,
    ON,
    ORDINAL,
    ROUGHLY,
    SMALL,
    SPAN,
    UNIT,
    WEEKDAY,
    YEAR,
    Match,
    Rule,
)
from automation.when.wanted import THIS_TIME, Clock, Length, Wanted

_DAYS = rf"{WEEKDAY}(?:(?:{AND}|- |to |a |until |/ )?{ON}(?:every )?{WEEKDAY}){{0,6}}"
_DAY = rf"(?P<day>{ORDINAL}|{SMALL})"
_MONTH = rf"(?P<month>{MONTH})(?:\. (?=\d))?"
_OF_MONTH = f"(?:of |in {MONTH})"
_SAME_TIME = "(?:at |a )?(?:the )?(?:same|this) (?:time|hour) "
_HOLIDAY = f"(?P<name>{'|'.join(values.HOLIDAYS)}) (?:' )?(?:sec )?"
_MEALS = {"breakfast": Clock(8), "lunch": Clock(12, 30), "dinner": Clock(19, 30)}
_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
_ADVERBS |= {"yearly": "year", "fortnightly": "fortnight"}
# Words beside a time that say nothing more about it.
_EITHER_SIDE = "from now on|going forward|d' hour in poi|piu or minus"
_OFTEN = "(?:every |once (?:a|every|to) |~?1 volta (?:at|to|a|every) )"


def _date_or_clock(found: Match) -> Wanted:
    """`5.12` with nothing beside it."""
    day, month = map(int, found["date"].split("."))
    date = Wanted(month=month, days=(day,))
    return values.either(values.clocks(found), date) if day < 24 else date


def _morning_and_evening(found: Match) -> Wanted | None:
    am, pm = values.clock(found["am"]), values.clock(found["pm"])
    if not (am and pm):
        return None
    return values.every("day") | {"clocks": (halves(am)[0], halves(pm)[1])}


# The longest match wins, and the earlier rule on a tie.
RULES = (
    Rule(r"(?:at |on )?(\d{4}-?\d\d-?\d\dt\S+) ", lambda m: {"iso": m[1].upper()}),
    Rule(f"(?:in |after |within |^by ){ROUGHLY}?{SPAN}(?:from now |' (?:sec )?time |time (?!to ))?",
         lambda m: {"delay": values.span(m["span"])}),
    Rule(f"{SPAN}(?:from now |later |(ago ))",
         lambda m: {"delay": values.span(m["span"], -1 if m[2] else 1)}),
    Rule(f"(?:in )?{SPAN}(from|after|before) ",
         lambda m: {"shift": values.span(m["span"], -1 if m[2] == "before" else 1)}),
    Rule(f"{ON}day (after|before) ",
         lambda m: {"shift": Length(0, DAY if m[1] == "after" else -DAY)}),
    Rule(f"^{SPAN}(?<=week )(?=today |tomorrow |(?:on )?{WEEKDAY})",
         lambda m: {"shift": values.span(m["span"])}),
    Rule(f"(?<!for ){SPAN}(?<=week )(?=today |tomorrow )|^{SMALL}(?=(?:on )?{WEEKDAY})"
         rf"|^(?:1\d|2[0-3])00 hour (?!today |tomorrow |on |{WEEKDAY})",
         lambda m: {"problem": "unclear"}),
    Rule(r"(?P<clock>(?:[01]\d|2[0-3])[0-5]\d hour )", values.clocks),  # not 1,530 hours
    Rule(rf"(?:\+ )?{SPAN}", lambda m: {"delay": values.span(m["span"])}, weak=True),
    Rule(f"(?:{_EITHER_SIDE}|maybe|magari|latest|no later than|in data"
         "|in the day of|every and(?= every)|(?:and )?repeat(?:ing)?(?= every| daily| weekly)) "
         rf"(?=(?:at|in|on|by|the|every|daily|weekly|today|tomorrow|next|around) |{WEEKDAY}|\d)",
         lambda m: {}),
    # Days
    Rule(f"(?:at |in |a |by )?(?:the )?mid (?:of |- )?(?:the )?(?:month |(?=next month )|{_MONTH})",
         lambda m: values.date(m) | {"days": (15,)}),
    Rule(f"{ON}(?:day )?after tomorrow |tomorrow the other ", lambda m: {"days_ahead": 2}),
    Rule("today ", lambda m: {"days_ahead": 0}),
    Rule("tomorrow ", lambda m: {"days_ahead": 1}),
    Rule("yesterday |last night ", lambda m: {"days_ahead": -1}),
    Rule(rf"{ON}{WEEKDAY}(?P<day>\d\d? (?=at |{DIGITS}|(?:, at|, hour|hour) \d)"
         rf"|2[5-9] |3[01] |(?:1[3-9]|2\d) (?={DAYPART}))(?!{MONTH}|th |of )",
         lambda m: values.weekday(m) | values.date(m)),
    Rule(f"^(?:of|to) {WEEKDAY}(?=at |{DAYPART})", values.weekday),
    Rule(f"(?<=month ){ON}(?P<nth>{ORDINAL}|last ){WEEKDAY}", values.nth),
    Rule(f"{ON}(?:this )?(?:coming |next |last (?!{WEEKDAY}{_OF_MONTH})|past )?{WEEKDAY}"
         "(?:(?:next|past) (?!week |month |year ))?", values.weekday),
    Rule(f"{ON}(?:(?:this|next|last) (?:week|month|year) |(?:week|month|year) (?:after )?next )",
         values.ahead),
    Rule(r"in (?P<count>[1-9]\d? |~[1-9]\d? )(?:working day |day workdays |every weekday )",
         lambda m: {"workdays_ahead": values.number(m["count"])}),
    Rule(f"{ON}next (?:working day |day weekday |weekday )", lambda m: {"workdays_ahead": 1}),
    Rule("(?:on the |at the |over the |in the |^the |this (?:coming )?|(?:the )?(next) )"
         "(?:weekend |end week )",
         lambda m: {"weekdays": (5,), "weeks_ahead": 1} if m[1] else {"weekdays": (5,)}),
    Rule(rf"{ON}(?:day |next (?=\d))?{_DAY}(?:day )?(?:of |- |/ |\. )?(?:the )?{_MONTH}{YEAR}",
         values.date),
    Rule(rf"{ON}(?:this )?{_MONTH}(?:, |- |/ )?(?:the )?{_DAY}(?![ap]m |oclock ){YEAR}",
         values.date),
    Rule(rf"(?:on )?{_MONTH}(?:- |/ )(?P<day>\d\d?)[-/](?P<year>\d{{4}}) ", values.date),
    Rule(rf"on (?:the |day |(?=\d+ th at ))(?P<day>{ORDINAL}(?:{AND}(?:the )?{ORDINAL})*|{SMALL})",
         values.date),
    Rule(rf"(?:the )?(?P<day>{SMALL}th (?:{AND}(?:the )?{ORDINAL})*)(?:day )?",
         values.date, weak=True),
    Rule(rf"{ON}{_DAY}(?:day )?(?=of (?:(?:every |next |this |the )month |month next ))",
         values.date),
    Rule(rf"(?:^by the |the day |^day )(?P<day>\d\d? )(?!{MONTH}|th |of |{UNIT})", values.date),
    Rule(f"(?:at the |a |^)(?:start|from) (?:of )?{_MONTH}(?!{SMALL})",
         lambda m: values.date(m) | {"days": (1,)} if m[0][0] != "f" else None),
    Rule(f"(?:(?<=morning )|(?<=afternoon )|(?<=evening )|(?<=night )|(?<=before )|(?<=after ))"
         rf"(?:(?:of )?the (?=\S+ th )|of (?=\d))(?P<day>{SMALL})(?:th |(?!th ))"
         f"(?!(?:of )?{MONTH})", values.date),
    Rule(r"the (?P<day>\d\d? )(?=at |$)", values.date, weak=True),
    Rule(r"(?:(?<=month )|(?<=month next ))(?:, )?(?:the|to|on) (?P<day>\d\d? )(?:th )?"
         f"(?!th |(?:of )?{MONTH}|{AND}(?:the )?{SMALL})", values.date),
    Rule(rf"{ON}(?P<date>\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}) ",
         values.numeric_date),
    Rule(r"(?:^|on )(20\d\d)([01]\d)([0-3]\d) ",
         lambda m: {"year": int(m[1]), "month": int(m[2]), "days": (int(m[3]),)}),
    Rule(r"(?:on (?:the )?|the )(?P<date>\d\d?[-/.]\d\d?) (?![ap]m )", values.numeric_date),
    Rule(r"(?:next )?(?P<date>\d\d?/\d\d?) ", values.numeric_date, weak=True),
    Rule(r"^(?P<date>(?P<clock>[1-9]\d?\.(?:0[1-9]|1[012]) ))(?=[a-z?])"
         f"(?!{HALF}|at |on |today |tomorrow |{WEEKDAY}|next |this |every |in the |of )",
         _date_or_clock),
    Rule(f"(?:every |{ON})(?P<nth>{ORDINAL}|last ){WEEKDAY}(?={_OF_MONTH})", values.nth),
    Rule(f"every (?P<nth>~?1 th |last ){WEEKDAY}", values.nth),
    Rule(f"every ({ORDINAL})({UNIT})", lambda m: values.every(m[2], values.number(m[1]))),
    Rule(f"every (?P<nth>{ORDINAL}){WEEKDAY}",
         lambda m: values.either(values.weekly(m[0], values.number(m["nth"])), values.nth(m))),
    Rule(f"(?:of |in ){_MONTH}{YEAR}(?!{SMALL})", values.date, weak=True),
    Rule("of (?:the )?month (?!next )", lambda m: {}, weak=True),
    Rule("(?:at |on |a |around |towards )?(?:the )?(?:end |last day )(?:of )?(?:the )?"
         f"(?:month |(?=(?:every|next|this) month )|{_MONTH})",
         lambda m: values.date(m) | {"days": (-1,)}),
    Rule("(?:at the |a |by (?:the )?)end (?:of )?(?:the )?year ",
         lambda m: {"month": 12, "days": (31,)}, weak=True),
    Rule("(?:at the |on the |a |^the |^)(?:start|from) (?:of )?(?=next month |month next )",
         lambda m: {"days": (1,)}),
    Rule(f"(?:on |at |next |this |(?<=before )(?:of )?|(?<=after )|(?<=every )|(?<=except )"
         "|a (?=natale|capo|ferra|san)"
         "|(?:at |the )(?=eve |befana |epifania |last )|the (?:day|evening|morning) of )"
         f"{_HOLIDAY}(?:day )?{YEAR}", values.holiday),
    Rule(f"{_HOLIDAY}(?:day |(?<=eve )|(?={DAYPART})){YEAR}", values.holiday),
    Rule(rf"(?:on |at |a |next |this |(?=easter (?:sun|mon|day|20\d\d) ))"
         f"easter (?:sun |(mon )|day )?{YEAR}",
         lambda m: values.date(m) | {"easter": int(bool(m[1]))}),
    Rule(rf"(?:on |at |next |this |(?=thanksgiving (?:day|20\d\d) ))thanksgiving (?:day )?{YEAR}",
         lambda m: values.date(m) | {"month": 11, "nth": 4, "weekdays": (3,)}),
    Rule(f"{ON}(?:(?:black|good|cyber|palm|ash|easter|shrove|holy) {WEEKDAY}"
         f"|{WEEKDAY}(?:santo|grasso) )", lambda m: {"problem": "moving"}),
    # Times of day
    Rule(f"{_SAME_TIME}(?=tomorrow |next |(?:on )?{WEEKDAY})"
         f"|(?:(?<=tomorrow )|(?<=week ))(?!this ){_SAME_TIME}",
         lambda m: {"clocks": (THIS_TIME,)}),
    Rule(r"^(?P<clock>~?(?:1\d|[1-9]) )(?=today |tomorrow |this (?!month ))", values.clocks),
    Rule(rf"{AT}(?P<clock>\d\d? a )(?=\W|$)", values.clocks),
    Rule(rf"{AT}(?P<clock>{CLOCK}(?:{AND}(?:at )?(?!{SMALL}{MONTH}|{SMALL}th )"
         rf"(?:(?<=and )|(?<= e )|(?<=at )|(?={DIGITS}|{SMALL}(?:{HALF}|{AND}))){CLOCK}){{0,11}})"
         rf"(?:sharp |in punto )?(?!th )", values.clocks),
    Rule(rf"(?:a |by |hour )?(?=noon |midnight |(?:{DIGITS}|\d{{3,4}} |{SMALL}{{1,2}})"
         rf"(?:{HALF}|oclock |(?:- )?ish |(?:in the|at|of) {DAYPART}|noon |midnight )"
         rf"|(?:{DIGITS}|^{SMALL}|~\d+ ~\d+ )(?:this {DAYPART}|(?:, )?today night )"
         rf"|\d\d?:\d\d|{MINUTES}past |(?:a )?quarter to |~\d+ (?:to ~|- ~[1-5]\d ))"
         rf"(?P<clock>{CLOCK}(?:{AND}(?={DIGITS}|{SMALL}{HALF}){CLOCK})*)(?:sharp )?",
         values.clocks),
    Rule(rf"(?:{AFTER_DAY}|^)(?P<clock>half ~?1?\d )(?!{UNIT})", values.clocks),
    Rule(rf"(?:{AFTER_DAY}|^|(?=.{{7}}(?:today|tomorrow) ))at (?P<clock>[1-9][0-5][05]) ",
         lambda m: values.clocks_in(f"{m['clock'][0]}:{m['clock'][1:]} ")),
    Rule(rf"by (?P<clock>{CLOCK}){values.NO_DATE}(?!% )", values.clocks, weak=True),
    Rule(f"(?:{AFTER_DAY}|in the (?=eve ))(am|pm|eve) (?!the )",
         lambda m: {"daypart": {"am": "morning", "pm": "afternoon", "eve": "evening"}[m[1]]},
         weak=True),
    Rule(f"(?:^|{AFTER_DAY})for the (?P<clock>{CLOCK}){values.NO_DATE}", values.clocks),
    Rule(f"hour (?P<clock>{CLOCK})", values.clocks, weak=True),
    Rule(f"(?P<clock>{DIGITS})", values.clocks, weak=True),
    Rule("(?:(?:at|by|over|during|around) (?:around )?|(?:at |a |around (?:the )?)?hour (?:of )?"
         f"|(?=[a-z]+time )|{AFTER_DAY}(?=[a-z]+ (?:time |to )))"
         "(breakfast|lunch|dinner)(?: ?time)? ", lambda m: {"clocks": (_MEALS[m[1]],)}, weak=True),
    Rule(f"(?<!the )~1 th thing (?=tomorrow |(?:on )?{WEEKDAY}|in the morning )",
         lambda m: {"daypart": "morning"}),
    Rule("~1 th thing ", lambda m: {"daypart": "morning"}, weak=True),
    Rule(f"(?:{EVERY}(?:day )?|^)morning (?:and|e) (?:every )?(evening|night) ",
         lambda m: values.every("day") | {"clocks": (Clock(9), Clock(USUAL_HOUR[m[1]]))}),
    Rule(f"{EVERY}morning {AT}(?P<am>{CLOCK}){AND}"
         f"(?:every |the )?(?:evening|night) {AT}(?P<pm>{CLOCK})", _morning_and_evening),
    Rule(f"this {DAYPART}", lambda m: {"days_ahead": 0, "daypart": m[1]}),
    Rule(f"(?:in the |on the (?=[a-z]+ of )|in |at |of |to |around ){DAYPART}",
         lambda m: {"daypart": m[1]}),
    Rule(f"(?:the )?{DAYPART}", lambda m: {"daypart": m[1]}, weak=True),
    # Repeats
    Rule(f"{EVERY}{SPAN}(?:from now (?:on )?)?", lambda m: {"every": values.span(m["span"])}),
    Rule(f"every ({SMALL})hourly ", lambda m: values.every("hour", values.number(m[1]))),
    Rule("every hour (?:and a|e) half ", lambda m: values.every("min", 90)),
    Rule(f"on (?:a )?({'|'.join(_ADVERBS)}) basis ", lambda m: values.every(_ADVERBS[m[1]])),
    Rule(f"(?:{EVERY}|{_OFTEN})(other )?({UNIT})", lambda m: values.every(m[2], 1 + bool(m[1]))),
    Rule("(?<!the )(?<!my )(?<!our )(weekly|fortnightly|monthly|yearly) "
         f"(?=on (?:the )?(?:{WEEKDAY}|{MONTH}|{SMALL})|(?<=weekly )on every {WEEKDAY})",
         lambda m: values.every(_ADVERBS[m[1]])),
    Rule(f"({'|'.join(_ADVERBS)}) ", lambda m: values.every(_ADVERBS[m[1]]), weak=True),
    Rule(f"{ON}(?:{WEEKDAY}|weekday )(?:every {DAYPART}|nights )",
         lambda m: values.weekly(m[0]) | {"daypart": m[1] or "night"}),
    Rule(f"every ({SMALL}){WEEKDAY}(?!{_OF_MONTH})",
         lambda m: values.weekly(m[0], values.number(m[1]))),
    Rule(f"{EVERY}{DAYPART}", lambda m: values.every("day") | {"daypart": m[1]}),
    Rule(f"{EVERY}(other )?{_DAYS}", lambda m: values.weekly(m[0], 1 + bool(m[1]))),
    Rule(f"(?:from )?{WEEKDAY}(?:- |to |a |until ){WEEKDAY}", lambda m: values.weekly(m[0])),
    Rule(f"{ON}{WEEKDAY}(?:(?:{AND}|/ )?{ON}{WEEKDAY})+",
         lambda m: {"weekdays": values.weekdays(m[0])}),
    Rule("(?:a |on |every |^)(?:(day|week) alternate|alternate (day|week)) ",
         lambda m: values.every(m[1] or m[2], 2)),
    Rule("(?:a|~?1) (day|week|month) si (?:' |, )?(?:e )?(?:a|~?1) (?:\\1 )?no ",
         lambda m: values.every(m[1], 2)),
    Rule(f"(?:a|~1) {WEEKDAY}si (?:' |, )?(?:e )?(?:a|~1) (?:{WEEKDAY})?no "
         f"|(?:a |on |every )?(?:alternate (?:every )?{WEEKDAY}|{WEEKDAY}alternate )",
         lambda m: values.weekly(m[0], 2)),
    Rule("(?:at |a )?every (?:(?:(start)|end|last day|last) (?:of )?(?:the )?month|month end) ",
         lambda m: values.every("month") | {"days": (1 if m[1] else -1,)}),
    Rule("every (?:quarter|trimestre) (?!of |d' |hour )|^quarterly ",
         lambda m: values.every("month", 3)),
    Rule(f"(?:twice |({SMALL})(?:times|volte) )(?:(?:a|for|to|every) day|daily) ",
         lambda m: values.every("day") | {"per_day": values.number(m[1] or "2")}),
    Rule(f"(?:twice |{SMALL}(?:times|volte) )(?:a|for|to|at) week (?=(?:, )?{ON}{WEEKDAY})",
         lambda m: values.every("week")),
    Rule(f"(?:{EVERY}|nei |the |on (?=work)|^(?=(?:day )?workdays ))(?:day )?"
         "(?:weekday |workdays |(?:working|work|week|school) day )(?:only )?",
         lambda m: values.weekly("weekday ")),
    Rule(f"(?:{EVERY}|nei |at every )(?:weekend |end week )", lambda m: values.weekly("weekend ")),
    Rule(f"every (?P<day>{SMALL}th (?:{AND}{SMALL}th )*|{SMALL}(?=of (?:the )?month ))"
         f"(?!{UNIT}|{WEEKDAY}|(?:of )?{MONTH}|{AND}{SMALL}th )",
         lambda m: values.every("month") | values.date(m)),
    Rule(f"every (?={MONTH}{SMALL}|{SMALL}(?:th )?(?:of )?{MONTH}|christmas |natale |halloween )",
         lambda m: values.every("year")),
    Rule("^(?:every [a-z]+ |bimonthly )(?=at )", lambda m: {"problem": "unclear"}),
    Rule("(?:a partire )?from (?:from )?", lambda m: {"starting": True}, weak=True),
)  # fmt: skip

# These count only straight after another piece.
TRAILING_RULES = (
    Rule(r"(?:utc |gmt |(?=. \d\d:?\d\d ))([+-]) (\d\d?):?(\d\d)? ",
         lambda m: {"zone": f"{m[1]}{m[2]:0>2}:{m[3] or '00'}"}),
    Rule(r"(?:in )?([a-z]+/\S+) ", lambda m: {"zone": m[1]}),
    Rule(f"(?:{_EITHER_SIDE}|(?:my|local) time|(?:- )?ish|circa|or so|on the dot|at the latest"
         r"|esatt[aeio]|precise|spaccate|to massimo|sometime|itself|stesso|p \. v \.|onwards?"
         "|in poi|included|compres[ao]|inclus[ao]|until further notice"
         "|(?<=every day )of (?:the )?week) ", lambda m: {}),
    Rule("(?:including|anche) (?:every |in the |the )?weekend ", lambda m: values.every("day")),
    Rule(f"(?:hour )?({'|'.join(values.ZONES)}) (?:(?:standard |daylight )?time )?"
         "(?<!italian )", lambda m: {"zone": values.ZONES[m[1]]}),
    Rule("(?:ist|cst|ast|gst|sgt|hkt|kst|msk|brt|hst|pkt|sast|acst|awst|akst|nzst|nzdt"
         "|(?:their|his|her) time) ", lambda m: {"problem": "zone"}),
    Rule("((?:new |los |hong |sao )?[a-z]{4,}) time (?!to |for (?!\\d))", values.city),
    Rule("hour of ((?:new |los )?[a-z]+) ", lambda m: {"zone": m[1]}),
)  # fmt: skip


@cache
def _compiled(zones: bool, bounds: bool) -> list[tuple[re.Pattern[str], Rule]]:
    rules = (limits.RULES if bounds else ()) + RULES + vague.RULES
    rules += TRAILING_RULES if zones else ()
    return [(re.compile(rule.pattern), rule) for rule in rules]


@cache
def _vocabulary() -> set[str]:
    patterns = [rule.pattern for rule in RULES + vague.RULES + limits.RULES]
    patterns += [opener.pattern for opener in limits.OPENERS.values()]
    return {"+", "lunchtime", "dinnertime", *re.findall("[a-z]+", " ".join(patterns))}


def may_open(term: str, following: str = "0") -> bool:
    """A quick test that spares most of the text from being tried against every rule."""
    if term in ("the", "a", "to", "and", "of", "in", "on", "at", "this"):
        return bool(following) and may_open(following)
    return term[-1].isdigit() or term[0].isdigit() or term in _vocabulary()


def longest(
    terms: str, start: int, zones: bool, bounds: bool = False
) -> tuple[int, Wanted, bool] | None:
    """The piece at `start`: where it ends, what it says, and whether it is weak."""
    matches = [
        (m, rule) for regex, rule in _compiled(zones, bounds) if (m := regex.match(terms, start))
    ]
    for found, rule in sorted(matches, key=lambda match: -match[0].end()):
        if (wanted := rule.read(found)) is not None:
            return found.end(), wanted, rule.weak
    return None
