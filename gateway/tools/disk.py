"""Reads and writes of text files, bounded and all-or-nothing. These block: use `on_disk`."""

import asyncio
import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from automation import marks
from automation.ports import Args, T
from automation.refusal import Refusal
from channels.words import tr

LARGEST_FILE = 2_000_000
LOCK_TIMEOUT = 3  # seconds
BLOCK = 4096  # The least that a file or folder is charged, so that empty ones are bounded too.


async def on_disk(work: Callable[[*Args], T], *arguments: *Args) -> T:
    """Run it on a thread."""
    try:
        return await asyncio.to_thread(work, *arguments)
    except OSError as error:  # Its own text would give away where the folder is.
        raise Refusal(tr("I could not use the files: {cause}.", cause=error.strerror)) from None


def size_of_file(path: Path) -> int:
    if not path.is_file():  # Opening a pipe or a device could hang.
        raise Refusal(f"{path.name} is not a file" if path.exists() else f"there is no {path.name}")
    return path.stat().st_size


def read_bytes(path: Path, most: int = LARGEST_FILE) -> bytes:
    if size_of_file(path) > most:
        raise Refusal(f"{path.name} is over the limit of {most:,} bytes")
    return path.read_bytes()


def read(path: Path, encoding: str = "utf-8-sig") -> str:
    try:
        return read_bytes(path).decode(encoding)
    except UnicodeDecodeError:
        raise Refusal(f"{path.name} is not UTF-8 text") from None


def current(path: Path) -> str:
    """The text to edit, with any byte order mark and line endings kept."""
    return read(path, "utf-8") if path.exists() else ""


def write(
    path: Path, compose: Callable[[], str], root: Path, quota: float | None, untrusted: bool
) -> None:
    """Replace a file with what `compose` returns, which may depend on what the file holds."""
    with _locked(root):
        data = compose().encode(errors="replace")
        before = size_of_file(path) if path.exists() else None
        if len(data) > LARGEST_FILE:
            raise Refusal(f"a file holds at most {LARGEST_FILE:,} bytes")
        if quota is not None and (before is None or len(data) > before):
            new_entries = sum(not p.exists() for p in (path, *path.parents) if root in p.parents)
            growth = len(data) - (before or 0) + BLOCK * new_entries
            if sum(_charges(root, skip=marks.RECEIVED)) + growth > quota:  # It has its own limit.
                raise Refusal(f"this folder is full: its limit is {quota / 1e6:g} MB")
        path.parent.mkdir(parents=True, exist_ok=True)
        if untrusted:
            marks.mark(root, path)
        draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if before is not None:
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A space's turns run side by side, on threads and on other nodes.

    A holder that takes too long is taken for a paused node, which must hold up no other.
    """
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + LOCK_TIMEOUT
        while not _try_lock(descriptor) and time.monotonic() < deadline:
            time.sleep(0.005)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile shares it.
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _charges(folder: Path | str, skip: str = "") -> Iterator[int]:
    with os.scandir(folder) as entries:
        found = [entry for entry in entries if entry.name != skip]
    for entry in found:
        if entry.is_dir(follow_symlinks=False):
            yield BLOCK + sum(_charges(entry.path))
        else:
            yield BLOCK + entry.stat(follow_symlinks=False).st_size
