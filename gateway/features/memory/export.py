"""All that is kept about someone, as a ZIP file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
import sqlalchemy as sa

from automation import orders
from automation.db import Row, Time, Tx
from automation.origin import Origin, Space
from automation.refusal import Refusal
from automation.times import iso
from gateway.access.directory import OPERATOR, TERMINAL
from gateway.core import Core
from gateway.features.memory import index, notes
from gateway.redact import holds_secret, redact, storable
from gateway.sessions.transcript import Message
from gateway.store.schema import all_tables
from gateway.store.tables import turns
from gateway.tools.folders import Folders

PAGE = 200
LARGEST_FILE = 200_000_000  # Each is read whole, to look for the gateway's secrets.
LEFT_OUT = "left-out.txt"
LISTS = {  # by file: the table, and its columns
    "jobs.json": ("jobs", "id name kind body schedule status address next_run created_at"),
    "follow-ups.json": ("commitments", "id kind summary text status due_at created_at"),
    "tasks.json": ("tasks", "id kind title status result error created_at ended_at"),
}


def export(core: Core, spaces: Sequence[Space], file: Path, room: float = float("inf")) -> int:
    """Blocks. Returns how many files were left out, as those that do not fit `room` bytes are."""
    left_out = []
    with file.open("wb") as raw, ZipFile(raw, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
        tops = {s: Path(s.agent, (s.group and s.group.thread) or "") for s in spaces}
        for space, top in tops.items():
            core.store.read_blocking(_add_rows, core, space, zipped, top)
        for space, top in tops.items():
            for name, path in _files(core, space):
                inside = storable(str(top / "files" / name))
                if reason := _obstacle(path, room - raw.tell() - 500 * len(zipped.filelist)):
                    left_out.append(f"{inside}: {reason}\n")
                else:
                    zipped.write(path, inside)
        if left_out:
            zipped.writestr(LEFT_OUT, "".join(left_out))
    return len(left_out)


def _add_rows(tx: Tx, core: Core, space: Space, zipped: ZipFile, top: Path) -> None:
    zone = core.directory.zone(tx, as_owner(space))
    if space.is_owners or tx.first(sa.select(turns.c.id).filter_by(space=space).limit(1)):
        for name, write in (("history.md", _readable), ("history.jsonl", _whole)):
            with zipped.open(str(top / name), "w", force_zip64=True) as out:
                for turn in _turns(tx, space):
                    out.write(redact(write(turn, zone)).encode())
    for name, (table, wanted) in LISTS.items():
        columns = [all_tables().tables[table].c[column] for column in wanted.split()]
        query = sa.select(*columns).filter_by(space=space).order_by(columns[0])
        times = {column.name for column in columns if isinstance(column.type, Time)}
        rows = [
            {str(key): iso(value, zone) if key in times else value for key, value in row.items()}
            for row in tx.execute(query).mappings()
        ]
        if rows:
            text = orjson.dumps(rows, option=orjson.OPT_INDENT_2).decode()
            zipped.writestr(str(top / name), redact(text))


def as_owner(space: Space) -> Origin:
    return Origin(space.agent, space, OPERATOR, TERMINAL, is_owner=True)


def _turns(tx: Tx, space: Space) -> Iterator[Row]:
    query = sa.select(turns).filter_by(space=space, covers=None).order_by(turns.c.id).limit(PAGE)
    rows = tx.all(query)
    while rows:
        yield from rows
        rows = tx.all(query.where(turns.c.id > rows[-1].id))


def _readable(turn: Row, zone: str | None) -> str:
    said = index.said([message for message in turn.messages if message["role"] != "tool"])
    heading = f"## {iso(turn.created_at, zone)} ({turn.conversation}#{turn.session})\n\n"
    return heading + "".join(f"**{who}:** {text}\n\n" for who, text in said)


def _whole(turn: Row, zone: str | None) -> str:
    facts = {"at": iso(turn.created_at, zone), "session": f"{turn.conversation}#{turn.session}"}
    return orjson.dumps(facts | {"messages": [*map(_public, turn.messages)]}).decode() + "\n"


def _public(message: Message) -> dict[str, Any]:
    """An image's path would give away where the folder is."""
    images = {"images": [Path(p).name for p in message["images"]]} if "images" in message else {}
    return {key: value for key, value in message.items() if key != "reasoning"} | images


def _files(core: Core, space: Space) -> list[tuple[Path, Path]]:
    """What the space's own tools could read, with memory first."""
    folders, origin = Folders(core.config, core.home, core.directory), as_owner(space)
    root, found = folders.root(origin), []

    def is_reachable(path: Path) -> bool:
        try:
            return folders.locate(origin, str(path.relative_to(root))).is_relative_to(root)
        except Refusal:
            return False

    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if is_reachable(Path(folder, name))]
        found += [path for name in names if is_reachable(path := Path(folder, name))]
    named = [(path.relative_to(root), path) for path in found if path.is_file()]
    return sorted(named, key=lambda f: (f[0].parts[0] not in (*orders.PRIVATE, notes.FOLDER), f))


def _obstacle(path: Path, room: float) -> str | None:
    try:
        if path.stat().st_size > min(room, LARGEST_FILE):
            return "too large for this export"
        return "holds one of the gateway's secrets" if holds_secret(path.read_bytes()) else None
    except OSError as error:
        return error.strerror or "cannot be read"
