"""The vocabulary. English and Italian words become one set of terms, which the grammar reads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from automation.units import DAY, HOUR, MINUTE, SECONDS_IN

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
UNITS = {"sec": 1, "min": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "fortnight": 14 * DAY}
MONTHS_IN = {"month": 1, "year": 12}

# Terms, then the words that mean them. A term also stands for itself.
_SYNONYMS = """
mon: monday lunedì lunedi lun | tue: tuesday tues martedì martedi | sat: saturday sabato sab
wed: wednesday weds mercoledì mercoledi mer | thu: thursday thur thurs giovedì giovedi gio
fri: friday venerdì venerdi ven | sun: sunday domenica dom
every mon: mondays | every tue: tuesdays | every wed: wednesdays | every thu: thursdays
every fri: fridays | every sat: saturdays sabati | every sun: sundays domeniche
every weekday: weekdays | every weekend: weekends | weekday: workday feriale lavorativo
workdays: feriali lavorativi | working: business
jan: january gennaio gen | feb: february febbraio | mar: march marzo | apr: april aprile
may: maggio mag | jun: june giugno giu | jul: july luglio lug | aug: august agosto
sep: september sept settembre | oct: october ottobre ott | nov: november novembre
dec: december dicembre dic
sec: secondo secondi | min: minuto minuti | hour: ora ore oretta | day: giorno giorni gg
week: wk wks settimana settimane | fortnight: fortnights
month: months mese mesi | year: years yr yrs anno anni
today: oggi | tomorrow: tmr tmrw tmw tomorow tommorow tommorrow domani | yesterday: ieri
day after tomorrow: dopodomani | tomorrow morning: domattina | now: adesso
today night: tonight tonite stanotte | today evening: stasera
today morning: stamattina stamani stamane
morning: mattina mattino | afternoon: pomeriggio | evening: sera | night: notte
noon: midday mezzogiorno | midnight: mezzanotte | lunchtime: pranzo
at: @ alle all' alla | in: tra fra | and: & | e: ed | the: il la lo l' i le gli nel
of: di del della dell' | from: da dal dalle starting beginning | to: al | a: an un uno un'
this: questo questa quest' | next: prossimo prossima following | coming: upcoming
last: ultimo ultima previous | past: scorso scorsa | ago: fa | after: dopo | before: prima
every: each ogni | all: tutti tutte | until: till til fino through thru | or: o oppure
except: excluding tranne eccetto escluso | for: per | by: entro | about: su sul sulla
around: circa verso | half: mezzo mezza mezz' | quarter: quarto quarti | minus: meno
couple: paio | end: fine | start: inizio | th: st nd rd ° º | christmas: xmas
every day: everyday | end of day: eod | yearly: annually | oclock: o'clock
"""
_CARDINALS = """
one/una two/due three/tre four/quattro five/cinque six/sei seven/sette eight/otto nine/nove
ten/dieci eleven/undici twelve/dodici thirteen/tredici fourteen/quattordici fifteen/quindici
sixteen/sedici seventeen/diciassette eighteen/diciotto nineteen/diciannove
"""
_TENS = "twenty/venti thirty/trenta forty/quaranta fifty/cinquanta sixty/sessanta"
_ORDINALS = """
first/primo second third/terzo fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth
"""


def _terms() -> Iterator[tuple[str, str]]:
    """A number that was spelled out is marked `~`, and an ordinal is followed by `th`."""
    for entry in re.split(r"[|\n]", _SYNONYMS.strip()):
        term, _, words = entry.strip().partition(": ")
        yield from ((word, term) for word in words.split())
    for spellings, step, suffix in ((_CARDINALS, 1, ""), (_ORDINALS, 1, " th"), (_TENS, 10, "")):
        for index, words in enumerate(spellings.split(), 1 if step == 1 else 2):
            yield from ((word, f"~{index * step}{suffix}") for word in words.split("/"))
    yield from {"thirtieth": "~30 th", "ninety": "~90", "venticinque": "~25"}.items()
    yield "quarantacinque", "~45"
    unit_of = {seconds: unit for unit, seconds in UNITS.items()}
    yield from ((word, unit_of[seconds]) for word, seconds in SECONDS_IN.items())


TERMS = dict(_terms())

_WORD = re.compile(
    r"""\d{4}-?\d\d-?\d\dt\d[\d:.]*(?:z|[+-]\d\d(?::?\d\d)?)?
    | (?P<minutes>(?<=\dh)\d\d\b) | \d+(?:[:./-]\d+)*
    | (?P<half>[ap])(?:\ ?\.?\ ?m\b(?:\ ?\.)?|(?<=:\d\d[ap])\b)
    | (?:africa|america|asia|atlantic|australia|europe|indian|pacific)(?:/[a-z_-]+)+
    | o['’]clock | (?:all|dell|l|un|mezz|quest|d)['’](?=\w)
    | [^\W\d_]+ | \S | \n""",
    re.VERBOSE | re.IGNORECASE,
)


class Word(NamedTuple):
    term: str
    start: int
    end: int


def words(phrase: str, start: int, end: int) -> Iterator[Word]:
    for found in _WORD.finditer(phrase, start, end):
        typed = f"{found['half']}m" if found["half"] else found[0].replace("’", "'")
        term = TERMS.get(typed.lower(), typed.lower())
        if found["minutes"]:  # 1h30
            term += " min"
        yield Word(term if term.isascii() and term != "\n" else "?", *found.span())
