"""Times and schedules, as people type them."""

from automation.cron.schedule import Schedule, ZoneNeeded
from automation.units import parse_duration

__all__ = ["ZoneNeeded", "read_reminder", "read_schedule"]


def read_reminder(phrase: str, now: float, zone: str | None) -> tuple[Schedule, str]:
    when, _, text = phrase.strip().removeprefix("in ").partition(" ")
    return read_schedule(when, now, zone), text


def read_schedule(phrase: str, now: float, zone: str | None) -> Schedule:
    if "*" in phrase or phrase.startswith("@"):
        return Schedule.cron(phrase, zone)
    if phrase.startswith("every "):
        seconds = parse_duration(phrase.removeprefix("every "))
        return Schedule.every(seconds, now + seconds, zone)
    return Schedule.at(now + parse_duration(phrase.removeprefix("in ")), zone)
