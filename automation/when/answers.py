"""What reading a phrase gives: one reading, several to choose from, or none that is sure."""

from collections.abc import Sequence
from typing import NamedTuple

from automation.refusal import Refusal
from automation.when.schedule import Schedule
from channels.words import join, tr


class Reading(NamedTuple):
    schedule: Schedule
    text: str = ""
    insists: bool = False
    """It said "until done"."""
    lists_hours: bool = False
    """As "at 8, 11 and 14" does. The same schedule may be a window's."""


class Ambiguous(Refusal):
    """Complete readings to choose from, the likeliest first. A single one needs confirming."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings = tuple(readings)
        zones_differ = len({reading.schedule.zone for reading in readings}) > 1
        self.labels = [reading.schedule.describe(zone=zones_differ) for reading in readings]
        """One for each reading, to put on its button."""
        if len(set(self.labels)) < len({reading.schedule for reading in readings}):
            # Intervals that differ only in their start.
            firsts = (Schedule.at(r.schedule.start, r.schedule.zone) for r in readings)
            self.labels = [
                tr("{schedule}, from {day}", schedule=label, day=first.describe(zone=False))
                for label, first in zip(self.labels, firsts, strict=True)
            ]
        if len(set(self.labels)) < len(readings):  # Only their texts differ.
            self.labels = [join(" ", [one, f"({n})"]) for n, one in enumerate(self.labels, 1)]
        self.question = tr("Which do you mean?") if len(readings) > 1 else tr("Do you mean this?")
        super().__init__(join(" ", [self.question, join("; ", self.labels)]))


class Unread(Refusal):
    """The reader cannot account for all that bears on the time. A model may."""
