"""The file tools."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from automation import marks, orders
from automation.db import Tx
from automation.heartbeat import checklist
from automation.heartbeat.tables import checklists_for
from automation.origin import Origin
from automation.ports import Call, Question, Tool
from automation.refusal import Refusal
from channels.words import escape, tr
from gateway.access.wording import exactly
from gateway.agent.calls import Blocked, person_wrote_mark
from gateway.agent.models import images
from gateway.agent.toolbox import parameters
from gateway.bus import snapshots
from gateway.core import Core
from gateway.redact import MARK, holds_secret
from gateway.tools import disk, edits, effects
from gateway.tools.disk import on_disk
from gateway.tools.documents import LARGEST, OFFSET, Documents, page
from gateway.tools.folders import Folders, matches, real, under, with_links
from gateway.tools.skills import with_base

PAGE = 40_000  # characters that one read returns
MOST_LISTED = 500
LARGEST_SENT = 50_000_000
STANDING_ORDERS = (*orders.PUBLIC, effects.BOOT)
EXTRA_FILES = "bootstrap-extra-files"


class Files:
    def __init__(self, core: Core, folders: Folders, documents: Documents) -> None:
        self._core, self._folders, self._documents = core, folders, documents

    def tools(self) -> list[Tool]:
        return [
            Tool(
                "read_file",
                "Read text, PDF, Word or Excel, or see an image. Paths start at your folder.",
                parameters("path", path="", offset=OFFSET),
                run=self._read,
            ),
            Tool(
                "write_file",
                "Create or replace a file.",
                parameters("path", "content", path="", content=""),
                run=self._write,
                question=self._question,
                restores=("content",),
            ),
            Tool(
                "edit_file",
                "Replace the exact text `old` with `content`. Without `old`, append.",
                parameters("path", "content", path="", old="", content=""),
                run=self._write,
                question=self._question,
                restores=("old", "content"),
            ),
            Tool(
                "list_files",
                "List a folder.",
                parameters(path=""),
                run=lambda call: on_disk(self._list, call),
            ),
            Tool(
                "send_file", "Send a file to the chat.", parameters("path", path=""), run=self._send
            ),
        ]

    async def _read(self, call: Call) -> str:
        path, data = await on_disk(self._open, call)
        if images.is_image(data):
            if len(data) > images.LARGEST:
                raise Refusal(f"an image of over {images.LARGEST // 1_000_000} MB cannot be shown")
            call.images.append(path)
            return f"[The image {path.name}]"
        text = with_base(await self._documents.text(data), path)
        return page(text, call.arguments.get("offset", 0), PAGE) or "[Empty.]"

    def _open(self, call: Call) -> tuple[Path, bytes]:
        path = self._folders.locate(call.origin, call.arguments["path"])
        data = disk.read_bytes(path, LARGEST)
        if marks.is_marked(self._folders.root(call.origin), path):
            call.origin = replace(call.origin, untrusted=True)
        return path, data

    def _list(self, call: Call) -> str:
        folder = self._folders.locate(call.origin, call.arguments.get("path", "."))
        if not folder.exists() and folder == self._folders.root(call.origin):
            return "[Empty.]"
        entries = sorted(folder.iterdir())
        lines = [_entry(entry) for entry in entries[:MOST_LISTED]]
        if len(entries) > MOST_LISTED:
            lines.append(f"[And {len(entries) - MOST_LISTED} more.]")
        return "\n".join(lines) or "[Empty.]"

    async def _send(self, call: Call) -> str:
        path = await on_disk(self._sendable, call)
        post = partial(self._core.outbox.post, file=path, unprompted=False)
        await call.claim.commit(post, call.origin, escape(path.name))
        return f"{path.name} is on its way to the chat."

    def _sendable(self, call: Call) -> Path:
        """A copy, since the file may be written again before it is sent."""
        path = self._folders.locate(call.origin, call.arguments["path"])
        if not 0 < disk.size_of_file(path) <= LARGEST_SENT:
            raise Refusal(f"{path.name} is empty, or over {LARGEST_SENT // 1_000_000} MB")
        if holds_secret(path.read_bytes()):
            raise Blocked(f"{path.name} holds one of the gateway's secrets, so it cannot be sent")
        return snapshots.take(self._core.home, path, self._core.clock.now())

    def _question(self, _: Tx, call: Call) -> Question | None:
        origin, arguments = call.origin, call.arguments
        path = self._folders.locate(origin, arguments["path"], writing=True)
        if not self._needs_approval(origin, path):
            return None
        name = escape(str(path.relative_to(self._folders.root(origin))))
        new = exactly(arguments["content"])
        if call.name == "write_file":
            change = tr("May I write {name}? It would hold only this:", name=name) + f"\n{new}"
        elif arguments.get("old"):
            facts = {"name": name, "old": exactly(arguments["old"]), "new": new}
            change = tr("May I edit {name}? I would replace\n{old}\nwith\n{new}", **facts)
        else:
            change = tr("May I add this to {name}?", name=name) + f"\n{new}"
        if self._is(origin, path, *orders.PUBLIC):
            change += "\n" + tr(
                "That file is not private: I read it in every member's and group's chat."
            )
        return Question(change)

    def _needs_approval(self, origin: Origin, path: Path) -> bool:
        if not origin.in_owner_space:  # Another folder gives orders only to its own space.
            return False
        guarded = (*STANDING_ORDERS, checklist.FILE) if origin.untrusted else STANDING_ORDERS
        return (
            path.name.casefold() in map(str.casefold, STANDING_ORDERS)
            or self._is(origin, path, *guarded)
            or under(path, with_links(self._folders.skills(origin.agent)))
            or (self._is_extra(origin, path) and not self._is(origin, path, *orders.PRIVATE))
        )

    def _is_extra(self, origin: Origin, path: Path) -> bool:
        """Whether a hook puts it in the system prompt, or would once it exists."""
        if path in self._folders.added_to_prompts:
            return True
        hooks, parts = self._core.config.hooks, path.relative_to(self._folders.root(origin)).parts
        if EXTRA_FILES not in hooks.enabled:
            return False
        paths = hooks.settings.get(EXTRA_FILES, {}).get("paths", "projects/*/AGENTS.md")
        patterns = paths if isinstance(paths, list) else [paths]
        return any(matches(parts, Path(str(pattern)).parts) for pattern in patterns)

    async def _write(self, call: Call) -> str:
        name, content = call.arguments["path"], call.arguments["content"]

        def compose(path: Path) -> str:
            literal = person_wrote_mark(call)
            if call.name == "edit_file":
                old = call.arguments.get("old", "")
                return edits.edited(disk.current(path), old, content, literal)
            return (
                edits.restored(content, disk.current(path), literal) if MARK in content else content
            )

        root = self._folders.root(call.origin)
        path = await on_disk(partial(self._folders.locate, writing=True), call.origin, name)
        await self._change(call, path, partial(compose, path))
        is_checklist = path.name.casefold() == checklist.FILE.casefold()
        followed = await self._core.store.read(checklists_for, call.origin) if is_checklist else []
        remark = await on_disk(effects.remark, self._core.config, call.origin, path, root, followed)
        return f"Saved {name}. {remark}".strip()

    async def _change(self, call: Call, path: Path, compose: Callable[[], str]) -> None:
        origin, root = call.origin, self._folders.root(call.origin)
        name, addition = call.arguments["path"], call.arguments["content"]
        quota = None if origin.in_owner_space else self._core.config.tools.space_megabytes * 1e6
        if self._is(origin, path, marks.LIST, *([marks.RECEIVED] if quota else [])):
            raise Blocked(f"{name} is for the gateway to write; write somewhere else")
        # Outside text is approved, or shown, or else marks the file.
        unseen = origin.untrusted and not self._needs_approval(origin, path)
        in_prompt = (*orders.PUBLIC, *orders.PRIVATE)
        if unseen and (self._is(origin, path, *in_prompt) or self._is_extra(origin, path)):
            unseen = False
            if len(addition) > orders.LONGEST:
                raise Refusal(f"{path.name} holds at most {orders.LONGEST} characters")
            # Told first, so that a crash cannot leave a memory that no one has seen.
            notice = tr(
                "After reading outside content, I am saving to {name}:", name=escape(path.name)
            )
            post = partial(self._core.outbox.post, unprompted=False)
            await call.claim.commit(post, origin, notice + f"\n{exactly(addition)}")
        await on_disk(disk.write, path, compose, root, quota, unseen)

    def _is(self, origin: Origin, path: Path, *names: str) -> bool:
        """Whether the path is, or lies in, one of these, by whatever link."""
        root = self._folders.root(origin)
        return under(path, (real(root / name) for name in names))


def _entry(path: Path) -> str:
    if path.is_symlink():
        return f"{path.name} (link)"
    return f"{path.name}/" if path.is_dir() else f"{path.name} ({path.stat().st_size} bytes)"
