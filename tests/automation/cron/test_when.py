import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from automation.refusal import Refusal
from automation.times import iso, local
from automation.when.reading import ZoneNeeded, read_moment, read_schedule, read_sentence
from automation.when.words import TERMS

ROME = "Europe/Rome"
NOW = datetime(2027, 1, 6, 10, 0, tzinfo=ZoneInfo(ROME)).timestamp()  # a Wednesday


def rows(table):
    return [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]


def outcome(phrase, now=NOW):
    try:
        schedule, text, *_ = read_sentence(phrase, now, ROME)
    except Refusal as refusal:
        return f"refused: {refusal}", None
    first = f"{local(schedule.next_after(now), ROME):%Y-%m-%d %H:%M}".removeprefix("2027-")
    if schedule.recurs:
        return f"{schedule.line or schedule.describe().split(' (')[0]} from {first}", text
    return first, text


TIMES = """
in 20 min | 01-06 10:20
1h30m | 01-06 11:30
in 1h30 | 01-06 11:30
in half an hour | 01-06 10:30
in an hour and a half | 01-06 11:30
in 1.5 hours | 01-06 11:30
in twenty-five minutes | 01-06 10:25
in 2 hours and 5 minutes | 01-06 12:05
in a couple of days | 01-08 10:00
in 2 days at 9 | 01-08 09:00
in 3 months | 04-06 10:00
a week from friday | 01-15 09:00
tomorrow | 01-07 09:00
Tomorrow at 9 | 01-07 09:00
TOMORROW 9AM | 01-07 09:00
tomorrow at 3 | 01-07 15:00
tomorrow at 03:00 | 01-07 03:00
tomorrow at 8:45a | 01-07 08:45
five-thirty tomorrow evening | 01-07 17:30
tomorrow evening | 01-07 19:00
tomorrow morning at 6 | 01-07 06:00
the day after tomorrow at 5 p.m. | 01-08 17:00
friday 17.30 | 01-08 17:30
next monday | 01-11 09:00
next week | 01-11 09:00
wednesday | 01-13 09:00
on sat at noon | 01-09 12:00
friday at midnight | 01-09 00:00
monday next week | 01-11 09:00
tonight at 8 | 01-06 20:00
tonight at 1 | 01-07 01:00
today at 9 | 01-06 21:00
at 3 | 01-06 15:00
at 11 | 01-06 11:00
at 9am | 01-07 09:00
at 12am | 01-07 00:00
noon | 01-06 12:00
midnight | 01-07 00:00
at quarter to 5pm | 01-06 16:45
at seven thirty pm | 01-06 19:30
jan 5th 3pm | 2028-01-05 15:00
5 March 2028 at 14:00 | 2028-03-05 14:00
on the 15th | 01-15 09:00
on 25/12 | 12-25 09:00
feb 29 | 2028-02-29 09:00
at the end of the month | 01-31 09:00
in 3 business days | 01-11 09:00
next working day at 8 | 01-07 08:00
on easter | 03-28 09:00
on easter 2038 | 2038-04-25 09:00
on easter 2049 | 2049-04-18 09:00
a pasquetta | 03-29 09:00
on thanksgiving | 11-25 09:00
on 20270301 | 03-01 09:00
tomorrow at lunch | 01-07 12:30
this time tomorrow | 01-07 10:00
tomorrow at the same time | 01-07 10:00
same time next week | 01-13 10:00
domani a quest'ora | 01-07 10:00
1530 hrs | 01-06 15:30
in 1000 hours | 02-17 02:00
12 midnight | 01-07 00:00
christmas morning | 12-25 09:00
this march 3 | 03-03 09:00
the last friday of this month | 01-29 09:00
at the start of next month | 02-01 09:00
daily at 8 starting friday | 0 8 * * * from 01-08 08:00
weekly on monday at 9 | 0 9 * * 1 from 01-11 09:00
every 1st and 15th | 0 9 1,15 * * from 01-15 09:00
the last friday of every month | 0 9 * * 5L from 01-29 09:00
tomorrow at half eight | 01-07 08:30
tomorrow at 9ish | 01-07 09:00
tomorrow at 930 | 01-07 09:30
maybe tomorrow at 9 or so | 01-07 09:00
every hour and a half | every 90 minutes from 01-06 11:30
2moro arvo | 01-07 15:00
mid february | 02-15 09:00
on the morning of the 20th | 01-20 09:00
il 6 ago | 08-06 09:00
la vigilia di Natale | 12-24 09:00
il 5 del mese prossimo | 02-05 09:00
domani dopo pranzo alle 2 | 01-07 14:00
tutti i sabati alle 8 | 0 8 * * 6 from 01-09 08:00
ogni mar e ven alle 7 | 0 7 * * 2,5 from 01-08 07:00
un lunedì sì e uno no | every 2 weeks on Monday at 09:00 from 01-11 09:00
tomorrow first thing | 01-07 09:00
domani a cena | 01-07 19:30
domani in serata | 01-07 19:00
martedi' alle 9,30 | 01-12 09:30
entro le ventuno | 01-06 21:00
tra 5' | 01-06 10:05
tra un'ora e venti | 01-06 11:20
tra un paio d'ore | 01-06 12:00
questo fine settimana | 01-09 09:00
tutte le sere alle 22 | 0 22 * * * from 01-06 22:00
every single day at 9pm | 0 21 * * * from 01-06 21:00
ogni 15 del mese | 0 9 15 * * from 01-15 09:00
2027-02-01T08:00 | 02-01 08:00
2027-02-01 08:00 | 02-01 08:00
2027-02-01T08:00:00Z | 02-01 09:00
2027-02-01 08:00:00+05:30 | 02-01 03:30
tomorrow 9am UTC | 01-07 10:00
tomorrow 9am utc-3 | 01-07 13:00
at 3pm pacific time | 01-07 00:00
at 3pm EST | 01-06 21:00
tomorrow at 9 America/New_York | 01-07 15:00
tomorrow at 9 Tokyo time | 01-07 01:00
tra 20 minuti | 01-06 10:20
fra mezz'ora | 01-06 10:30
tra un'ora e mezza | 01-06 11:30
tra un quarto d’ora | 01-06 10:15
domani alle 9 | 01-07 09:00
domani alle 9 e 15 | 01-07 09:15
dopodomani alle ore 18 | 01-08 18:00
stasera alle 8 e mezza | 01-06 20:30
domattina alle sette meno un quarto | 01-07 06:45
venerdì prossimo alle 5 del pomeriggio | 01-08 17:00
il 3 marzo a mezzogiorno | 03-03 12:00
venerdì 15 alle 10 | 01-15 10:00
sabato alle 10 | 01-09 10:00
domani alle 9 ora di Tokyo | 01-07 01:00
domani alle 9 ora italiana | 01-07 09:00
all'una | 01-06 13:00
every 2 hours | every 2 hours from 01-06 12:00
every 2 hours starting at 11 | every 2 hours from 01-06 11:00
every day | every day at 10:00 from 01-07 10:00
every day at 8 and 20 | 0 8,20 * * * from 01-06 20:00
every day at 9am and 5pm | 0 9,17 * * * from 01-06 17:00
every day at 8 starting monday | 0 8 * * * from 01-11 08:00
every weekday at 8 | 0 8 * * 1,2,3,4,5 from 01-07 08:00
mon-fri at 8 | 0 8 * * 1,2,3,4,5 from 01-07 08:00
every monday and thursday at 7 | 0 7 * * 1,4 from 01-07 07:00
on sundays at 6pm | 0 18 * * 0 from 01-10 18:00
every friday at midnight | 0 0 * * 6 from 01-09 00:00
every evening | 0 19 * * * from 01-06 19:00
every other friday at 4 | every 2 weeks on Friday at 16:00 from 01-08 16:00
every 3 days at 8 | every 3 days at 08:00 from 01-07 08:00
on the 1st of every month | 0 9 1 * * from 02-01 09:00
every month on the 15th at noon | 0 12 15 * * from 01-15 12:00
on the last day of every month | 0 9 L * * from 01-31 09:00
the first monday of every month | 0 9 * * 1#1 from 02-01 09:00
every year on 5 march | 0 9 5 3 * from 03-05 09:00
every first monday at 9 | 0 9 * * 1#1 from 02-01 09:00
ogni mese il 5 | 0 9 5 * * from 02-05 09:00
ogni 2 ore | every 2 hours from 01-06 12:00
tutti i giorni alle 8 | 0 8 * * * from 01-07 08:00
ogni giorno feriale alle 8 | 0 8 * * 1,2,3,4,5 from 01-07 08:00
dal lunedì al venerdì alle 8 | 0 8 * * 1,2,3,4,5 from 01-07 08:00
ogni lunedì e giovedì alle 7 | 0 7 * * 1,4 from 01-07 07:00
il primo di ogni mese | 0 9 1 * * from 02-01 09:00
"""

