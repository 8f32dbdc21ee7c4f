"""`/memory`, `/forget` and `/export`. What needs the disk waits its turn in the chat's lane."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from automation import state
from automation.cron.tables import LIVE, jobs
from automation.db import Tx
from automation.origin import Origin
from automation.ports import Claim, Ending, Work
from automation.ref import Ref
from automation.refusal import Refusal
from automation.times import MINUTE, local, show_date
from channels.contract import Button
from channels.words import escape, join, tr, trn
from gateway.bus import snapshots
from gateway.core import Core
from gateway.features.memory import erasing, spaces
from gateway.features.memory.notes import OLDER, Entry, Notes, is_one, matching
from gateway.features.memory.tool import LONGEST_MEMORY, MOST_LISTED
from gateway.intake.commands import Reply, Request, bullets
from gateway.store.tables import turns
from gateway.tools.disk import on_disk

WORK = "memory"
ASKED = "forget-asked:"  # with a space, a key in `state`: the open question and its time
ASKED_FOR = 10 * MINUTE
EVERYTHING = ("all", "everything", "tutto")
LARGEST_EXPORT = 49_000_000  # Telegram takes 50 MB.


class MemoryCommands:
    def __init__(self, core: Core, notes: Callable[[Origin], Notes]) -> None:
        self._core, self._notes = core, notes

    def memory(self, tx: Tx, request: Request) -> None:
        _refuse_arguments(request)
        self._queue(tx, request)

    def export(self, tx: Tx, request: Request) -> None:
        _refuse_arguments(request)
        _refuse_members_of_groups(request.origin)
        self._queue(tx, request)

    def forget(self, tx: Tx, request: Request) -> Reply | str | None:
        word, rest = request.action
        if not word or len(request.arguments) > 2 * LONGEST_MEMORY:
            raise Refusal(tr("Write /forget and some words of an entry, or /forget all."))
        if word.strip(".!") in EVERYTHING and not rest:
            return self._ask(tx, request)
        if word in ("all", "nothing") and rest.isdecimal():
            return self._decide(tx, request, rest, erase=word == "all")
        self._queue(tx, request)
        return None

    def _ask(self, tx: Tx, request: Request) -> Reply:
        origin, number = request.origin, str(request.work)
        _refuse_members_of_groups(origin)
        state.put(tx, ASKED + origin.space, [number, tx.now])
        question = (
            tr("Erase this group's history, memory, files, reminders, tasks and follow-ups?")
            if origin.in_group
            else tr("Erase your history, memory, files, reminders, tasks and follow-ups?")
        )
        warning = tr("It cannot be undone. /export gives you a copy first.")
        return Reply(
            join(" ", [question, warning, erasing.out_of_reach(origin.space)]),
            [
                Button(tr("Erase everything"), f"/forget all {number}"),
                Button(tr("Keep it"), f"/forget nothing {number}"),
            ],
        )

    def _decide(self, tx: Tx, request: Request, number: str, *, erase: bool) -> str | None:
        origin = request.origin
        _refuse_members_of_groups(origin)
        asked, at = state.get(tx, ASKED + origin.space) or ("", 0)
        if erase and (asked != number or tx.now > at + ASKED_FOR):
            raise Refusal(tr("That question has expired, so I erased nothing. Send /forget all."))
        state.put(tx, ASKED + origin.space, None)
        if not erase:
            return tr("I erased nothing.")
        erasing.request(tx, spaces.own(self._core, origin), origin)
        return None

    def _queue(self, tx: Tx, request: Request) -> None:
        payload = {"command": request.name, "text": request.arguments, "asked": request.work}
        self._core.inbox.enqueue(tx, WORK, request.origin, payload, background=False)

    async def run(self, claim: Claim) -> None:
        work, file = claim.work, None
        try:
            if work.payload["command"] == "export":
                text, file = await on_disk(self._pack, work.origin)
            elif work.payload["command"] == "forget":
                text = await self._forget(claim)
            else:
                entries = await on_disk(self._notes(work.origin).entries)
                text = await self._core.store.read(self._describe, work.origin, entries)
        except Refusal as refusal:
            text = escape(str(refusal))
        await claim.finish(self._say, work, text, file)

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        if ending in (Ending.ERROR, Ending.KEPT_CRASHING):
            name = work.payload["command"]
            self._say(tx, work, tr("I could not finish /{name}. Please try again.", name=name))

    def _say(self, tx: Tx, work: Work, text: str, file: Path | None = None) -> None:
        ref = Ref.to("inbox", work.payload["asked"])
        post = partial(self._core.outbox.post, tx, work.origin, ref=ref, unprompted=False)
        post(text)
        if file:  # A platform shows it in place of its message's text.
            post(escape(file.name), file=file)

    async def _forget(self, claim: Claim) -> str:
        notes, text = self._notes(claim.work.origin), claim.work.payload["text"]
        # After a crash, the same words could match another entry.
        found = [Entry(*entry) for entry in claim.work.progress.get("found", ())]
        found = found or await on_disk(lambda: matching(notes.entries(), text))
        if not found:
            return tr("No entry has those words, so I forgot nothing. /memory shows them all.")
        if not is_one(found):
            several = tr("{count} entries match, so I forgot nothing. Which one?", count=len(found))
            return join("\n\n", [several, bullets(e.text for e in found[:MOST_LISTED])])
        await claim.commit(partial(claim.save, found=[list(entry) for entry in found]))
        await on_disk(notes.remove, found)
        kept = tr("Our conversations are still kept. /forget all erases them too.")
        return join("\n\n", [tr("I forgot this:"), bullets([found[0].text]), kept])

    def _describe(self, tx: Tx, origin: Origin, entries: Sequence[Entry]) -> str:
        current = [str(entry) for entry in entries if not entry.file.startswith(OLDER)]
        parts = [tr("I remember this:"), bullets(current)] if current else [tr("No fact is saved.")]
        said = sa.select(sa.func.count(), sa.func.min(turns.c.created_at))
        count, first = tx.one(said.where(turns.c.space == origin.space))
        live = sa.select(sa.func.count()).where(jobs.c.space == origin.space)
        kept = []
        if older := len(entries) - len(current):
            kept.append(trn("{count} older fact", "{count} older facts", older))
        if count:
            day = show_date(local(first, self._core.directory.zone(tx, origin)).date())
            kept.append(
                trn("{count} exchange since {day}", "{count} exchanges since {day}", count, day=day)
            )
        if count := tx.scalar(live.where(jobs.c.status.in_(LIVE))):
            kept.append(trn("{count} reminder or job", "{count} reminders and jobs", count))
        if kept:
            parts += [tr("I also keep:"), bullets(kept)]
        advice = tr(
            "/forget TEXT removes a fact. /export sends all that I keep, with any files, and "
            "/forget all erases it."
        )
        return join("\n\n", [*parts, advice])

    def _pack(self, origin: Origin) -> tuple[str, Path]:
        from gateway.features.memory.export import LEFT_OUT, export

        core = self._core
        with TemporaryDirectory() as folder:
            file = Path(folder, "export.zip")
            left_out = export(core, spaces.own(core, origin), file, LARGEST_EXPORT)
            if file.stat().st_size > LARGEST_EXPORT:
                raise Refusal(
                    tr("It is too large to send. The owner can run: gateway people export")
                )
            copy = snapshots.take(core.home, file, core.clock.now())
        text = tr("Here are the history, memory, jobs and files that I keep.")
        if left_out:
            text += " " + trn(
                "{count} file is left out; {name} says why.",
                "{count} files are left out; {name} says why.",
                left_out,
                name=LEFT_OUT,
            )
        return text, copy


def _refuse_arguments(request: Request) -> None:
    if request.arguments:
        raise Refusal(tr("Send /{name} with nothing after it.", name=request.name))


def _refuse_members_of_groups(origin: Origin) -> None:
    if origin.in_group and not origin.is_owner:
        raise Refusal(tr("In a group, only the owner can do that. For your own data, write to me."))
