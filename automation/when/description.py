"""A schedule as a person would say it. Each piece is a whole phrase, so that it translates."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from functools import reduce
from itertools import groupby, pairwise

from automation.calendar_names import MONTHS, WEEKDAYS
from automation.times import (
    DAY,
    HOUR,
    MINUTE,
    local,
    on_weekday,
    show_clock,
    show_date,
    show_day,
    show_time,
)
from automation.when import crontab
from automation.when.stored import Stored
from channels.words import join, tr, trc, trn

MOST_LISTED = 12
LEAP_YEAR = 2000


def describe(schedule: Stored, with_zone: bool) -> str:
    zone = schedule.zone
    if not schedule.recurs:
        return show_time(schedule.start, zone) if with_zone else _moment(schedule.start, zone)
    first, last = (local(at, zone).date() for at in (schedule.start, schedule.end))
    if schedule.line and schedule.start and first == last and not schedule.count:
        times = crontab.minutes_of_day(schedule.lines)
        end = local(schedule.end, zone)
        said = _on(_day(first), [at for at in times if at <= end.hour * HOUR + end.minute * MINUTE])
    else:
        said = _repeat(schedule)
    names_a_time = schedule.days_off or schedule.dates_off or schedule.end
    if not with_zone or (schedule.seconds % DAY and not names_a_time):
        return said
    return tr("{schedule} ({zone})", schedule=said, zone=zone or "UTC")


def _repeat(schedule: Stored) -> str:
    zone = schedule.zone
    said = _crontab(schedule.lines) if schedule.line else _interval(schedule)
    off = [*(WEEKDAYS[day] for day in schedule.days_off), *_dates_off(schedule.dates_off)]
    if off:
        said = tr("{schedule}, except on {days}", schedule=said, days=_listed(off))
    if schedule.line and schedule.start:
        said = tr("{schedule}, from {day}", schedule=said, day=_day(local(schedule.start, zone)))
    if schedule.count:
        said = trn("{schedule}, once", "{schedule}, {count} times", schedule.count, schedule=said)
    if schedule.end:
        last = local(schedule.end, zone)
        end = _day(last) if last.time() == time(23, 59, 59) else _moment(schedule.end, zone)
        said = tr("{schedule}, until {end}", schedule=said, end=end)
    return said


def _day(day: date) -> str:
    return on_weekday(day, show_date(day))


def _moment(moment: float, zone: str | None) -> str:
    at = local(moment, zone)
    return trc("date", "{date}, {time}", date=_day(at), time=show_clock(at))


def _dates_off(texts: Sequence[str]) -> Iterator[str]:
    days = [date.fromisoformat(f"{LEAP_YEAR}-{text}"[-10:]) for text in texts]
    for _, stretch in groupby(enumerate(days), lambda pair: pair[1].toordinal() - pair[0]):
        first, *rest = (show_day(d) if d.year == LEAP_YEAR else show_date(d) for _, d in stretch)
        yield trc("dates", "{first} to {last}", first=first, last=rest[-1]) if rest else first


def _listed(items: Iterable[str]) -> str:
    *most, last = items
    return trc("list", "{most} and {last}", most=join(", ", most), last=last) if most else last


def _clock(seconds: int) -> str:
    return show_clock(time(seconds // HOUR % 24, seconds // MINUTE % 60))


def _every(seconds: int) -> str:
    if seconds % HOUR == 0:
        return trn("every hour", "every {count} hours", seconds // HOUR)
    if seconds % MINUTE == 0:
        return trn("every minute", "every {count} minutes", seconds // MINUTE)
    return trn("every second", "every {count} seconds", seconds)


def _interval(schedule: Stored) -> str:
    count, rest = divmod(schedule.seconds, DAY)
    if rest:
        return _every(schedule.seconds)
    runs = schedule.first_round
    weekdays = {at.weekday() for at in runs}
    if count == 7:
        days = _weekly(weekdays)
    elif count % 7:
        days = trn("every day", "every {count} days", count)
    else:
        names = _listed(WEEKDAYS[day] for day in sorted(weekdays))
        days = trn("every week on {days}", "every {count} weeks on {days}", count // 7, days=names)
    return _on(days, sorted({at.hour * HOUR + at.minute * MINUTE for at in runs}))


def _crontab(lines: Sequence[str]) -> str:
    by_days: dict[tuple[str, ...], list[str]] = {}
    for line in lines:
        by_days.setdefault(tuple(line.split()[-3:]), []).append(line)
    said = map(_same_days, by_days.values())
    return reduce(lambda a, b: trc("schedules", "{one}; {other}", one=a, other=b), said)


def _same_days(lines: Sequence[str]) -> str:
    fields, times = crontab.fields(lines[0]), crontab.minutes_of_day(lines)
    if len(fields.seconds) > 1:
        times = [at + second for at in times for second in fields.seconds]
    days = _days(fields)
    if days is None or (len(fields.seconds) > 1 and not _step(times)):
        return tr("on the crontab schedule {line}", line=lines[0])
    return _on(days, times)


def _step(times: Sequence[int]) -> int:
    """The one gap between them, or 0."""
    gaps = {b - a for a, b in pairwise(times)}
    return gaps.pop() if len(gaps) == 1 else 0


def _on(days: str, times: list[int]) -> str:
    if not (often := _often(times)):
        return tr("{days} at {times}", days=days, times=_listed(map(_clock, times)))
    return often if days == _weekly(range(7)) else tr("{often}, {days}", often=often, days=days)


def _often(times: list[int]) -> str | None:
    """Times of day that are better not listed."""
    if len(times) < 5:
        return None
    night = max(range(len(times)), key=lambda at: (times[at] - times[at - 1]) % DAY)
    turned = [*times[night:], *(at + DAY for at in times[:night])]
    step, ends = _step(turned), {"first": _clock(turned[0]), "last": _clock(turned[-1])}
    if step * len(times) == DAY and times[0] < MINUTE:
        return _every(step)
    minutes = sorted({at // MINUTE % 60 for at in times})
    if len(times) == 24 * len(minutes):
        return tr("every hour at {minutes} past", minutes=_listed(map(str, minutes)))
    if step:
        return tr("{every} from {first} to {last}", every=_every(step), **ends)
    if len(times) <= MOST_LISTED:
        return None
    return tr("{count} times between {first} and {last}", count=len(times), **ends)


def _weekly(weekdays: Iterable[int]) -> str:
    days = sorted(weekdays)
    if len(days) == 7:
        return trn("every day", "every {count} days", 1)
    if days == [0, 1, 2, 3, 4]:
        return tr("every weekday")
    return tr("every {weekdays}", weekdays=_listed(WEEKDAYS[day] for day in days))


def _day_of_month(day: int) -> str:
    if day < 0:
        return tr("the last day") if day == crontab.LAST else tr("the last weekday")
    if day == 1:
        return trc("day 1 of a month", "the 1st")
    if day in (21, 31):
        return trc("day 21 or 31 of a month", "the {day}st", day=day)
    if day in (2, 22):
        return trc("day 2 or 22 of a month", "the {day}nd", day=day)
    if day in (3, 23):
        return trc("day 3 or 23 of a month", "the {day}rd", day=day)
    return trc("day of a month", "the {day}th", day=day)


def _nth(weekday: int, which: int) -> str:
    day = WEEKDAYS[weekday]
    return {
        1: tr("the first {weekday}", weekday=day),
        2: tr("the second {weekday}", weekday=day),
        3: tr("the third {weekday}", weekday=day),
        4: tr("the fourth {weekday}", weekday=day),
        5: tr("the fifth {weekday}", weekday=day),
    }.get(which, tr("the last {weekday}", weekday=day))


def _days(fields: crontab.Fields) -> str | None:
    """None for days of the month that must also be certain weekdays."""
    months = _listed(MONTHS[month - 1] for month in fields.months)
    all_year, any_day = len(fields.months) == 12, len(fields.days) >= 31
    any_weekday = len(fields.weekdays) == 7
    if fields.both and not (any_day or any_weekday):
        return None
    weekdays = fields.weekdays
    if (any_day and any_weekday) or (not fields.both and (any_day or any_weekday)):
        weekdays, any_day, any_weekday = list(range(7)), True, False
    said, numbers = [], [] if any_day else fields.days
    in_a_row = len(numbers) > 2 and _step(numbers) == 1
    if in_a_row:
        ends = {"first": _day_of_month(numbers[0]), "last": _day_of_month(numbers[-1])}
        if all_year:
            said.append(tr("every day from {first} to {last} of every month", **ends))
        else:
            said.append(tr("every day from {first} to {last} of {months}", months=months, **ends))
    if named := [*map(_day_of_month, [] if in_a_row else numbers), *(_nth(*n) for n in fields.nth)]:
        if all_year:
            said.append(tr("{days} of every month", days=_listed(named)))
        else:
            said.append(tr("every year on {days} of {months}", days=_listed(named), months=months))
    if weekdays and not any_weekday:
        weekly = _weekly(weekdays)
        said.append(weekly if all_year else tr("{days} in {months}", days=weekly, months=months))
    return _listed(said)
