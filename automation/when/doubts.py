"""Words beside a time, or left in the text, that may bear on it."""

import re
from functools import reduce
from itertools import chain, islice

from automation.when.answers import Unread
from automation.when.scan import REACH, Run, is_weak, scan, total, typed
from automation.when.slips import meant
from automation.when.values import DAYPART, MONTH, UNIT, WEEKDAY
from automation.when.wanted import Length, Wanted, has_clock, has_day, is_complete
from automation.when.words import MONTH_WORD, terms_of, words
from channels.words import tr

_CALENDAR = f"(?:{MONTH}|{WEEKDAY}|week |weekend |fortnight |month |year |th |day |easter )"
_OF_TIME = (
    r"(?:(?:of|the|a|at|on|in|this|next) )*"
    rf"(?:~?\d|{_CALENDAR}|{UNIT}|{DAYPART}|christmas |natale "
    r"|today |tomorrow |noon |midnight |now |$)"
)
# These change a time that they touch, in a way that the grammar has not understood.
_ALWAYS = {"or", "until", "except", "excluded", "every"}
_RELATIVE = {"before", "after", "since", "between", "not", "within", "twice"}
_QUALIFIERS = {"next", "last", "past", "other", "end", "early", "late", "mid", "start", "working"}

# These are part of a time if only little words stand between. One letter is not: "vitamin d".
_STRAY = re.compile(
    rf"{UNIT}|{WEEKDAY}|(?:every|(?:mid)?week\w*|(?:work|school)days|(?:tea|bed)time|nights"
    "|quarter|minus|alternate|noon|twice|semi|bi) "
)
_BETWEEN = re.compile(r"the|of|a|on|at|in|and|e|this|next|other|for|all|half|[-/'.]|\d+")
# One mangled word has torn the time: "every ther friday", "tra un'ora e vneti", "at 9 Toko time".
_TORN_BEFORE = re.compile(r"\b(?:every|ogni|tutt[ie] (?:i|le)) [a-z]{2,5} $", re.IGNORECASE)
_TORN_AFTER = re.compile(r"(?<=or[ae]) e \w| [A-Z]\w+ time\b| \w{1,4} (?:a half|un quarto)\b")
_AT_WHAT = re.compile(r" (?:at|alle) (?!the |my |home|work|school|[A-Z])")  # "tomorrow at sevn"
_NOUN = re.compile(r"(?:(?<=my )|(?<=the )|(?<=our )|(?<='s ))(?!weekend|wk)")  # "plan the week"
_TWO_READINGS = re.compile(r"[1-9]\d?\.(?:0[1-9]|1[012])")  # "5.12" is a time or a date.
# "at 9 or 10", "at 9 to 10", "at 9 30", "in 1h 30"
_GOES_ON = re.compile(
    r"[,;]\d\d\b| *(?:and|to|e|-) *\d\d?(?:[:.]\d\d|[ap]m|/\d)?(?![\w:])"
    r"|(?<= \d) [0-5][05] (?!min)|(?<= \d\d) [0-5][05] (?!min)"
    r"|(?:(?<=h)|(?<=hr)|(?<=hrs)|(?<=hour))(?<!th) (?:[0-5][05]|5(?= to))\b(?! min)"
    r"|(?<=hours) [0-5][05]$"
    r"|(?:(?<=hour)|(?<=hours)) (?:ten|fifteen|twenty|thirty|forty|fifty)\b"
)
_CORRECTED = re.compile(  # "at 3, no wait, 3:30"
    r"\W*(?:no\W+wait|wait\W+no|i mean|make that|scratch that|anzi|cioè"
    r"|(?:no|actually|sorry|scusa)\W+(?:at |alle )?\d)",
    re.IGNORECASE,
)
_DAY_OF_MONTH = re.compile(r"\b(?:\d\d?(?:st|nd|rd|th|°)|(?:the|il) \d\d?\b)", re.IGNORECASE)
_NUMBER = re.compile(r"\W*(?:\d\d?[./-]\d|\d{4}\b|\d\d?a?\b(?!:\d\b))")  # not "5k" or "1:1"
# In terms: "in 2 mondays", "in a hundred and ten minutes", "every mo and friday".
_BEGUN = re.compile(
    r"\b(?:in (?:a )?(?:(?:~?\d+|hundred|thousand) (?:and |, )?)+"
    r"|(?:every|all the) (?:\S+ (?:and|e) |~?\d+ )?)$"
)
_CLOCK_OR_DELAY = re.compile(r"[0-5]:\d\d")  # after "in"
_SHORT_YEAR = re.compile(r",? ['’]\d\d\b")  # "jan 8 '28", but also "jan 8 '30 Rock' starts"
_PART_OF_DAY = re.compile(
    r"\b(?:at (?:teatime|dawn|dusk|sunrise|sunset|alba|night)|to tramonto"
    r"|(?:same|this) time|half ~?\d+)\b|^(?:at|around|about|for the|by|to) ~?\d+ (?!th )"
    r"|^(?:(?:tea|bed|\w+ )time|(?:for|with) (?:breakfast|lunch|dinner)) "
)
_NAMED_DAY = re.compile(  # "on payday", "on mother's day"
    r"\bon (?:my |(?:\S+ ){1,3}' sec )?\w*day\b|\b(?:the|at) (?:vigilia|festa of|day of) "
)
_CLOCK_LIKE = re.compile(
    r"(?<![$€£.])\b\d\d?(?:[:.]\d\d(?!\d)|\s?[ap]m\b|ish\b)|(?<!\d[ -])\b0\d[0-5]\d\b(?![ -]?\d)",
    re.IGNORECASE,
)
_DATE = re.compile(rf"\S*\b\d\d?[°º]? (?:di )?(?!may\b)(?:{MONTH_WORD})\b", re.IGNORECASE)
_FREQUENCY = re.compile(r"\b(?:twice|times|volte) (?:a|for|to|at) (?:day|week|month)\b|si e a no ")
_REPEAT = re.compile(rf"\bevery (?:\S+ )?(?:{UNIT}|{DAYPART})")  # "every market day"
_LIMIT = re.compile(
    r"\b(?:until|except|excluded|unless|but not|ma non|during the day"
    r"|at (?:half past|quarter|:(?= ))|finch\w+|~?\d+ (?:times|volte)|between ~?\d+"
    r"|for (?:the )?(?:next|rest|whole|prossim\w|all|a few|qualche)"
    rf"|(?:not|no|non|skip\w*|senza) (?:on |the |every )*(?:{WEEKDAY[:-1]}|weekend)"
    r"|(?:then|poi) (?:\? |~?\d+ (?:day|week) )(?:off|(?:of )?break)"
    rf"|from {MONTH}(?:a|to|until) {MONTH[:-1]}"
    r"|from (?:at |the )?\S+ (?:[ap]m )?(?:to|at) ~?\d+)\b"
)


