"""What an import did with each thing that it found."""

from dataclasses import dataclass, field
from enum import StrEnum

from gateway.redact import one_line


class Outcome(StrEnum):
    IMPORTED = "imported"
    PRESENT = "present"  # here already, or imported once and changed since
    KEPT = "kept"  # ours differs, and stays
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Item:
    id: str
    status: Outcome
    note: str = ""


@dataclass
class Report:
    # All that any run brought over, so that what was since edited or removed does not come back.
    done: set[str]
    items: list[Item] = field(default_factory=list)

    def add(self, what: str, status: Outcome, note: object = "") -> None:
        self.items.append(Item(one_line(what), status, one_line(note, 600) if note else ""))

    def skip(self, what: str, why: object) -> None:
        self.add(what, Outcome.SKIPPED, why)
