"""From what a phrase says to one moment."""

from calendar import monthrange
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from automation.refusal import Refusal
from automation.times import DAWN, DAY, HOUR, show_clock, show_date
from automation.when.answers import Unread
from automation.when.wanted import DAY_KEYS, Clock, Length, Wanted, without
from channels.words import tr

USUAL_HOUR = {"": 9, "morning": 9, "afternoon": 15, "evening": 19, "night": 21}


class ForkError(Exception):
    """The calendar or the hour leaves several readings. `options` makes each from the whole."""

    def __init__(self, options: Callable[[Wanted], list[Wanted]]) -> None:
        self.options = options


def shifted(day: date, span: Length) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + span.months, 12)
    day = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return day + timedelta(seconds=span.seconds)


def later(span: Length, now: float, zone: tzinfo | None) -> float:
    """Whole days keep the time on the wall; anything else is elapsed time."""
    at = datetime.fromtimestamp(now, UTC if span.elapsed else zone or UTC)
    day = shifted(at.date(), Length(span.months))
    return (datetime.combine(day, at.timetz()) + timedelta(seconds=span.seconds)).timestamp()


def halves(clock: Clock) -> tuple[Clock, Clock]:
    am = clock._replace(hour=clock.hour % 12, exact=True)
    return am, am._replace(hour=am.hour + 12)


def _with_clock(wanted: Wanted, old: Clock, new: Clock) -> Wanted:
    changed = wanted.copy()
    if old in wanted.get("clocks", ()):
        changed["clocks"] = tuple(new if clock == old else clock for clock in wanted["clocks"])
    elif "window" in wanted and wanted["window"][0] == old:
        changed["window"] = new, wanted["window"][1]
    elif old in wanted.get("begins", {}).get("clocks", ()):
        changed["begins"] = _with_clock(wanted["begins"], old, new)
    else:
        changed["until"] = _with_clock(wanted["until"], old, new)
    return changed


def _am_or_pm(clock: Clock) -> ForkError:
    return ForkError(
        lambda all_of_it: [_with_clock(all_of_it, clock, c) for c in halves(clock)[::-1]]
    )


def settled(clock: Clock, daypart: str) -> Clock:
    """On the 24-hour clock. The small hours of a night count from 24, as they end its day."""
    hour = clock.hour
    if daypart == "night" and (hour < DAWN + clock.exact or (hour == 12 and not clock.exact)):
        hour = hour % 12 + 24
    elif daypart == "evening" and hour in (0, 12):
        hour = 24
    elif clock.exact:
        if daypart and (hour > 12 if daypart == "morning" else hour < 12):
            raise Unread(
                tr(
                    "{time} is not in that part of the day",
                    time=show_clock(time(hour % 24, clock.minute)),
                )
            )
    elif daypart == "morning":
        hour %= 12
    elif daypart or hour < DAWN:
        hour = hour % 12 + 12
    elif hour < 7:
        raise _am_or_pm(clock)
    return Clock(hour, clock.minute, clock.second)


def clocks_of(wanted: Wanted) -> list[Clock]:
    daypart = wanted.get("daypart", "")
    said = wanted.get("clocks", (Clock(USUAL_HOUR[daypart]),))
    clocks: list[Clock] = []
    for clock in said:  # A list runs through the day: "at 9 and 5", "at 6, 14 and 22".
        if clock.exact or daypart or len(said) == 1:
            clocks.append(settled(clock, daypart))
        elif clocks:
            am, pm = halves(clock)
            clocks.append(am if am > clocks[-1] or (pm <= clocks[-1] and clock.hour < 12) else pm)
        elif clock.hour >= DAWN and (said[1].hour > 12 or said[1].hour <= clock.hour):
            clocks.append(clock._replace(exact=True))
        else:
            clocks.append(settled(clock, daypart))
    return clocks


def wall(day: date, clock: Clock, zone: tzinfo | None) -> datetime:
    since_midnight = timedelta(hours=clock.hour, minutes=clock.minute, seconds=clock.second)
    return datetime.combine(day, time(), zone) + since_midnight


def existing(at: datetime) -> float:
    if at.astimezone(UTC).astimezone(at.tzinfo).time() != at.time():
        raise Refusal(
            tr(
                "{time} does not exist on {date}: the clocks go forward",
                time=show_clock(at),
                date=show_date(at),
            )
        )
    return at.timestamp()


