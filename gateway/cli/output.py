"""Prints for a person or, with `--json`, for a program."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import orjson

T = TypeVar("T")

WIDEST_CELL = 60


def printable(value: object) -> str:
    """Text that cannot steer the terminal."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def print_aside(text: str) -> None:
    """On standard error, so that the output stays fit for a pipe."""
    print(printable(text), file=sys.stderr)


def print_text(text: str) -> None:
    print(printable(text))


def print_json(value: object) -> None:
    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())


def print_one(row: Mapping[str, Any], as_json: bool, text: str | None = None) -> None:
    """For a person: `text`, or else a line for each value."""
    if as_json:
        return print_json(row)
    lines = (f"{name}: {_words(value)}" for name, value in row.items() if value is not None)
    print_text("\n".join(lines) if text is None else text)


def print_list(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool, empty: str
) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        print(empty)
    else:
        table = [[name.upper().replace("_", " ") for name in columns]]
        table += [[_cell(row.get(name)) for name in columns] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table))


def at_most(limit: int, rows: Sequence[T]) -> Sequence[T]:
    """Read one row more than the limit, and this says if the list is cut short."""
    if len(rows) > limit:
        print_aside(f"There are more than {limit}; raise --limit to see them.")
    return rows[:limit]


def _words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "" if value is None else str(value)


def _cell(value: object) -> str:
    text = printable(_words(value)).replace("\n", " ")
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"
