"""Changes the config file, keeping its comments and its line endings."""

import os
from pathlib import Path

import tomlkit

from automation.refusal import Refusal


def read_document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    except UnicodeDecodeError:
        raise Refusal(f"{path}: save the file as UTF-8.") from None
    except tomlkit.exceptions.TOMLKitError as error:
        raise Refusal(f"{path}: {error}") from None


def write_document(path: Path, document: tomlkit.TOMLDocument) -> None:
    """All at once, and never readable by others, since a config holds secrets."""
    path = path.resolve()
    ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(0o600)
    try:
        with draft.open("w", encoding="utf-8", newline=ending) as file:
            tomlkit.dump(document, file)
            file.flush()
            os.fsync(file.fileno())  # Else a power cut could leave an empty config.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
