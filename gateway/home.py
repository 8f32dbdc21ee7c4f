"""The folder that holds all state."""

import fcntl
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from automation.refusal import Refusal


def expanded(path: str | Path) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise Refusal(
            f"'{path}' names no user's home. For a folder in yours, start with ~/"
        ) from None


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls) -> Self:
        root = expanded(os.environ.get("GATEWAY_HOME") or "~/.gateway").absolute()
        if root.is_file():
            raise Refusal(
                f"{root} is a file. GATEWAY_HOME names a folder, which holds config.toml."
            )
        return cls(root)

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def database(self) -> Path:
        return self.root / "gateway.db"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def lock(self) -> IO[str]:
        """Held until the file is closed or the process ends."""
        for _ in range(5):  # `in_use` holds it for an instant.
            if file := self._try_lock(fcntl.LOCK_EX):
                return file
            time.sleep(0.02)
        raise Refusal(f"A gateway is already running in {self.root}.")

    def in_use(self) -> bool:
        if file := self._try_lock(fcntl.LOCK_SH):
            file.close()
        return file is None

    def _try_lock(self, mode: int) -> IO[str] | None:
        self.create()
        file = (self.root / "gateway.lock").open("a")
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file