TEXTS = """
me to call Bob tomorrow 9am | 01-07 09:00 | call Bob
me in 10m to stretch | 01-06 10:10 | stretch
ricordami di chiamare Anna domani alle 9 | 01-07 09:00 | chiamare Anna
tomorrow call Bob at 3pm | 01-07 15:00 | call Bob
call Bob tomorrow at 9 about the rent | 01-07 09:00 | call Bob about the rent
in 10m buy 2 apples | 01-06 10:10 | buy 2 apples
call room 9 tomorrow | 01-07 09:00 | call room 9
call room 9 in 5 min | 01-06 10:05 | call room 9
tomorrow at 9 2 pills | 01-07 09:00 | 2 pills
tomorrow at 9 a call with Bob | 01-07 09:00 | a call with Bob
tomorrow at 9 daily standup | 01-07 09:00 | daily standup
tomorrow at 8 30 min walk | 01-07 08:00 | 30 min walk
walk 30 minutes tomorrow at 8 | 01-07 08:00 | walk 30 minutes
say good morning at 11 | 01-06 11:00 | say good morning
in 10m add 3/4 cup of flour | 01-06 10:10 | add 3/4 cup of flour
in 10m look at 2 files | 01-06 10:10 | look at 2 files
in 10m book a table for friday | 01-06 10:10 | book a table for friday
at 5pm read monday's notes | 01-06 17:00 | read monday's notes
at 5pm christmas shopping | 01-06 17:00 | christmas shopping
at 7pm dinner time | 01-06 19:00 | dinner time
at 4 enjoy the sun | 01-06 16:00 | enjoy the sun
in 10m: see https://example.com/5pm | 01-06 10:10 | see https://example.com/5pm
in 10m .env cleanup | 01-06 10:10 | .env cleanup
in 10m "the call is tomorrow at 9" | 01-06 10:10 | the call is tomorrow at 9
in 10m watch "Friday" again | 01-06 10:10 | watch "Friday" again
in 10m first | 01-06 10:10 | first
tomorrow at 9 may need a coat | 01-07 09:00 | may need a coat
8 tomorrow morning call Bob | 01-07 08:00 | call Bob
a week today call Bob | 01-13 09:00 | call Bob
tomorrow at 8 this time bring the keys | 01-07 08:00 | this time bring the keys
book a room for a week tomorrow | 01-07 09:00 | book a room for a week
tomorrow call 0800 123 456 | 01-07 09:00 | call 0800 123 456
read the weekly on monday at 9 | 01-11 09:00 | read the weekly
evening walk at 8 | 01-06 20:00 | evening walk
christmas shopping at 5pm | 01-06 17:00 | christmas shopping
il 15 paga l'affitto | 01-15 09:00 | paga l'affitto
domani pranzo con Luca | 01-07 09:00 | pranzo con Luca
tomorrow a dinner with Bob | 01-07 09:00 | a dinner with Bob
tomorrow at 9 end of day report | 01-07 09:00 | end of day report
hey, could you remind me about the rent tomorrow? thanks | 01-07 09:00 | the rent
remnd me at 5pm to tell Bob thanks | 01-06 17:00 | tell Bob thanks
tomorrow pay the tax | 01-07 09:00 | pay the tax
in 10m "please call, thanks" | 01-06 10:10 | please call, thanks
at 5pm text Bob can you remind me of it | 01-06 17:00 | text Bob can you remind me of it
at 5pm me time | 01-06 17:00 | me time
at 5pm ask Bob to remind me of it | 01-06 17:00 | ask Bob to remind me of it
devo chiamare Di Maio alle 17, ricordamelo per favore | 01-06 17:00 | chiamare Di Maio
meeting at 3pm, remind me 15 min before | 01-06 14:45 | meeting at 3pm
me on jan 28 to file the return due 31 January | 01-28 09:00 | file the return due 31 January
pick up Sam at 3 from school | 01-06 15:00 | pick up Sam from school
call Bob tomorrow, it is urgent | 01-07 09:00 | call Bob, it is urgent
drop by tomorrow | 01-07 09:00 | drop by
turn the heating on every monday | 0 9 * * 1 from 01-11 09:00 | turn the heating on
take vitamin D at 5pm | 01-06 17:00 | take vitamin D
plan the week at 5pm | 01-06 17:00 | plan the week
renew the domain tomorrow | 01-07 09:00 | renew the domain
meet Martina tomorrow at the station | 01-07 09:00 | meet Martina at the station
tomorrow 5k run | 01-07 09:00 | 5k run
domani alle 9 comprare due mele | 01-07 09:00 | comprare due mele
"""

