"""No platform shows tables. A narrow one becomes aligned columns, any other a record a row."""

import re
from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from channels.markdown.blocks import Run, text_of

WIDEST_GRID = 56
LONGEST_LABEL = 60

Row = list[list[Run]]

_BREAK = re.compile(r"<br ?/?>")  # the only way to write a line break in a cell


def as_grid(rows: list[Row], to_right: list[bool]) -> str | None:
    """None if it would be too wide for a phone, or would lose a link or a line break."""
    if any(run.link or _BREAK.search(run.text) for row in rows for cell in row for run in cell):
        return None
    texts = [[text_of(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) > WIDEST_GRID:
        return None
    texts.insert(1, ["─" * width for width in widths])
    lines = ("  ".join(map(_padded, row, widths, to_right)).rstrip() for row in texts)
    return "\n".join(lines)


def as_records(rows: list[Row]) -> Iterator[list[Run]]:
    header, *body = rows
    labels = [text_of(cell) for cell in header]
    # A heading that labels no value, or is too long to repeat, is shown once.
    for column, label in enumerate(labels):
        if len(label) > LONGEST_LABEL or not any(text_of(row[column]) for row in body):
            yield header[column]
            labels[column] = ""
    for row in body:
        record: list[Run] = []
        for label, cell in zip(labels, row, strict=True):
            if text_of(cell):
                field = [Run(label and f"{label}: "), *map(_with_breaks, cell)]
                record += [Run("\n• "), *field] if record else map(_bold, field)
        yield record


def _bold(run: Run) -> Run:
    return run._replace(bold=True)


def _with_breaks(run: Run) -> Run:
    return run if run.code else run._replace(text=_BREAK.sub("\n   ", run.text))


def _padded(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))