def _days_of_month(wanted: Wanted, first: date) -> Iterator[date]:
    length = monthrange(first.year, first.month)[1]
    if "nth" in wanted:
        same = range(1 + (wanted["weekdays"][0] - first.weekday()) % 7, length + 1, 7)
        numbers = list(same[-1:] if wanted["nth"] < 0 else same[wanted["nth"] - 1 :][:1])
    else:
        numbers = [length if number < 0 else number for number in wanted["days"]]
    return (first.replace(day=number) for number in numbers if 1 <= number <= length)


def _dates(wanted: Wanted, today: date) -> list[date]:
    year = wanted.get("year", today.year + wanted.get("years_ahead", 0))
    if "months_ahead" in wanted:
        months = [shifted(today.replace(day=1), Length(wanted["months_ahead"]))]
    elif "month" in wanted:
        years = 1 if wanted.keys() & {"year", "years_ahead"} else 9  # 29 February can be 8 away.
        months = [date(year + ahead, wanted["month"], 1) for ahead in range(years)]
    else:
        months = [shifted(today.replace(day=1), Length(ahead)) for ahead in range(14)]
    days = [day for first in months for day in _days_of_month(wanted, first)]
    if not days:
        raise Refusal(tr("That date does not exist"))
    return [day for day in days if day >= today] or days


def _easter(year: int) -> date:
    """The Western one: the Sunday after the Paschal full moon."""
    century, golden = year // 100, year % 19
    moon = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    moon -= moon == 29 or (moon == 28 and golden > 10)
    full = date(year, 3, 21) + timedelta(moon)
    return full + timedelta(7 - full.isoweekday() % 7)


def _reckoned(wanted: Wanted, today: date) -> date:
    if "easter" not in wanted:
        ahead = (today + timedelta(count) for count in range(1, 200))
        return [day for day in ahead if day.weekday() < 5][wanted["workdays_ahead"] - 1]
    year = wanted.get("year", today.year + wanted.get("years_ahead", 0))
    first, second = (_easter(year + ahead) + timedelta(wanted["easter"]) for ahead in (0, 1))
    return first if first >= today or "year" in wanted else second


def _on_either(whole: Wanted, part: Wanted, days: tuple[date, date], today: date) -> list[Wanted]:
    """A weekday that is not its date's. One of the two is a slip, so neither is set unasked."""
    if "every" in whole or min(days) < today:
        raise Unread(tr("{date} is not on that day of the week", date=show_date(days[0])))
    rest = without(part, {*DAY_KEYS, "delay"})
    return [rest | {"year": day.year, "month": day.month, "days": (day.day,)} for day in days]


def _days_in_month(whole: Wanted, part: Wanted) -> list[Wanted]:
    if "every" in whole or part.keys() & DAY_KEYS - {"year"} != {"month"}:
        raise Unread(tr("Which day? Name one, as in 'monday next week' or '5 March'"))
    return [part | {"days": (day,)} for day in (1, 15, -1)]


def days_of(wanted: Wanted, today: date) -> list[date]:
    """The days that it can mean, best first. A later one serves if the hour has passed."""
    weekday = wanted["weekdays"][0] if "weekdays" in wanted else None
    if wanted.keys() & {"days", "nth"}:
        days = _dates(wanted, today)
        if "month" in wanted:
            days = days[:1]  # Today's date with a past hour is a slip, not a plan for next year.
        elif weekday is not None:
            days = [day for day in days if day.weekday() == weekday] or days
        if "days_ahead" in wanted and (days[0] - today).days != wanted["days_ahead"]:
            raise Unread(
                tr("I see two days, one of them {date}. Give one", date=show_date(days[0]))
            )
    elif wanted.keys() & {"easter", "workdays_ahead"}:
        days = [_reckoned(wanted, today)]
    elif "days_ahead" in wanted:
        days = [today + timedelta(wanted["days_ahead"])]
    elif "delay" in wanted or ("weeks_ahead" in wanted and weekday is not None):
        day = shifted(today, wanted.get("delay", Length(0, wanted.get("weeks_ahead", 0) * 7 * DAY)))
        in_weeks = weekday is not None and wanted.get("delay", Length()).seconds % (7 * DAY) == 0
        days = [day + timedelta((weekday or 0) - day.weekday()) if in_weeks else day]
    elif wanted.keys() & DAY_KEYS == {"weeks_ahead"} and wanted["weeks_ahead"]:
        days = [today + timedelta(7 * wanted["weeks_ahead"] - today.weekday())]
    elif wanted.keys() & DAY_KEYS == {"months_ahead"} and wanted["months_ahead"]:
        days = _dates(wanted | {"days": (1,)}, today)
    elif wanted.keys() & DAY_KEYS - {"weekdays"}:
        raise ForkError(lambda all_of_it: _days_in_month(all_of_it, wanted))
    elif weekday is not None:
        days = [today + timedelta((weekday - today.weekday()) % 7 + week) for week in (0, 7)]
    else:
        days = [today, today + timedelta(1)]
    if weekday is not None and (day := days[0]).weekday() != weekday:
        nearest = day + timedelta((weekday - day.weekday() + 3) % 7 - 3)
        raise ForkError(lambda all_of_it: _on_either(all_of_it, wanted, (day, nearest), today))
    return days


