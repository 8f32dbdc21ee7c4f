"""Copies a workspace. Only a starter file that nobody has edited is ever replaced."""

import filecmp
import shutil
from collections.abc import Iterator
from pathlib import Path

from automation.starters import STARTERS
from gateway.setup.openclaw.report import Outcome, Report

LEFT_BEHIND = (".git", ".openclaw", "node_modules", ".venv")


def bring(theirs: Path, ours: Path, agent: str, report: Report, *, dry_run: bool) -> None:
    if not theirs.is_dir():
        return report.skip(f"workspace {agent}", f"there is no folder {theirs}")
    if ours.resolve().is_relative_to(theirs.resolve()):
        return report.skip(f"workspace {agent}", f"{ours} lies in {theirs}")
    name_hooks(theirs, report)
    for file in _files(theirs, theirs, agent, report):
        name = file.relative_to(theirs)
        what, target = f"file {agent}/{name}", ours / name
        try:
            if what in report.done or (target.is_file() and filecmp.cmp(file, target, False)):
                report.add(what, Outcome.PRESENT)
            elif target.resolve() != ours.resolve() / name or _is_edited(target, str(name)):
                report.add(what, Outcome.KEPT, f"yours differs; OpenClaw's is {file}")
                continue
            else:
                if not dry_run:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, target)
                report.add(what, Outcome.IMPORTED)
            report.done.add(what)
        except OSError as error:
            report.skip(what, error)


def name_hooks(folder: Path, report: Report) -> None:
    for hook in sorted(folder.glob("hooks/[!.]*")):
        report.skip(f"hook {hook.name}", "TypeScript cannot run here; write it again in Python")


def _is_edited(target: Path, name: str) -> bool:
    starter = STARTERS.get(name)
    return target.exists() and not (starter and target.read_bytes() == starter.encode())


def _files(root: Path, folder: Path, agent: str, report: Report) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        what = f"file {agent}/{path.relative_to(root)}"
        if path == root / "hooks":
            continue
        if path.name in LEFT_BEHIND:
            report.skip(what, "it belongs to another program")
        elif path.is_symlink():
            report.skip(what, f"it is a link to {path.readlink()}; copy that if you want it")
        elif path.is_dir():
            yield from _files(root, path, agent, report)
        elif path.is_file():
            yield path
        else:
            report.skip(what, "it is not a plain file")
