"""Which files hold text that strangers wrote. Whoever reads one becomes untrusted too.

The list lies in the space's folder, so it is moved and backed up with the files that it names.
"""

import os
from pathlib import Path

RECEIVED = "received"  # what people send: anyone may have written it
LIST = ".untrusted"


def _name(folder: Path, path: Path) -> str:
    """On one line, and without case, which some file systems ignore."""
    name = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
    return " ".join(name.casefold().split())


def listed(folder: Path) -> set[str]:
    try:
        lines = (folder / LIST).read_text("utf-8-sig", "replace").casefold().splitlines()
    except FileNotFoundError:
        return set()
    return {name for line in lines if (name := line.strip())}


def is_marked(folder: Path, path: Path) -> bool:
    name = _name(folder, path)
    return name.startswith(f"{_name(folder, folder / RECEIVED)}/") or name in listed(folder)


def mark(folder: Path, path: Path) -> None:
    """Before the file is written, so that a crash cannot leave it unmarked."""
    if not is_marked(folder, path):
        with (folder / LIST).open("a", encoding="utf-8") as file:
            file.write(f"\n{_name(folder, path)}")  # An editor may have left no final newline.
            file.flush()
            os.fsync(file.fileno())
