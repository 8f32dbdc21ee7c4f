"""From what a phrase says to a recurring schedule."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from automation.refusal import Refusal
from automation.times import DAY, HOUR, MINUTE
from automation.when.answers import Unread
from automation.when.once import clocks_of, days_of, existing, later, moment, shifted, wall
from automation.when.schedule import Schedule
from automation.when.wanted import DAY_KEYS, END_OF_DAY, Clock, Length, Wanted, only, without
from channels.words import tr

WEEK = 7 * DAY


def _unfit() -> Unread:
    return Unread(tr("Those times do not fit one schedule. Set one for each"))


def _listed(numbers: list[int]) -> str:
    ordered = sorted(set(numbers))
    if len(ordered) > 7 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}-{ordered[-1]}"
    return ",".join("L" if number < 0 else str(number) for number in ordered)


def _weekday_field(wanted: Wanted, days_later: int) -> str:
    if "weekdays" not in wanted:
        return "*"
    which = {0: "", -1: "L"}.get(wanted.get("nth", 0), f"#{wanted.get('nth')}")
    return _listed([(day + 1 + days_later) % 7 for day in wanted["weekdays"]]) + which


def _lines(wanted: Wanted, clocks: list[Clock], days: str) -> list[str]:
    """One crontab line for all the hours that share their minutes."""
    minutes: dict[int, list[int]] = {}
    for clock in clocks:
        minutes.setdefault(clock.hour, []).append(clock.minute)
    hours: dict[tuple[str, str], list[int]] = {}
    for hour, past in minutes.items():
        hours.setdefault((_listed(past), _weekday_field(wanted, hour // 24)), []).append(hour % 24)
    return [f"{past} {_listed(at)} {days} {weekdays}" for (past, weekdays), at in hours.items()]


def _monthly_fields(wanted: Wanted, months: int, today: date) -> str:
    if 12 % months or ("weekdays" in wanted) != ("nth" in wanted):
        raise Unread(tr("Repeat every 1, 2, 3, 4, 6 or 12 months, on a day like 'the 1st'"))
    days = list(wanted.get("days", [today.day]))
    if "nth" not in wanted and "month" not in wanted:
        days = [-1 if day == 31 else day for day in days]
        if max(days) > 28:
            missing = tr(
                "Not every month has a day {day}. Say 'the last day of every month'", day=max(days)
            )
            raise Refusal(missing)
    first = days_of(wanted, today)[0] if wanted.keys() & {"days", "nth"} else today
    which = [
        (wanted.get("month", first.month) - 1 + step) % 12 + 1 for step in range(0, 12, months)
    ]
    return f"{'*' if 'nth' in wanted else _listed(days)} {'*' if months == 1 else _listed(which)}"


def _in_window(wanted: Wanted, step: float) -> list[Clock]:
    first, last = wanted["window"]
    if not first.exact and first.hour in (5, 6) and (last.exact or last.hour > first.hour + 6):
        first = first._replace(exact=True)
    (first,) = clocks_of(only(wanted, {"daypart"}) | {"clocks": (first,)})
    start, end = (clock.hour * HOUR + clock.minute * MINUTE for clock in (first, last))
    while end <= start:
        end += DAY if last.exact else 12 * HOUR
    if step % MINUTE or step > end - start:
        raise _unfit()
    times = range(start, min(end + 1, start + DAY), int(step))
    return [Clock(at // HOUR, at // MINUTE % 60) for at in times]


def _period(wanted: Wanted, today: date) -> tuple[date, date]:
    """The first and last day of `tomorrow`, `next week` or `in march`."""
    named = wanted.keys() & DAY_KEYS
    if named == {"weeks_ahead"}:
        monday = today + timedelta(7 * wanted["weeks_ahead"] - today.weekday())
        return monday, monday + timedelta(6)
    if named in ({"months_ahead"}, {"month"}, {"month", "year"}):
        last = days_of(wanted | {"days": (-1,)}, today)[0]
        return last.replace(day=1), last
    if len(wanted.get("days", ())) > 1 or len(wanted.get("weekdays", ())) > 1:
        raise _unfit()
    day = shifted(days_of(wanted, today)[0], wanted.get("shift", Length()))
    return day, day


def end_of(wanted: Wanted, now: datetime) -> float:
    """The last moment of `until friday`, or the moment of `until 5pm`."""
    if wanted.keys() & {"clocks", "daypart"}:
        clock = wanted.get("clocks", (Clock(0),))[0]
        if not clock.exact and clock.hour in (5, 6) and "daypart" not in wanted:
            wanted = wanted | {"daypart": "evening"}
        return moment(wanted, now)
    first, last = _period(wanted, now.date())
    if first != last:
        raise Unread(tr("Until which day? Name one, as in 'until 5 March'"))
    if last == now.date() and wanted.keys() == {"weekdays"}:
        last += timedelta(7)
    return wall(last, END_OF_DAY, now.tzinfo).timestamp()


def _interval(wanted: Wanted, since: float, now: datetime, zone: str | None) -> Schedule:
    """One that is not whole days, and so counts elapsed time."""
    seconds, begins = wanted["every"].seconds, wanted.get("begins", {})
    hour = only(wanted, {"clocks", "daypart"})
    if (hour and "clocks" in begins) or (not begins and (hour or since > now.timestamp())):
        raise Unread(tr("Say when it runs, as in 'every 2 hours from 9 to 17' or 'starting at 9'"))
    first = moment(begins | hour, now) if begins else now.timestamp() + seconds
    return Schedule.every(seconds, first, zone)


def _rounds(
    wanted: Wanted, clocks: list[Clock], day: date, since: datetime, zone: str | None
) -> Schedule:
    """Every few days or weeks, which a crontab line cannot say."""
    seconds = wanted["every"].seconds
    ahead, stride = [0], 1
    if "weekdays" in wanted:
        day, ahead, stride = day - timedelta(day.weekday()), list(wanted["weekdays"]), 7
    runs = sorted(
        {wall(day + timedelta(n), clock, since.tzinfo) for n in ahead for clock in clocks}
    )
    if runs[-1] <= since:
        runs = [at + timedelta(stride) for at in runs]
    runs = sorted(at if at > since else at + timedelta(seconds=seconds) for at in runs)
    offsets = tuple(int((at - runs[0]).total_seconds()) for at in runs[1:])
    return replace(Schedule.every(seconds, existing(runs[0]), zone), offsets=offsets)


def _latest(wanted: Wanted, last: date) -> date:
    """The latest such day up to `last`. One far back means that the two were swapped."""
    for day in (last - timedelta(back) for back in range(200)):
        if day.day in wanted["days"] and day.month == wanted.get("month", day.month):
            return day
    raise _unfit()


def _with_days_off(schedule: Schedule, wanted: Wanted, today: date, late: set[int]) -> Schedule:
    """`late` holds 1 if a run is after the midnight that ends its day, and 0 if one is before."""
    weekdays = set(range(7)) - set(wanted.get("only_on", range(7)))
    dates = set()
    if len(late) > 1 and (weekdays or "off" in wanted):
        raise _unfit()
    for off in wanted.get("off", ()):
        if off.keys() - {"every"} == {"weekdays"}:
            weekdays |= set(off["weekdays"])
            continue
        if "until" in off:
            last = _period(off["until"], today)[1]
            first = _latest(off["begins"], last)
        elif off.keys() - DAY_KEYS or off.keys() == {"days"}:
            raise _unfit()
        else:
            first, last = _period(off, today)
        days = (first + timedelta(n + max(late)) for n in range((last - first).days + 1))
        yearly = off.keys() <= {"month", "days"}
        dates |= {f"{day:%m-%d}" if yearly else day.isoformat() for day in days}
    days_off = tuple(sorted((day + max(late)) % 7 for day in weekdays))
    return replace(schedule, days_off=days_off, dates_off=tuple(sorted(dates)))


def ended(schedule: Schedule, wanted: Wanted, now: datetime, ends: list[float]) -> Schedule:
    if (first := schedule.next_after(now.timestamp())) is None:
        raise Refusal(tr("That leaves no day to run on"))
    if until := wanted.get("until"):
        if not until.keys() & {*DAY_KEYS, "delay"} and not schedule.seconds % DAY:
            raise _unfit()  # "every day until 5pm"
        counted_from = datetime.fromtimestamp(first, now.tzinfo)
        from_now = until.keys() & {"days_ahead", "weeks_ahead", "months_ahead", "delay"}
        ends = [*ends, end_of(until, counted_from if "begins" in wanted and not from_now else now)]
    if "lasting" in wanted:  # From the first run, so that a course of pills has all its doses.
        over = later(wanted["lasting"], first, now.tzinfo)
        ends = [*ends, schedule.overdue(first, over - 1).latest]
    return schedule.ending(
        now.timestamp(), until=min(ends, default=None), count=wanted.get("count")
    )


def schedule(wanted: Wanted, now: datetime, zone: str | None) -> Schedule:
    months, seconds, _ = wanted["every"]
    if wanted.keys() & {"delay", "shift", "starting"} or (months and seconds):
        raise Unread(tr("I see two times there. Give one, as in 'every 2 weeks starting friday'"))
    if "nth" in wanted and not months:
        raise _unfit()
    elapses = not months and (seconds % DAY or not seconds)
    if seconds % WEEK and len(wanted.get("weekdays", ())) > 1:
        wanted = without(wanted, {"weekdays"}) | {"only_on": wanted["weekdays"]}
    pattern = {"days", "nth", "weekdays", "month"} if months else {"weekdays"}
    within = only(wanted, DAY_KEYS - (set() if seconds % WEEK else pattern))
    wanted, begins = without(wanted, within), wanted.get("begins", {})
    today, ends = now.date(), []
    if within:
        today, last = _period(within, today)
        if begins or (today == last and not elapses) or months:
            raise Unread(
                tr(
                    "That has both a repeat and a single day. To begin on that day, put 'starting' "
                    "before it; if the repeat is part of the text, put the text in quotes"
                )
            )
        ends.append(wall(last, END_OF_DAY, now.tzinfo).timestamp())
    elif begins.keys() & {*DAY_KEYS, "delay"}:
        today = _period(begins, today)[0]
    since = max(now, wall(today, Clock(0), now.tzinfo) - timedelta(seconds=1))
    today = max(today, now.date())
    if elapses and "window" not in wanted:
        found = _interval(wanted, since.timestamp(), now, zone)
        return ended(_with_days_off(found, wanted, today, {0}), wanted, now, ends)
    if elapses and "clocks" in wanted:
        raise _unfit()
    if "clocks" in wanted and begins.keys() == {"clocks"}:  # "ogni giorno alle 9 dall'1"
        raise _unfit()
    wanted = only(begins, {"clocks", "daypart"}) | wanted
    clocks = _in_window(wanted, seconds) if elapses else clocks_of(wanted)
    if wanted.get("per_day", len(clocks)) != len(clocks):
        raise Unread(tr("Name the times, as in 'every day at 8am and 8pm'"))
    late = {clock.hour // 24 for clock in clocks}
    if "only_on" in wanted and seconds <= DAY:
        wanted = without(wanted, {"only_on"}) | {"weekdays": wanted["only_on"]}
    if seconds == WEEK and "weekdays" not in wanted:
        wanted = wanted | {"weekdays": (today.weekday(),)}
    if months or seconds <= DAY or seconds == WEEK:
        if months and max(late):
            raise Refusal(tr("Midnight falls on the next day. Name that day, with 00:00"))
        if any(clock.second for clock in clocks) or (within and max(late)):
            raise _unfit()
        days = _monthly_fields(wanted, months, today) if months else "* *"
        line, *more = _lines(wanted, clocks, days)
        start = since.timestamp() + 1 if since > now else 0
        found = replace(Schedule.cron(line, zone, start), more_lines=tuple(more))
    else:
        found = _rounds(wanted, clocks, today, since, zone)
    return ended(_with_days_off(found, wanted, today, late), wanted, now, ends)