# What follows "me" and a time, in either order, then the text that is kept.
NOT_FORGETTING = """
not to forget my umbrella | my umbrella
not to forget to call Bob | call Bob
not to forget about the rent | the rent
to not forget that the oven is on | the oven is on
that I mustn't forget the keys | the keys
so I don't forget to pay | pay
don't let me forget my keys | my keys
don’t forget the milk | the milk
to remember to call Bob | call Bob
that I need to remember to call Bob | call Bob
di non dimenticare l'ombrello | l'ombrello
di non dimenticarmi di chiamare Bob | chiamare Bob
di non scordare le chiavi | le chiavi
di non scordarmi che Bob è via | Bob è via
che non devo dimenticare le chiavi | le chiavi
di ricordarmi di chiamare Bob | chiamare Bob
di non dimenticare Di Maio | Di Maio
not to call Bob | not to call Bob
to remember not to call Bob | not to call Bob
not to forget not to call Bob | not to call Bob
di non chiamare Bob | non chiamare Bob
di non dimenticare di non fumare | non fumare
to forget about Bob | forget about Bob
to remember Grandpa | remember Grandpa
to tell Bob not to forget his keys | tell Bob not to forget his keys
not to forget it | not to forget it
not to forget or Ann will be cross | not to forget or Ann will be cross
about Don't Forget the Lyrics | Don't Forget the Lyrics
"not to forget my umbrella" | not to forget my umbrella
"""