def _nearest(clock: Clock, now: datetime) -> datetime:
    """A bare hour today: the next time a clock shows it, unless that is in real doubt."""
    am, pm = (
        wall(now.date(), clock._replace(hour=clock.hour % 12 + half), now.tzinfo)
        for half in (0, 12)
    )
    waking = am.hour >= 7
    if now < am and (waking or (am - now).seconds <= 2 * HOUR):
        return am
    if am <= now < pm and (not waking or (pm - now).seconds <= 8 * HOUR):
        return pm
    if now >= pm and (waking or (am + timedelta(1) - now).seconds <= 3 * HOUR):
        return am + timedelta(1)
    raise _am_or_pm(clock)


def _later_today(wanted: Wanted, hours: list[int]) -> list[Wanted]:
    if len(hours) < 2 or "every" in wanted:
        raise Unread(tr("At what time today? Add one, as in 'at 17:30'"))
    return [without(wanted, {"daypart"}) | {"clocks": (Clock(hour),)} for hour in hours]


def moment(wanted: Wanted, now: datetime) -> float:
    """`now` is in the zone that the phrase is read in."""
    lists = wanted.get("clocks", ()), wanted.get("days", ()), wanted.get("weekdays", ())
    if max(map(len, lists)) > 1:
        raise Unread(tr("That is several times. Give one, or start with 'every' to repeat"))
    if wanted.get("shift", Length()).elapsed and "clocks" in wanted:  # "15 min before 3pm"
        return moment(without(wanted, {"shift"}), now) + wanted["shift"].seconds
    if "shift" in wanted and (wanted["shift"].seconds % DAY or not wanted.keys() & DAY_KEYS):
        raise Unread(tr("I cannot tell what that counts from. Give the day and time themselves"))
    today, named = now.date(), wanted.keys() & {*DAY_KEYS, "delay", "shift"}
    said = wanted.get("clocks", (Clock(0),))[0]
    only_today = named == {"days_ahead"} and wanted["days_ahead"] == 0
    if not said.exact and "daypart" not in wanted:
        if not named:
            return existing(_nearest(said, now))
        if only_today and wall(today, said._replace(hour=said.hour % 12), now.tzinfo) <= now:
            return existing(wall(today, said._replace(hour=said.hour % 12 + 12), now.tzinfo))
    (clock,) = clocks_of(wanted)
    days = [shifted(day, wanted.get("shift", Length())) for day in days_of(wanted, today)]
    if clock.hour >= 24 and now.hour < DAWN and (only_today or not named):
        days.insert(0, today - timedelta(1))  # The night is not over yet.
    times = [wall(day, clock, now.tzinfo) for day in days]
    if not wanted.keys() & {"clocks", "daypart"} and days[0] == today and len(days) > 1:
        times = times[1:]  # "friday", said on a Friday
    at = next((at for at in times if at.timestamp() > now.timestamp()), times[-1])
    if at.date() == today and at <= now and "clocks" not in wanted:
        hours = [hour for hour in (12, 15, 18, 21, 22, 23) if hour > now.hour][:3]
        if "daypart" in wanted:
            hours = [hour for hour in (now.hour + 1, now.hour + 2) if hour <= clock.hour + 3]
        raise ForkError(lambda all_of_it: _later_today(all_of_it, hours))
    return existing(at)
