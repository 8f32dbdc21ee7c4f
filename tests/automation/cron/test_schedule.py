import json
import random
from datetime import datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest
from apscheduler.triggers.base import BaseTrigger

from automation.refusal import Refusal
from automation.times import DAY, HOUR, iso, local
from automation.when.schedule import MOST_COUNTED, Schedule, ZoneNeeded
from tests.world import SHARED

ROME = "Europe/Rome"


def moment(text, zone=ROME):
    at = datetime.fromisoformat(text)
    return (at if at.tzinfo else at.replace(tzinfo=ZoneInfo(zone))).timestamp()


def until(schedule, after, end):
    return list(takewhile(lambda at: at <= end, schedule.occurrences(after)))


def test_crontab_lines_agree_with_the_public_cases():
    path = SHARED / "data" / "cron-cases.json"
    if not path.exists():
        pytest.skip("the shared test data is absent")
    for case in json.loads(path.read_text()):
        zone = case["tz"] or "UTC"
        found = Schedule.cron(case["expr"], zone).occurrences(moment(case["start"], zone))
        expected = [moment(text, zone) for text in case["next"]]
        assert list(islice(found, len(expected))) == expected, case["name"]


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 9 * * 0", [3, 10, 17]),
        ("0 9 * * 7", [3, 10, 17]),
        ("0 9 * jan Mon-TUE", [4, 5, 11]),
        ("0 9 13 * fri", [8, 13, 15]),
        (" @Weekly\n", [3, 10, 17]),
    ],
)
def test_crontab_fields_have_their_standard_meaning(line, days):
    found = islice(Schedule.cron(line, ROME).occurrences(moment("2027-01-02")), 3)
    assert [local(at, ROME).day for at in found] == days


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
def test_a_daily_job_runs_once_on_every_day_of_the_year(zone):
    start, end = moment("2027-01-01", zone), moment("2028-01-01", zone)
    for hour, minute in ((1, 45), (2, 30 if zone == "Europe/Berlin" else 15)):
        for schedule in (
            Schedule.cron(f"{minute} {hour} * * *", zone),
            Schedule.cron(f"20 {minute} {hour} * * *", zone),
            Schedule.every(DAY, start + hour * HOUR + minute * 60, zone),
        ):
            runs = [local(at, zone) for at in until(schedule, start, end)]
            assert len(runs) == len({at.date() for at in runs}) == 365
            assert sum((at.hour, at.minute) != (hour, minute) for at in runs) <= 1


def test_the_next_time_is_the_same_from_any_moment_around_a_clock_change():
    rng = random.Random(1)
    for day in ("2027-03-28", "2027-10-31"):
        start = moment(day)
        for schedule in (
            *(Schedule.cron(line, ROME) for line in ("@hourly", "30 2 * * *", "5 30 2 * * *")),
            Schedule.every(HOUR, start - 400 * DAY, ROME),
            Schedule.every(DAY, moment("2026-07-01T02:30"), ROME),
        ):
            runs = until(schedule, start, start + 2 * DAY)
            for now in (start + rng.uniform(0, 6 * HOUR) for _ in range(60)):
                assert schedule.next_after(now) == next(at for at in runs if at > now)
        hourly = until(Schedule.cron("@hourly", ROME), start, start + DAY)
        assert hourly == [start + hours * HOUR for hours in range(1, 25)]


def test_downtime_is_counted_up_to_a_limit_and_the_latest_occurrence_is_always_exact():
    due = moment("2027-01-04T09:00")
    assert Schedule.at(due).overdue(due, due + DAY) == (due, 0, True)
    weekdays = Schedule.cron("0 9 * * 1-5", ROME)
    assert weekdays.overdue(due, due + 5) == (due, 0, True)
    assert weekdays.overdue(due, due + 6 * DAY) == (due + 4 * DAY, 4, True)
    year = 365 * DAY
    assert Schedule.every(10, due).overdue(due, due + year + 7) == (due + year, year // 10, True)
    busy = Schedule.cron("*/10 * * * * *", ROME)
    assert busy.overdue(due, due + year + 7.5) == (due + year, MOST_COUNTED, False)
    assert busy.overdue(due, due + MOST_COUNTED * 10 + 3).exact


@pytest.mark.parametrize(
    "line", ["0,59 9,10 * * *", "*/7 * * * *", "5,50 0,1 3 * * *", "0 1,23 * * *", "@daily"]
)
def test_the_shortest_gap_is_found_wherever_it_hides(line):
    schedule = Schedule.cron(line, "UTC")
    runs = islice(schedule.occurrences(0), 30)
    assert schedule.shortest_gap == min(b - a for a, b in pairwise(runs))


def test_schedules_describe_themselves_and_survive_storage():
    first = moment("2027-01-04T09:00")
    for schedule, words in {
        Schedule.at(first, ROME): "Mon 4 Jan 2027, 09:00 (Europe/Rome)",
        Schedule.every(5400, first): "every 90 minutes",
        Schedule.every(14 * DAY, first, ROME): "every 2 weeks on Monday at 09:00 (Europe/Rome)",
        Schedule.cron("0 9 * * 1-5", ROME): "every weekday at 09:00 (Europe/Rome)",
        Schedule.cron("0 9 * * 7,1", ROME): "every Monday and Sunday at 09:00 (Europe/Rome)",
        Schedule.cron("0 9 4 * *", ROME): "the 4th of every month at 09:00 (Europe/Rome)",
    }.items():
        loaded = Schedule.load(json.loads(json.dumps(schedule.dump())))
        assert (loaded, loaded.describe()) == (schedule, words)
        assert isinstance(loaded.triggers[0], BaseTrigger)
        assert iso(loaded.next_after(first - HOUR), ROME) == "2027-01-04T09:00:00+01:00"


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("61 * * * *", "bad minute"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("0 0 */31 2 1#5", "never comes due"),
        ("* * *", "wrong number of fields"),
        ("0 0 * * ²L", "bad day-of-week"),
        ("@reboot", "@daily"),
        ("1," * 200 + "1 * * * *", "at most 200"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(line, problem):
    with pytest.raises(Refusal, match=problem):
        Schedule.cron(line, ROME)


def test_only_a_line_that_names_an_hour_or_a_day_needs_a_zone():
    assert Schedule.cron("*/5 * * * *", None).next_after(0) == 300
    with pytest.raises(ZoneNeeded):
        Schedule.cron("@daily", None)