REFUSED = """
call Bob | no time
look at 2 files | no time
yesterday at 9 call | in the past; it is now Wed 6 Jan 2027, 10:00 (Europe/Rome)
today at 8am call | in the past
jan 6 at 8am call | in the past
5 minutes ago call | in the past
at 25:00 call | not a time of day
feb 30 call | does not exist
march 28 at 2:30am call | clocks go forward
2nd dose at 5pm | cannot read
jan 8 '28 call | cannot read
call two weeks tomorrow | cannot read
8 on friday call | cannot read
call 0800 tomorrow | '0800' would change
tomorrow at dawn call | At what time
call friday same time | At what time
black friday buy a tv | give its date
at 11am on mother's day call | Which date
in two hours fifteen call | cannot read
1000 hours service | cannot read
call in a hundred and twenty minutes | cannot read
call in 1,000 minutes | cannot read
in 2 mondays at 9 call | cannot read
in 1,000 minutes call | no time
end of the sunday call | part of the text
sell at 150 | no time
friday or saturday call | 'saturday' would change
at 3pm call Bob and at 4pm | two times
every market day at 8 call | would change
at 3pm their time call | name one like
every 0 minutes call | interval
tomorrow at 9 IST call | name one like
at 5pm ct scan | Is 'ct' a zone
3 times a day at 9am pills | Name the times
tomorrow at 9 Europe/Rom call | did you mean Europe/Rome
in 999999999 years call | too far
in 200 years call | 100 years
"""


def test_a_time_reads_the_same_before_the_text_after_it_and_alone():
    wrong = [
        (phrase, outcome(phrase))
        for time, expected in rows(TIMES)
        for phrase in (f"{time} call Bob", f"call Bob {time}")
        if outcome(phrase) != (expected, "call Bob")
    ]
    assert wrong == []
    for time, _ in rows(TIMES):
        assert read_schedule(time, NOW, ROME) == read_sentence(f"{time} call Bob", NOW, ROME)[0]


def test_the_text_keeps_its_own_numbers_and_time_words():
    assert [
        (row[0], outcome(row[0])) for row in rows(TEXTS) if outcome(row[0]) != (*row[1:],)
    ] == []


@pytest.mark.parametrize("form", ["me {} tomorrow at 8", "me tomorrow at 8 {}"])
def test_not_to_forget_only_asks_while_a_real_negative_stays(form):
    read = [[words, outcome(form.format(words))] for words, _ in rows(NOT_FORGETTING)]
    assert read == [[words, ("01-07 08:00", text)] for words, text in rows(NOT_FORGETTING)]


def test_not_to_forget_may_stand_apart_from_its_text_or_have_none():
    assert outcome("me not to forget tomorrow at 8 to call Bob") == ("01-07 08:00", "call Bob")
    assert outcome("in 5m not to forget:\n- milk\n- eggs") == ("01-06 10:05", "- milk\n- eggs")
    assert outcome("me not to forget tomorrow at 8") == ("01-07 08:00", "")


def test_doubt_is_refused_with_its_cause():
    assert [(p, outcome(p)) for p, cause in rows(REFUSED) if cause not in outcome(p)[0]] == []