def unsure(reason: str) -> Unread:
    quote_it = tr("If that is part of the text, put the text in quotes")
    return Unread(reason + ". " + quote_it)


def unreadable(words: str) -> str:
    return tr(
        "I cannot read '{words}' as one time. Write it like 'in 20 min', 'tomorrow at 9' or "
        "'every weekday at 8'",
        words=words[:80],
    )


def would_change(words: str) -> Unread:
    return unsure(tr("'{words}' would change the time. Keep all of the time together", words=words))


def _problem(kind: str, words: str) -> Unread:
    if kind == "clock":
        return Unread(tr("'{words}' is not a time of day", words=words))
    if kind == "zone":
        return Unread(
            tr("I cannot be sure of the zone '{words}'; name one like Asia/Kolkata", words=words)
        )
    if kind == "moving":
        return Unread(tr("'{words}' moves from year to year; give its date", words=words))
    return Unread(unreadable(words))


def meaning(phrase: str, run: Run) -> Wanted:
    """What the pieces say, if they are sound and agree."""
    for piece in run:
        if "problem" in piece.wanted:
            raise _problem(piece.wanted["problem"], typed(phrase, [piece]))
    if (wanted := total(run)) is not None:
        return wanted
    count = next(count for count in range(len(run)) if total(run[: count + 1]) is None)
    first, second = typed(phrase, run[:count]), typed(phrase, run[count : count + 1])
    raise unsure(
        tr("I see two times, '{first}' and '{second}'. Give one", first=first, second=second)
    )


def _runs_on(phrase: str, run: Run, wanted: Wanted) -> bool:
    """Whether what follows the run may belong to the time."""
    last, end, after = run[-1], run[-1].end, run[-1].after
    if after in _ALWAYS or (after == "ago" and "delay" in wanted):
        return True
    if _GOES_ON.match(phrase, end) or ("month" in last.wanted and _SHORT_YEAR.match(phrase, end)):
        return True
    if _CORRECTED.match(phrase, end):
        return True
    if last.wanted.keys() == {"weekdays"} and after.isdigit() and "every" not in wanted:
        return bool(_NUMBER.match(phrase, end))  # "venerdì 22 dentista alle 10"
    if last.weak and after and last.wanted.keys() == {"days"} and "weekdays" not in wanted:
        return True  # "2nd dose at 5pm"
    if "either" not in wanted and _TWO_READINGS.fullmatch(phrase, run[0].start, end):
        return True
    if is_complete(wanted) and after != "from" and not is_weak(run):
        return False
    if after in {"from", *_RELATIVE, *_QUALIFIERS} - {"start"}:
        following = terms_of(phrase, end, end + 40).partition(" ")[2]
        return bool(re.match(_OF_TIME, following))
    if not has_clock(wanted) and after[-1:].isdigit():
        return bool(_NUMBER.match(phrase, end)) or (after[0] == "~" and "month" in wanted)
    return bool(re.match(_CALENDAR, f"{after} "))


