"""A .tar.gz whose last member lists every other one with its checksum."""

import gzip
import io
import json
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Callable
from hashlib import file_digest
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import Any

from automation.refusal import Refusal

MANIFEST = "manifest.json"
FORMAT = 1


class Writer:
    def __init__(self, tar: tarfile.TarFile, spool: Path, skip: Callable[[Path], bool]) -> None:
        self._tar, self._spool, self._skip = tar, spool, skip
        self._entries: dict[str, str] = {}
        self.files = 0

    def add(self, path: Path, name: str) -> None:
        """A link stays a link. Sockets, pipes and whatever has just vanished are left out."""
        try:
            facts = path.lstat()
            member = tarfile.TarInfo(name)
            member.mode, member.mtime = facts.st_mode & 0o700, int(facts.st_mtime)
            if stat.S_ISLNK(facts.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, str(path.readlink())
                self._store(member)
            elif stat.S_ISDIR(facts.st_mode):
                member.type = tarfile.DIRTYPE
                self._store(member)
                for child in sorted(path.iterdir()):
                    if not self._skip(child):
                        self.add(child, f"{name}/{child.name}")
            elif stat.S_ISREG(facts.st_mode):
                self._add_file(path, member)
        except FileNotFoundError:
            return

    def _add_file(self, path: Path, member: tarfile.TarInfo) -> None:
        # Through a copy, since the agent may be writing the file.
        with path.open("rb") as source, TemporaryFile(dir=self._spool) as copy:
            shutil.copyfileobj(source, copy)
            member.size = copy.tell()
            self._entries[member.name] = _checksum(copy)
            copy.seek(0)
            self._tar.addfile(member, copy)
        self.files += 1

    def _store(self, member: tarfile.TarInfo) -> None:
        self._entries[member.name] = _describe(member)
        self._tar.addfile(member)

    def finish(self, facts: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **facts, "entries": self._entries}, indent=1).encode()
        member = tarfile.TarInfo(MANIFEST)
        member.size = len(text)
        self._tar.addfile(member, io.BytesIO(text))


def unpack(file: Path, folder: Path) -> dict[str, Any]:
    """Fill an empty folder and verify it. Returns the manifest."""
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            entries, links = _extract(tar, folder)
            while stream.read(1 << 20):  # gzip's own checksum is at the very end.
                pass
        if entries.pop(MANIFEST, None) is None:
            raise ValueError("it has no manifest")
        manifest: dict[str, Any] = dict(json.loads((folder / MANIFEST).read_bytes()))
        if manifest.get("format") != FORMAT:
            raise ValueError("its format is unknown to this release")
        if differing := entries.items() ^ dict(manifest.get("entries", {})).items():
            raise ValueError(f"{min(differing)[0]!r} does not match the manifest")
        for link in links:  # Last, so that nothing is written through one.
            path = folder / link.name
            if len(PurePosixPath(link.name).parts) < 3 or path.parent.resolve() != path.parent:
                raise ValueError(f"{link.name!r} may not be a link")
            path.symlink_to(link.linkname)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError) as why:
        raise Refusal(f"{file} is damaged, or is not a backup: {why}. Nothing changed.") from None
    return manifest


def _extract(tar: tarfile.TarFile, folder: Path) -> tuple[dict[str, str], list[tarfile.TarInfo]]:
    entries, links, room = {}, [], shutil.disk_usage(folder).free
    for member in tar:
        name, path = PurePosixPath(member.name), folder / member.name
        if name.is_absolute() or ".." in name.parts or member.name in entries:
            raise ValueError(f"it has the name {member.name!r}")
        if (room := room - member.size) < 0:
            raise Refusal(f"There is no room in {folder.parent} for this backup. Nothing changed.")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        entries[member.name] = _describe(member)
        if member.isdir():
            path.mkdir(0o700, exist_ok=True)
        elif member.issym():
            links.append(member)
        elif member.isfile() and (source := tar.extractfile(member)):
            with path.open("x+b") as target:
                shutil.copyfileobj(source, target)
                entries[member.name] = _checksum(target)
            path.chmod(member.mode & 0o700 | 0o600)
            os.utime(path, (member.mtime, member.mtime))
        else:
            raise ValueError(f"{member.name!r} is not a file, a folder or a link")
    return entries, links


def _describe(member: tarfile.TarInfo) -> str:
    return f"link to {member.linkname}" if member.issym() else "folder"


def _checksum(file: io.BufferedRandom) -> str:
    file.seek(0)
    return file_digest(file, "sha256").hexdigest()