def test_a_length_may_follow_a_citys_time():
    read = read_sentence("every day at 8am London time for 5 days pills", NOW, ROME)
    assert (read.schedule.zone, read.schedule.doses_after(NOW)) == ("Europe/London", 5)


@pytest.mark.parametrize("day", ["dopodomani", "day after tomorrow"])
def test_a_number_that_ends_the_text_does_not_count_days_after_tomorrow(day):
    read = read_sentence(f"Analisi 12 {day}", NOW, ROME)
    assert (read.text, read.schedule) == ("Analisi 12", read_schedule("in 2 days at 9", NOW, ROME))


@pytest.mark.parametrize("when", ["first thing tomorrow morning", "weekly on Fridays at 15:30"])
def test_the_first_words_of_a_closing_time_leave_the_text(when):
    assert read_sentence(f"count the stock {when}", NOW, ROME).text == "count the stock"


def test_lines_and_long_texts_are_kept_as_typed():
    agenda = "Agenda:\r\n  - 10:00  *standup*\r\n  - review on friday"
    assert outcome(f"tomorrow at 9\n{agenda}") == ("01-07 09:00", agenda)
    assert outcome("in 5m\n- milk\n- eggs") == ("01-06 10:05", "- milk\n- eggs")
    assert outcome("in 5m\nHi Bob,\nthanks")[1] == "Hi Bob,\nthanks"
    essay = "word " * 200_000 + "stop"
    assert outcome(f"{essay} in 5m") == outcome(f"in 5m {essay}") == ("01-06 10:05", essay)


def test_a_bare_hour_follows_the_time_of_day():
    hour = 3600
    assert outcome("at 8 call", NOW + 9 * hour)[0] == "01-06 20:00"
    assert outcome("at 8 call", NOW + 12 * hour)[0] == "01-07 08:00"
    assert "Which do you mean" in outcome("at 3 call", NOW + 6 * hour)[0]
    assert "Which do you mean" in outcome("at 4 call", NOW + 15 * hour)[0]
    assert outcome("tonight at 2 call", NOW + 15 * hour)[0] == "01-07 02:00"


def test_days_keep_the_wall_clock_and_hours_do_not():
    eve = read_moment("2027-03-27T09:00", NOW, ROME)
    assert outcome("in 1 day call", eve)[0] == "03-28 09:00"
    assert outcome("in 23 hours call", eve)[0] == "03-28 09:00"
    assert outcome("in 24 hours call", eve)[0] == "03-28 10:00"


def test_without_a_zone_only_clock_times_need_one():
    for phrase in ("in 10m", "2 days", "every 2h", "2027-02-01T08:00Z", "9am UTC", "*/5 * * * *"):
        assert read_schedule(phrase, NOW, None).next_after(NOW) > NOW
    for phrase in ("tomorrow", "at 17:00", "every day at 8", "2027-02-01T08:00", "@daily"):
        with pytest.raises(ZoneNeeded):
            read_schedule(phrase, NOW, None)


def test_a_schedule_is_read_whole_or_refused():
    assert read_schedule(" 0 9 1 jan MON ", NOW, ROME).line == "0 9 1 jan MON"
    assert read_schedule("every day at 9 Asia/Tokyo", NOW, ROME).zone == "Asia/Tokyo"
    assert iso(read_moment("2020-01-01", NOW, ROME), ROME) == "2020-01-01T00:00:00+01:00"
    for phrase, cause in {
        "tomorrow at 9 or later": "'or later'",
        "61 * * * *": "bad minute",
        "2020-01-01T00:00": "it is now Wed 6 Jan 2027, 10:00",
        "": "not a time",
    }.items():
        with pytest.raises(Refusal, match=cause):
            read_schedule(phrase, NOW, ROME)


def test_any_jumble_of_time_words_gives_a_future_time_or_a_refusal():
    rng = random.Random(4)
    pieces = [time for time, _ in rows(TIMES)]
    vocabulary = [
        *TERMS,
        *" ".join(pieces).split() * 2,
        *pieces * 3,
        *["0", "99", "0/0", "²", "İ", ",", '"', "\n"],
    ]
    read = 0
    for _ in range(4000):
        phrase = " ".join(rng.choices(vocabulary, k=rng.randint(1, 4))) + " call"
        try:
            schedule, text, *_ = read_sentence(phrase, NOW, ROME)
        except Refusal:
            continue
        read += 1
        assert schedule.next_after(NOW) > NOW and text.endswith("call"), phrase
    assert read > 500