def _began_earlier(phrase: str, run: Run) -> bool:
    """Whether what precedes the run may belong to the time."""
    first = run[0]
    if first.before == "in":
        return bool(_CLOCK_OR_DELAY.fullmatch(phrase, first.start, first.end))
    if first.before in _QUALIFIERS:  # "end friday", but "stop working at 5"
        return first.opening not in ("at", "in", "on", "every", "today", "tomorrow") and not (
            first.before == "start" and "delay" in first.wanted
        )
    earlier = terms_of(phrase, max(0, first.start - 40), first.start)
    is_particle = phrase.endswith(("through ", "thru "), 0, first.start)  # "it came through"
    return (first.before in _ALWAYS | _RELATIVE and not is_particle) or bool(_BEGUN.search(earlier))


def has_stray(phrase: str, run: Run) -> bool:
    """Whether a time word that no rule has read, or a slip of one, stands beside the run."""
    start, stop, end = max(0, run[0].start - 40), run[-1].end, run[-1].end + 40
    for side in ([*words(phrase, start, run[0].start)][::-1], words(phrase, stop, end)):
        beside = (word for word in islice(side, 4) if not _BETWEEN.fullmatch(word.term))
        term, first, last = next(beside, ("", 0, 0))
        if last - first > 2 and meant(phrase[first:last]):
            return True
        if last - first > 1 and _STRAY.match(f"{term} ") and not _NOUN.match(phrase, first):
            read = chain(*scan(phrase, start, end, limits=True))
            if not any(piece.start <= first < piece.end for piece in read):
                return True
    return bool(_TORN_BEFORE.search(phrase, start, run[0].start) or _TORN_AFTER.match(phrase, stop))


def stands_clear(phrase: str, run: Run, wanted: Wanted) -> bool:
    """False if a word beside the run may hint at an hour. Raises if it would change the time."""
    start, end = run[0].start, run[-1].end
    if _began_earlier(phrase, run):
        shown = [*phrase[:start].rsplit(maxsplit=1)[-1:], phrase[start:end]]
    elif _runs_on(phrase, run, wanted):
        shown = [phrase[start:end], *phrase[end:].split(maxsplit=2)[:2]]
    elif phrase[end - 1].isdigit() and re.match(f"(?!may ){MONTH}", f"{run[-1].after} "):
        return False  # Its last number may begin a date.
    else:  # "tomorrow before the meeting", "tomorrow eight call"
        hints = run[-1].after in _RELATIVE or re.match(r"~(?!1$)\d", run[-1].after)
        return has_clock(wanted) or not (hints or _AT_WHAT.match(phrase, end))
    raise unsure(unreadable(" ".join(shown)))


def check_text(wanted: Wanted, text: str, weighed: list[str]) -> None:
    """Refuse words in the text that bear on the time, but for those already `weighed` as one."""
    if "delay" in wanted:
        return
    lacks_day = wanted.get("every", Length()).months and not wanted.keys() & {
        "days",
        "nth",
        "begins",
    }
    if lacks_day and (day := _DAY_OF_MONTH.search(text, 0, REACH)):
        raise would_change(day[0])
    text = reduce(lambda rest, words: rest.replace(words, "…", 1), weighed, text[:REACH])
    terms = terms_of(text, 0, REACH)
    if ("every" in wanted or not has_day(wanted)) and (date := _DATE.search(text)):
        raise would_change(date[0])  # It is joined to a word that no rule knows.
    if _FREQUENCY.search(terms):
        raise unsure(tr("Name the times, as in 'every day at 8am and 8pm'"))
    if "every" in wanted and _LIMIT.search(terms):
        raise unsure(tr("Write an end or an exception like 'until 5 March' or 'except sundays'"))
    if "every" not in wanted and (repeat := _REPEAT.search(terms)):
        raise would_change(repeat[0].strip())
    if not has_day(wanted) and _NAMED_DAY.search(terms):
        raise unsure(tr("Which date is that? Add it, as in '9 May'"))
    if has_clock(wanted):
        return
    if "daypart" not in wanted and _PART_OF_DAY.search(terms):
        raise unsure(tr("At what time is that? Add one, as in 'at 14:30'"))
    if clock := _CLOCK_LIKE.search(text):
        raise would_change(clock[0])
