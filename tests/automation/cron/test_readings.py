"""Ends, windows, choices and foreign phrases. The phrases are model-written and model-labelled."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from automation.refusal import Refusal
from automation.times import DAY, local, parse_zone
from automation.when.answers import Ambiguous, Reading, Unread
from automation.when.moving import destination
from automation.when.reading import read_end, read_schedule, read_sentence
from automation.when.schedule import Schedule
from channels.words import Phrase
from tests.automation.cron.test_when import NOW, ROME, rows
from tests.benchmarks import phrases


def said(phrase, language="en", clock="10:00"):
    now = datetime.fromisoformat(f"2027-01-06T{clock}").replace(tzinfo=ZoneInfo(ROME)).timestamp()
    try:
        labels = [read_sentence(phrase, now, ROME, language).schedule.describe(zone=False)]
    except Ambiguous as choice:
        labels = choice.labels
    except Unread:
        return "model"
    assert all(isinstance(label, Phrase) for label in labels)
    return " / ".join(labels).replace(" 2027", "")


SET = """
every hour from 9 to 5 on weekdays stretch | every hour from 09:00 to 17:00, every weekday
every hour drink water from 9am to 5pm | every hour from 09:00 to 17:00
stretch every 45 min between 9 and 17 | every 45 minutes from 09:00 to 16:30
ogni 2 ore dalle 22 alle 6 poppata | every 2 hours from 22:00 to 06:00
every 30 min tomorrow from 9 to 11 check | every 30 minutes from 09:00 to 11:00, Thu 7 Jan
every 30 min until 5pm check | every 30 minutes, until Wed 6 Jan, 17:00
every 2 hours on weekdays water | every 2 hours, except on Saturday and Sunday
at 8, 14 and 20 pills for 2 days | every day at 08:00, 14:00 and 20:00, until Fri 8 Jan, 08:00
every day at 8 run for 30 min | every day at 08:00
every day until friday at 8 pills | every day at 08:00, until Fri 8 Jan
every 10 min 3 times stir | every 10 minutes, 3 times, until Wed 6 Jan, 10:30
tutti i giorni alle 7 tranne il weekend sveglia | every day at 07:00, except on Saturday and Sunday
every weekday at 8 except friday and 25 dec go | every weekday at 08:00, except on Friday and 25 Dec
daily at 8 except 10 to 17 feb go | every day at 08:00, except on 10 Feb to 17 Feb
daily at 8 except feb 28 - mar 3 go | every day at 08:00, except on 28 Feb to 3 Mar
daily at 8 except 17 feb to 10 feb go | model
ogni sera alle 9 studiare finché non piove | model
every day at 8 except in august go | every day at 08:00, except on 1 Aug to 31 Aug
ogni giorno alle 9 dal 10 al 20 marzo gocce | every day at 09:00, from Wed 10 Mar, until Sat 20 Mar
ogni sera dal 4 all'8 marzo gatto | every day at 19:00, from Thu 4 Mar, until Mon 8 Mar
ogni sera dall'1 all'11 marzo gatto | every day at 19:00, from Mon 1 Mar, until Thu 11 Mar
ogni sera dall'8 al 12 gatto | every day at 19:00, from Fri 8 Jan, until Tue 12 Jan
ogni sera dal 28 al 3 gatto | every day at 19:00, from Thu 28 Jan, until Wed 3 Feb
ogni giorno alle 9 fino all'8 marzo gatto | every day at 09:00, until Mon 8 Mar
ogni ora dall'una alle 5 acqua | every hour from 13:00 to 17:00
ogni giorno alle 9 dall'1 gatto | model
alle 9 tema sull'8 marzo | model
domani alle 9 tema sull'8 marzo | Thu 7 Jan, 09:00
wed 10a send it | model
Venerdì 15, ore 11: notaio | Fri 15 Jan, 11:00
pay the rent every month on 5th | the 5th of every month at 09:00
una volta al mese, il 25, fatture | the 25th of every month at 09:00
progress pics 1st of every month 7am | model
shirts on St. Patrick's Day at 7am | model
at 3, no wait 3:30, call the printer | model
venerdì alle undici anzi alle dodici lezione | model
in 1hr 5 to check the render | model
venerdì 22 portare i moduli alle 10 | model
riordinare lunedì h.10 | Mon 11 Jan, 10:00
da giugno a settembre ogni giovedì alle 12 granite | model
every day at 8 for 21 days then 7 days off pill | model
taxes due sept 15 | Wed 15 Sep, 09:00
taxes due 5pm | Wed 6 Jan, 17:00
pay the bill due june 3 at 10 | Thu 3 Jun, 10:00
tasse due marzo | Tue 2 Mar, 09:00
call Otto march 14 | Sun 14 Mar, 09:00 / Mon 8 Mar, 14:00
pay fortnightly on fridays at 9 | every Friday at 09:00 / every 2 weeks on Friday at 09:00
fridays at 9 pay fortnightly | every Friday at 09:00 / every 2 weeks on Friday at 09:00
mondays 10am-4pm hourly look | every Monday at 10:00 / every hour from 10:00 to 16:00, every Monday
mondays at 10 check the hourly rates | every Monday at 10:00
every day at 8:15 and 20:30 pills | every day at 08:15 and 20:30
mon wed fri 7am gym | every Monday, Wednesday and Friday at 07:00
a giorni alterni alle 8 pillola | every 2 days at 08:00
un giorno sì e uno no alle 8 pillola | every 2 days at 08:00
every 2 weeks on mon and thu at 7 bins | every 2 weeks on Monday and Thursday at 07:00
every morning and evening pills | every day at 09:00 and 19:00
ogni fine mese fatture | the last day of every month at 09:00
tomorrow 2-3pm plumber | Thu 7 Jan, 14:00
tomorrow at 8 meeting from 9 to 10 | Thu 7 Jan, 08:00
in 10m book a hotel for 3 days | Wed 6 Jan, 10:10
pay the rent by friday | Fri 8 Jan, 09:00
chiamare Bob la sera alle 8 | it | 06:00 | Wed 6 Jan, 20:00
il 5/2 dentista | Fri 5 Feb, 09:00
5/2 dentista | it | Fri 5 Feb, 09:00
17h30 dentista | it | Wed 6 Jan, 17:30
18:00 Marco | Wed 6 Jan, 18:00
in 10 min Pizza holen | de | Wed 6 Jan, 10:10
5/2 dentist | Fri 5 Feb, 09:00 / Sun 2 May, 09:00
hourly until 5/2 go | every hour, until Fri 5 Feb / every hour, until Sun 2 May
friday 2/5 dentist | Fri 5 Feb, 09:00
15.12 call | Wed 6 Jan, 15:12 / Wed 15 Dec, 09:00
tomorrow 8 call | Thu 7 Jan, 08:00 / Thu 7 Jan, 09:00
monday 18 call | Mon 11 Jan, 18:00 / Mon 18 Jan, 09:00
domani per le 11 chiamare | Thu 7 Jan, 11:00
15 min before 3pm call | Wed 6 Jan, 14:45
10 minuti prima delle 15 chiamare | Wed 6 Jan, 14:50
in 2 hours and again at 6pm call | model
tra una decina di minuti sugo | Wed 6 Jan, 10:10
domani sul presto chiamare | Thu 7 Jan, 07:00 / Thu 7 Jan, 08:00
6pm start dinner | Wed 6 Jan, 18:00
entro il 16 pagare | Sat 16 Jan, 09:00
a inizio febbraio prenotare | Mon 1 Feb, 09:00
17h30 call | Wed 6 Jan, 17:30 / Thu 7 Jan, 03:30
tomorrow at 5 call | Thu 7 Jan, 17:00 / Thu 7 Jan, 05:00
tomorrow at 9 call | en | 00:30 | Wed 6 Jan, 09:00 / Thu 7 Jan, 09:00
next friday call | Fri 15 Jan, 09:00 / Fri 8 Jan, 09:00
friday jan 9 call | Sat 9 Jan, 09:00 / Fri 8 Jan, 09:00
dinner tomorrow at 8 | Thu 7 Jan, 20:00 / Thu 7 Jan, 08:00
today call | Wed 6 Jan, 12:00 / Wed 6 Jan, 15:00 / Wed 6 Jan, 18:00
il sabato alle 10 mercato | Sat 9 Jan, 10:00 / every Saturday at 10:00
ogni giorno alle 8 e 20 pillola | every day at 08:20 / every day at 08:00 and 20:00
at 9pm wait until friday | every day at 21:00, until Fri 8 Jan / Wed 6 Jan, 21:00
in a few days call | Fri 8 Jan, 10:00 / Sat 9 Jan, 10:00 / Sun 10 Jan, 10:00
call in 15 | Wed 6 Jan, 10:15 / Thu 7 Jan, 01:00
tomorrow before 10am call | Thu 7 Jan, 09:45 / Thu 7 Jan, 10:00
pay before friday | Thu 7 Jan, 09:00 / Fri 8 Jan, 09:00
da domani a venerdì alle 8 sale | every day at 08:00, from Thu 7 Jan, until Fri 8 Jan
tomorow mornig call | Thu 7 Jan, 09:00 (1) / Thu 7 Jan, 09:00 (2)
ogni lun-mer-ven alle 7 corsa | every Monday, Wednesday and Friday at 07:00
le sere alle 21 gocce | every day at 21:00
di lunedì alle 9 corsa | Mon 11 Jan, 09:00 / every Monday at 09:00
every hour 9 to 5 stretch | every hour from 09:00 to 17:00
every day at 8 except christmas go | every day at 08:00, except on 25 Dec
every day at 8 except holidays pills | model
every monday at 8 and friday at 9 gym | model
ogni giorno alle 8 pillola domenica esclusa | every day at 08:00, except on Sunday
"""

# The phrase, then the first run and the text of each reading that is offered.
OFFERED = """
at 5pm call Bob saturday | Sat 17:00 call Bob | Wed 17:00 call Bob saturday
in 10m call Bob tomorrow | Wed 10:10 call Bob tomorrow | Thu 09:00 in 10m call Bob
at 3pm call tomorrow about rent | Thu 15:00 call about rent | Wed 15:00 call tomorrow about rent
tomorrow move the call at 4 | Thu 16:00 move the call | Thu 09:00 move the call at 4
tomorrow catch the 7:45 | Thu 09:00 catch the 7:45 | Thu 07:45 catch the 7:45
pay 9.50 tomorrow | Thu 09:00 pay 9.50 | Thu 09:50 pay
at 5pm sun cream | Wed 17:00 sun cream | Sun 17:00 cream
at 5pm firday call | Fri 17:00 call | Wed 17:00 firday call
in 2 hours 15 pushups | Wed 12:15 pushups | Wed 12:00 15 pushups
tomorrow at 9 30 call | Thu 09:30 call
16:00 sprint retro | Wed 16:00 sprint retro
vet friday, remind me at 2pm | Fri 14:00 vet friday | Wed 14:00 vet friday
it leaks, remind me at 5 to call | Wed 17:00 call | Wed 17:00 it leaks, call
"""

# A phrase with slips, then the same spelled out.
SLIPS = """
ogn giorno alle 8 | ogni giorno alle 8
tutti giorni alle 13 | tutti i giorni alle 13
ognilunedì alle 9 | ogni lunedì alle 9
dmn pomer | domani pomeriggio
trà 2 sett | tra 2 settimane
domani a mezza notte | domani a mezzanotte
sempre di lunedì alle 9 | ogni lunedì alle 9
dly at 8am | daily at 8am
every othr wek on friday | every other week on friday
at 5pm Frday | at 5pm friday
otmorrow evng | tomorrow evening
nextfriday at 5pm | next friday at 5pm
every day at 8 exept sunday | every day at 8 except sunday
in 1 hr n 30 min | in 1 hr and 30 min
"""

FOREIGN = """
appeler maman à 20h
20h piscine
am 15.03. um 18:00 Elternabend
Tabletten nehmen täglich 20:00
her gün 08:00 ilaç
18:30 am Samstag Kino
Oma anrufen Fr 17:30
alle 2 Stunden trinken
reunião dia 20 às 14:00
boire de l'eau toutes les 2h
mañana at 11am llamar
meeting morgen 11:00
holnapután 8:00 fogorvos
ngày mai 8:00 họp
明天 8:00 开会
"""


def test_a_phrase_is_set_or_offers_its_readings_or_goes_to_the_model():
    assert [(row, said(*row[:-1])) for row in rows(SET) if said(*row[:-1]) != row[-1]] == []


def test_a_doubtful_reading_is_offered_with_its_text_and_never_set():
    for phrase, *expected in rows(OFFERED):
        with pytest.raises(Ambiguous) as asked:
            read_sentence(phrase, NOW, ROME)
        readings = asked.value.readings
        assert [f"{local(r.schedule.start, ROME):%a %R} {r.text}" for r in readings] == expected
        assert len(set(asked.value.labels)) == len(readings)


def test_the_refusal_asks_which_only_when_there_are_several_readings():
    with pytest.raises(Ambiguous) as one:
        read_sentence("tomorrow at 9 30 call", NOW, ROME)
    assert str(one.value) == "Do you mean this? Thu 7 Jan 2027, 09:30"
    with pytest.raises(Ambiguous) as two:
        read_schedule("tomorrow at 5", NOW, ROME)
    assert str(two.value) == "Which do you mean? Thu 7 Jan 2027, 17:00; Thu 7 Jan 2027, 05:00"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("to friday at 9", "Fri 8 Jan 2027, 09:00"),
        ("To tomorrow", "Thu 7 Jan 2027, 09:00"),
        ("to 5pm", "Wed 6 Jan 2027, 17:00"),
        ("to 18", "Wed 6 Jan 2027, 18:00"),
        ("to the 15th", "Fri 15 Jan 2027, 09:00"),
        ("to every day at 9", "every day at 09:00"),
        ("a sabato alle 9", "Sat 9 Jan 2027, 09:00"),
        ("al 15 gennaio", "Fri 15 Jan 2027, 09:00"),
        ("a mezzogiorno", "Wed 6 Jan 2027, 12:00"),
        ("a week from monday", "Mon 18 Jan 2027, 09:00"),
    ],
)
def test_a_reminder_is_moved_to_a_time(typed, meant):
    assert read_schedule(destination(typed), NOW, ROME, "en").describe(zone=False) == meant


def test_a_slip_in_the_time_is_offered_put_right_and_never_set():
    for typed, spelled in rows(SLIPS):
        for form in ("{} call Bob", "call Bob {}"):
            with pytest.raises(Ambiguous) as asked:
                read_sentence(form.format(typed), NOW, ROME)
            assert Reading(read_schedule(spelled, NOW, ROME), "call Bob") in asked.value.readings


def test_a_time_word_that_is_left_beside_the_time_needs_confirming():
    beside = "semi monthly on the 1st pay | 8am schooldays bus | tomorrow at sevn call"
    torn = "every ther friday bins | tra un'ora e vneti forno | tomorrow at 9 Toko time call"
    for phrase in f"{beside} | {torn}".split(" | "):
        with pytest.raises(Ambiguous):
            read_sentence(phrase, NOW, ROME)


def test_every_labelled_reminder_is_set_at_once_or_after_one_tap():
    cases = json.loads(Path(phrases.__file__).with_name("reminders.json").read_text("utf-8"))
    judged = (case[2:] for labelled in cases for case in phrases.reminder_cases(labelled))
    verdicts = {case[0][0]: phrases.judge(*case)[0] for case in judged}
    assert {say: one for say, one in verdicts.items() if one not in ("at once", "one tap")} == {}
    assert list(verdicts.values()).count("at once") > 0.9 * len(verdicts)


@pytest.mark.parametrize("language", ["en", "it", "de"])
def test_a_foreign_phrase_goes_to_the_model_whatever_the_persons_language(language):
    assert [phrase for (phrase,) in rows(FOREIGN) if said(phrase, language) != "model"] == []


def test_a_course_of_pills_has_all_its_doses_across_a_clock_change_and_then_ends():
    now = NOW + 78 * DAY
    read = read_sentence("ogni giorno alle 8, 14 e 20 per 7 giorni antibiotico", now, ROME, "it")
    stored = Schedule.load(read.schedule.dump())
    runs = list(stored.occurrences(now))
    assert [local(at, ROME).hour for at in runs] == [14, 20, 8] * 7
    assert stored.overdue(runs[0], now + 400 * DAY) == (runs[-1], 20, True)


@pytest.mark.parametrize(
    ("phrase", "runs"),
    [
        ("every other day at 8 and 20 4 times", "Wed20 Fri08 Fri20 Sun08"),
        ("every 2 weeks on mon and thu at 7 3 times", "Thu07 Mon07 Thu07"),
        ("every 4 hours from 10pm to 2am on fridays 3 times", "Fri22 Sat02 Fri22"),
        ("every day at 8 except friday and 10 january until monday", "Thu08 Sat08 Mon08"),
        ("every 12 hours except thursday for 2 days", "Wed22 Fri10"),
    ],
)
def test_a_bounded_repeat_runs_exactly_when_it_says(phrase, runs):
    schedule = Schedule.load(read_schedule(phrase, NOW, ROME).dump())
    assert [f"{local(at, ROME):%a%H}" for at in schedule.occurrences(NOW)] == runs.split()


def test_a_repeat_that_would_never_run_is_refused():
    for phrase, cause in {
        "every monday except mondays": "no day to run on",
        "every monday at 9 until tomorrow": "before its first time",
        "hourly 0 times": "from 1 to 1000",
    }.items():
        with pytest.raises(Refusal, match=cause):
            read_schedule(phrase, NOW, ROME)


def test_until_done_insists_unless_it_is_in_the_middle_of_the_text():
    for phrase, expected in {
        "at 8pm take the pills until done": ("take the pills", True),
        "ogni sera alle 9 pastiglia finché non la prendo": ("pastiglia", True),
        "every day at 8 until done take the pills": ("take the pills", True),
        "alle 20 pillola finché non lo faccio": ("pillola", True),
        "in 10m cook until done then drain": ("cook until done then drain", False),
        'in 10m "cook until done"': ("cook until done", False),
        "mi ricordi di chiamare la nonna alle 17?": ("chiamare la nonna", False),
        "in 1h": ("", False),
    }.items():
        assert read_sentence(phrase, NOW, ROME)[1:3] == expected


def test_a_program_gets_the_manuals_meaning_and_an_end_includes_its_day():
    assert local(read_schedule("next friday", NOW, ROME).start, ROME).day == 15
    assert read_schedule("20h", NOW, ROME).start == NOW + 20 * 3600
    assert f"{local(read_end('friday', NOW, ROME), ROME):%d %H:%M}" == "08 23:59"
    july = [("1 july 9am", parse_zone("EST")), ("1 july 9am EST", ROME)]
    assert len({read_schedule(phrase, NOW, zone).start for phrase, zone in july}) == 1


CRONTABS = """
0 8,20 3-12 1 * | every day from the 3rd to the 12th of January at 08:00 and 20:00
*/15 9-17 * * 1-5 | every 15 minutes from 09:00 to 17:45, every weekday
*/5 * * * * | every 5 minutes
*/10 * * * * * | every 10 seconds
30 * * * * | every hour at 30 past
0 9 1,15,L * * | the 1st, the 15th and the last day of every month at 09:00
0 9 13 * 5 | the 13th of every month and every Friday at 09:00
0 9 * 6,7 1#2 | every year on the second Monday of June and July at 09:00
0 9 * 8 * | every day in August at 09:00
0 9 */2 * 1 | on the crontab schedule 0 9 */2 * 1
"""


def test_a_crontab_line_reads_as_a_person_would_say_it():
    for line, words in rows(CRONTABS):
        assert Schedule.cron(line, ROME).describe(zone=False) == words
