"""What may have been meant by words that are mistyped, cut short or run together."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice, product
from operator import ne

from automation.when.foreign import is_time_word, unaccented
from automation.when.scan import REACH
from automation.when.words import MONTHS, TERMS, WEEKDAYS, table

MOST_SPELLINGS = 12
_SHORTHAND = {
    r"\b((?:at|alle) \d\d?)[ ,;]([0-5][05])\b(?! ?(?:min|[:.%]))": r"\1:\2",
    r"\b(in \d\d? ?(?:h|hrs?|hours?) [0-5][05])\b(?! ?min)": r"\1 min",
    r"\b(in|[tf]ra) (\d):([0-5]\d)\b": r"\1 \2h\3m",
    r"(?<!at)(?<!around) (1?\d),?( (?:tonight|(?:this|tomorrow) (?:mor|aft|eve)))": r" at \1\2",
    r"\b(at [1-9])(15|30|45)$": r"\1:\2",
    r"(?<=\bat )(\d\d?)([ap])\b": r"\1\2m",
    r"(?<=\d) ?(?:pn|om|pmm)\b": "pm",
    r"\b(?:ale|all|alel|allee|ta|att)(?= \d| una)|\bper le(?= \d[\d:.]*$)": "alle",
    r"\bon (\d\d? at)\b": r"on the \1",
    r"(?<=day)['’]s\b(?= at | ?\d|$)": "s",
    r" x(\d\d?)\b": r" \1 times",
    r" 4(?= \d\d? [dw])": " for",
    r"\b(?:always|sempre|recurring|repeat)(?= at | alle )": "daily",
    r"\b(?:always|sempre|recurring|repeating|(?:1x|once) week(?:ly)?)(?: on| di| il)? ": "every ",
    r"\b(?:not?|meno|senza|w/o|bar|skip|escl)(?= (?:il |la )?(?:sa[bt]|dom|sun|we*k))": "except",
    r"\b(?:all|tutta la)(?= (?:next|this|prossima) (?:we*k|sett))": "every day",
}
# Too short to be worked out, or also words of their own.
_SHORT = """
every: ev evy ea og ogno tutti tutte tt | and: n + | in: n | di: d | giorno: g dì | mezza: mza
tomorrow: tom tomm 2moz tmz 2mw | today: tod og | afternoon: aft aftn | mattina: mat
monday: mo | tuesday: tu | wednesday: wendsday | thursday: th | friday: fr | saturday: sa
mondays: mons | fridays: fris | saturdays: sats | sundays: suns | weekend: we | month: mo mos
next: nx | last: lst | day: dy | min: mn | evening: eve | night: nyt | tonight: 2nyt
daily: giornaliero quotidiano | weekly: settimanale | monthly: mensile | between: btw | fino: fin
verso: vs vrs | every day: errday erryday | fortnightly: fortnitely | giovedì: gv | e mezza: emezza
"""
_TARGETS = """
tomorrow today tonight tonite morning afternoon evening night midnight noon weekend weekends weekday
weekdays every everyday next day days week weeks month months year hour hours minutes daily weekly
monthly yearly hourly nightly annually until except excluding before after between from other half
starting first quarter thirty lunch christmas march april domani dopodomani domattina oggi stasera
stanotte stamattina mattina mattine pomeriggio sera sere serata mezzogiorno mezzanotte ogni tutti
tutte giorno giorni settimana settimane mese minuti mezza quarto meno prossimo tranne fino marzo
"""
_JOINTS = "at on in of and the this last each ish alle al di del il le la dopo fine cena pranzo"
# Each is a slip away from a time word, and more likely meant as it stands.
_REAL_WORDS = """
ever mouth moth moths nigh mourning moaning alter annual dairy daisy dial dice domain dome even fist
form launch frida match matting men mint mints net others otter sea sear see serve star staring stem
starring sturdy sundae sundry thirsty wee weeds almeno non apri aprire aprite domandi domini infine
mangio manzo marca merce mezzi monte quanto salato seria serie serra stanno marco martina domenico
"""
_NAMES = (w for w, term in TERMS.items() if len(w) > 5 and term.split()[-1] in WEEKDAYS + MONTHS)
_LONG = [*_TARGETS.split(), *(name for name in _NAMES if re.fullmatch("[a-z]+", name))]
_HALVES = {*_LONG, *_JOINTS.split()}
_KNOWN = {*TERMS, *TERMS.values(), *_HALVES, *_REAL_WORDS.split()}
_LISTED = list(table(_SHORT))
_WORD = re.compile(r"(?<![^\s(,/])(?:\d?[^\W\d_]+|\+)(?![\w'’])|(?<=\d)[a-z]{3,}\b")
_NO_NAME = re.compile("day|edi$|rdi$|^tomo|^domani|uary|aio|mbe?r")
_ASKING = ("please", "remind", "remember", "ricordami")


def _less_a_letter(word: str) -> set[str]:
    """Two words that differ by one slip are the same with a letter less in one or both."""
    return {word, *(word[:index] + word[index + 1 :] for index in range(1, len(word)))}


def _consonants(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))


def _resembles(word: str, target: str) -> bool:
    if word[0] != target[0]:
        return len(word) > 4 and word in (target[1:], target[1::-1] + target[2:])
    if _less_a_letter(word) & _less_a_letter(target):
        if len(word) != len(target) or len(target) > 7 or sorted(word) == sorted(target):
            return True
        return len(target) > 4 and sum(map(ne, word, target)) == 1  # Short words have many twins.
    letters = iter(target)
    if not all(letter in letters for letter, _ in groupby(word)):
        return False
    if not re.search("[aeiouy]", word) or (len(word) > 3 and target.startswith(word)):
        return True  # "tmrw", "pomer"
    return len(bones := _consonants(word)) > 2 and _consonants(target).startswith(bones)


@lru_cache(4096)
def meant(typed: str) -> tuple[str, ...]:
    """The time words that it may stand for. With a capital it is a name, unless like a date."""
    if listed := tuple(long for short, long in _LISTED if short == typed):
        return listed
    word = unaccented(typed).replace("2", "to")
    if word in _KNOWN or not (2 if typed.islower() else 3) < len(word) < 20:
        return (word,) if word in TERMS and typed.lower() not in _KNOWN else ()  # "trà"
    near = [one for one in _LONG if _resembles(word, one)]
    near = [one for one in near if typed.islower() or _NO_NAME.search(one)]
    cuts = (cut for cut in range(2, len(word)) if {word[:cut], word[cut:]} <= _HALVES)
    found = [f"{word[:cut]} {word[cut:]}" for cut in cuts][:1] or near[:3]  # "nextfriday"
    return () if found and is_time_word(word) else tuple(found)


def _slips(phrase: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Where each starts and ends, and what may have been meant."""
    for pattern, template in _SHORTHAND.items():
        if found := re.search(pattern, phrase, re.IGNORECASE):
            yield *found.span(), (found.expand(template),)
    for found in re.finditer(r"\b(?=(([a-z]{2,})[ -]([a-z]{3,}))\b)", phrase):  # "to morrow"
        if (joined := found[2] + found[3]) in _KNOWN:
            yield *found.span(1), (joined,)
    for found in _WORD.finditer(phrase):
        is_first = not found.start() and found[0] != "Tom"  # A keyboard adds that capital.
        if words := meant(found[0].lower() if is_first else found[0]):
            yield *found.span(), words


def mended(phrase: str) -> Iterator[str]:
    """The phrase with some of its slips put right, the most first."""
    slips = sorted(islice(_slips(phrase), 4), reverse=True) if len(phrase) <= 2 * REACH else []
    for picked in islice(product(*((*words, "") for _, _, words in slips)), MOST_SPELLINGS):
        spelling, free = phrase, len(phrase)
        for (start, end, _), word in zip(slips, picked, strict=True):
            if word and end <= free:
                spelling, free = spelling[:start] + word + spelling[end:], start
        if spelling != phrase:
            yield spelling


def mended_request(phrase: str) -> str:
    """With `remnd` or `ricodami` put right among its first words."""

    def right(found: re.Match[str]) -> str:
        near = _less_a_letter(found[0].lower())
        return next((word for word in _ASKING if near & _less_a_letter(word)), found[0])

    return re.sub(r"(?i)\b[pr]\w{4,9}\b", right, phrase[:30], count=2) + phrase[30:]
