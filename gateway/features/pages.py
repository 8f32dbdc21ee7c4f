"""What a feature gives the dashboard: the data of its pages, and what its buttons do."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

from automation.db import Tx
from automation.refusal import Refusal
from automation.tasks.ledger import Status

Query = Mapping[str, str]
Fields = Mapping[str, str]
Page = dict[str, Any]
RowAction = Callable[[Tx, int, Fields], object]

USUAL_ROWS, MOST_ROWS = 25, 400


class Done(NamedTuple):
    """What an action may return."""

    receipt: str
    undo: Page | None = None  # the `path` and `fields` of another action


@dataclass
class Api:
    """Pages use the same views as the command line's `--json`. Each action is one unit of work."""

    pages: dict[str, Callable[[Tx, Query], Page]] = field(default_factory=dict)
    details: dict[str, Callable[[Tx, int], Page]] = field(default_factory=dict)
    row_actions: dict[str, RowAction] = field(default_factory=dict)
    form_actions: dict[str, Callable[[Tx, Fields], object]] = field(default_factory=dict)
    # These are more than a unit, so each must itself be safe to repeat.
    slow_actions: dict[str, Callable[[Fields], Awaitable[Page | BinaryIO]]] = field(
        default_factory=dict
    )


def plain(action: Callable[[Tx, int], object]) -> RowAction:
    """An action on a row that takes no fields."""
    return lambda tx, number, _: action(tx, number)


def number_in(text: str, what: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Refusal(f"{what} is a whole number, in digits.")
    return int(text)


def limit_in(query: Query) -> int:
    given = query.get("limit", str(USUAL_ROWS))
    if not (given.isdecimal() and len(given) < 9 and 0 < int(given) <= MOST_ROWS):
        raise Refusal(f"The limit is a number from 1 to {MOST_ROWS}.")
    return int(given)


def status_in(query: Query) -> str | None:
    if (given := query.get("status")) and given not in list(Status):
        raise Refusal(f"The status is one of {', '.join(Status)}.")
    return given


def paged(
    query: Query, fetch: Callable[[int], list[Any]], view: Callable[[Any], Page] = dict
) -> Page:
    limit = limit_in(query)
    rows = fetch(limit + 1)
    return {"rows": [view(row) for row in rows[:limit]], "more": len(rows) > limit}
