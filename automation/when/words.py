"""The vocabulary. English and Italian words become one set of terms, which the grammar reads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from automation.times import DAY, HOUR, MINUTE, SECONDS_IN

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
UNITS = {"sec": 1, "min": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "fortnight": 14 * DAY}
MONTHS_IN = {"month": 1, "year": 12}

# Terms, then the words that mean them, with _ for a space. A term also stands for itself.
# A term must not start with a unit that was not typed as one: `room 2 dopodomani` is not 2 days.
_SYNONYMS = """
mon: monday lunedì lunedi lun | tue: tuesday tues martedì martedi | sat: saturday sabato sab
wed: wednesday weds wensday mercoledì mercoledi mer merc | fri: friday venerdì venerdi ven
thu: thursday thur thurs giovedì giovedi gio giov | sun: sunday domenica dom
every mon: mondays | every tue: tuesdays | every wed: wednesdays | every thu: thursdays
every fri: fridays | every sat: saturdays sabati | every sun: sundays domeniche
every weekday: weekdays wkdays m-f | every weekend: weekends wknds | working: business
weekday: workday feriale lavorativo | workdays: feriali lavorativi
jan: january gennaio gen | feb: february febbraio | mar: march marzo | apr: april aprile
may: maggio mag | jun: june giugno giu | jul: july luglio lug | aug: august agosto
sep: september sept settembre | oct: october ottobre ott | nov: november novembre
dec: december dicembre dic
sec: secondo secondi | min: minuto minuti minutini minutino | hour: ora ore oretta orette
day: giorno giorni gg
week: wk wks settimana settimane | fortnight: fortnights
month: months mth mths mese mesi mesetto | year: years yr yrs anno anni annetto
today: oggi tdy 2day | every tue thu: t/th tu/th | this: qst qsta qsto | whole: tutto tutta
tomorrow: tmr tmrw tmw tmrow tomoz tomo 2moro 2morrow dmn tomorow tommorow tommorrow domani
yesterday: ieri | tomorrow: tmrrw tmro tmoro 2mrw 2mro | weekly: wkly | monthly: mthly
the day after tomorrow: dopodomani day_after_tomorrow the_day_after_tomorrow
the day after tomorrow: a_day_after_tomorrow one_day_after_tomorrow
tomorrow morning: domattina | now: adesso
today night: tonight tn tonite 2nite 2night stanotte sta_notte | today evening: stasera sta_sera
today morning: stamattina stamani stamane sta_mattina
morning: morn mattina mattino mattinata
afternoon: arvo pomeridiane pom pome pomeriggio
evening: sera serata | night: nite notte notti nottata | every night: nightly
every morning: mornings mattine | every afternoon: afternoons pomeriggi
every evening: evenings sere | dinner: cena supper | every weekday night: weeknights
noon: midday mezzogiorno mezzodì | midnight: midnite mezzanotte | lunch: pranzo
breakfast: colazione | work: lavoro | school: scuola | easter: pasqua | easter mon: pasquetta
today afternoon: stapome | half hour: mezzora mezzoretta | is: è are starts inizia | day: giornata
late: tardo tarda tardi | early: presto
at: @ alle all' alla | in: tra fra | and: & | e: ed | the: il la lo l' l i le gli
of: di del della dell' delle dello dei degli | from: da dal dalla starting beginning as_of
from at: dalle
in the: nel nella | to: al | a: an un uno un'
this: sto questo questa quest' | next: nxt prox prossimo prossima following | coming: upcoming
last: ultimo ultima previous | past: scorso scorsa | ago: fa | after: dopo dp | before: prima b4
every: each evry ogni | all: tutti tutte tt tti | until: till til up_until fino sino through thru
or: o oppure | finche: finché finchè
except: excluding tranne eccetto salvo apart_from other_than
excluded: escluso esclusa esclusi escluse
for: per x | by: entro | about: su sul sulla
around: verso sulle intorno attorno approx approximately roughly ~
mid: middle metà meta | si: sì | piu: più | few: qualche | break: pausa | eve: vigilia
every mon wed fri: mwf m/w/f | fortnightly: biweekly
other: altro altra | half: ½ mezzo mezza mezz' mezz | quarter: quarters quarto quarti | minus: meno
~10: decina | ~15: quindicina | ~20: ventina | ~30: trentina
couple: paio | end: fine | start: inizio | same: stessa | th: st nd rd ° º | christmas: xmas
every day: everyday | end of day: eod by_cob close_of_business | end of month: eom
end of week: eow | yearly: annually annualmente | oclock: o'clock o_clock
quarterly: trimestralmente | alternate: alterni alterne | weekend: wknd wkend finesettimana
daily: quotidianamente giornalmente | weekly: settimanalmente | monthly: mensilmente
at: entro_le entro_e_non_oltre_le | before at: prima_delle
at breakfast: a_colazione | at lunch: a_pranzo | at dinner: a_cena
early morning: prima_mattina | early afternoon: primo_pomeriggio primo_pome
next week: settimana_che_viene | next month: mese_che_viene | sometime: in_giornata | of hour: d_ora
"""
_CARDINALS = """
one/una two/due three/tre four/quattro five/cinque six/sei seven/sette eight/otto nine/nove
ten/dieci eleven/undici twelve/dodici thirteen/tredici fourteen/quattordici fifteen/quindici
sixteen/sedici seventeen/diciassette eighteen/diciotto nineteen/diciannove
"""
_TENS = "twenty/venti thirty/trenta forty/quaranta fifty/cinquanta sixty/sessanta"
_TENS += " seventy/settanta eighty/ottanta ninety/novanta"
_ORDINALS = """
first/primo second third/terzo fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth
"""


def table(entries: str) -> Iterator[tuple[str, str]]:
    """Each word and its meaning, from `meaning: word word | meaning: word`."""
    for entry in re.split(r"[|\n]", entries.strip()):
        meaning, _, words = entry.strip().partition(": ")
        yield from ((word.replace("_", " "), meaning) for word in words.split())


def _terms() -> Iterator[tuple[str, str]]:
    """A number that was spelled out is marked `~`, and an ordinal is followed by `th`."""
    yield from table(_SYNONYMS)
    for spellings, step, suffix in ((_CARDINALS, 1, ""), (_ORDINALS, 1, " th"), (_TENS, 10, "")):
        for index, words in enumerate(spellings.split(), 1 if step == 1 else 2):
            yield from ((word, f"~{index * step}{suffix}") for word in words.split("/"))
    yield "thirtieth", "~30 th"
    units = "uno due tre quattro cinque sei sette otto nove"
    for tens, word in enumerate(re.findall(r"/(\w+)", _TENS), 2):
        for count, unit in enumerate(units.split(), 1):  # ventidue, but ventuno and ventotto
            yield (word[:-1] if unit[0] in "uo" else word) + unit, f"~{tens}{count}"
    unit_of = {seconds: unit for unit, seconds in UNITS.items()}
    yield from ((word, unit_of[seconds]) for word, seconds in SECONDS_IN.items())


TERMS = dict(_terms())

_COMPOUNDS = "|".join(re.escape(word) for word in TERMS if re.search(r"[ \d/-]", word))
MONTH_WORD = "|".join(word for word in (*MONTHS, *TERMS) if TERMS.get(word, word) in MONTHS)
# `all'8 ottobre` and `dall'11` name days, where `all'1` and `dall'una` name an hour.
_ELIDED_DAY = rf"['’ ] ?(?:(?:\d\d?|otto|undici)[°º]? (?:di )?(?:{MONTH_WORD})\b|\d\d?/\d)"
_WORD = re.compile(
    r"""\d{4}-?\d\d-?\d\dt\d[\d:.]*(?:z|[+-]\d\d(?::?\d\d)?)?
    | (?P<minutes>(?:(?<=\dh)|(?<=\dhr))\d\d\b)
    | (?:(?<=alle\ )|(?<=ore\ ))\d\d?,[0-5]\d\b(?!,|\ e\ \d)
    | (?:COMPOUNDS)\b | \d+(?:[:./-]\d+)*
    | (?P<on_the>^il(?=\ \d\d?\ )
        | (?<!per\ )\b(?:il|l['’])(?=\ ?\d\d?\ (?:mattina|pomeriggio|sera|per(?!\ cento))\b))
    | (?P<from_the>\bdal(?=\ \d)
        | \bdall(?=(?-x:ELIDED_DAY)|['’](?:8|11|1(?=\ al(?:\ |l['’])))\b(?![:.]\d))['’]?)
    | (?P<from_at>\bdall['’](?=\d|una\b))
    | (?P<to>\ball(?=(?-x:ELIDED_DAY))['’]?
        | (?:(?<=[fs]ino\ )|(?<=\d\ ))all['’](?=(?:8|11)\b(?![:.]\d)))
    | (?P<min>(?<=\d)['’](?!\S)) | (?P<accented>[a-z]{3,7}di|piu|meta)['’`´](?!\w)
    | (?P<aug>(?<=\d\ )ago\b) | (?P<sep>(?:(?<=\bil\ \d\ )|(?<=\bil\ \d\d\ ))sett?\b)
    | (?P<tue>(?:(?<=ogni\ )|(?<=lun.)|(?<=lun,\ )|(?<=\be\ ))mar\b
        | (?<!\d\ )\bmar(?=\W+(?:e\ )?(?:mer|gio|ven|sab|matt|pom|sera
            |(?:\d\d?\ )?(?:alle|ore)\b)))
    | (?P<particle>\b(?:(?:drop|pass|stop|come|swing|pop)\ (?:by|around)|look\ after)(?=\ \D)
        | (?<=[a-z]\ )(?<![ap]m\ )on(?=\ every\b))
    | (?P<due>(?<!alle\ )\bdue(?=\ (?:\d|june\b|(?!\w+[oe]\b)(?:MONTH_WORD)\b)))  # not two
    | (?P<hour>\bh\.(?=\ ?\d)) | (?P<today>quest['’]oggi\b)
    | (?P<times>(?<=\d)x\b)
    | (?P<half>[ap])(?:\ ?\.?\ ?m\b(?:\ ?\.)?|(?<=:\d\d[ap])\b)
    | (?:africa|america|asia|atlantic|australia|europe|indian|pacific)(?:/[a-z_-]+)+
    | o['’]clock | (?:all|dell|l|un|mezz|quest|d)['’](?=\w)
    | [^\W\d_]+ | \S | \n""".replace("COMPOUNDS", _COMPOUNDS)
    .replace("ELIDED_DAY", _ELIDED_DAY)
    .replace("MONTH_WORD", MONTH_WORD),
    re.VERBOSE | re.IGNORECASE,
)
# Any other named group is its own term. A particle belongs to its verb: "drop by tomorrow".
_SHAPES: dict[str | None, str] = {None: "{}", "half": "{}", "accented": "{}", "minutes": "{} min"}


class Word(NamedTuple):
    term: str
    start: int
    end: int


def words(phrase: str, start: int, end: int) -> Iterator[Word]:
    for found in _WORD.finditer(phrase, start, end):
        typed = f"{found['half']}m" if found["half"] else found["accented"] or found[0]
        typed = typed.lower().replace("’", "'").replace("dí", "di")
        term = _SHAPES.get(found.lastgroup) or str(found.lastgroup).replace("_", " ")
        term = term.format(TERMS.get(typed, typed))
        if term[0].isdigit():
            term = term.replace(",", ":")  # alle 9,30
        yield Word(term if term.isascii() and term != "\n" else "?", *found.span())


def terms_of(phrase: str, start: int, end: int) -> str:
    return "".join(f"{word.term} " for word in words(phrase, start, end))
