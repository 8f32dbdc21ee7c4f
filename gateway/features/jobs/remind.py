"""/remind ends in a job, in buttons to choose from, or with the model. It never guesses."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation.arguments import read_id
from automation.cron import views, wishes
from automation.cron.action import EVERYONE
from automation.cron.lookup import find
from automation.cron.tables import LIVE, State, remind_commands
from automation.cron.wishes import ASK_ZONE, Wish
from automation.db import Row, Tx, upsert
from automation.origin import Origin
from automation.ports import Obstacle
from automation.ref import Ref
from automation.refusal import Refusal
from automation.when.answers import Ambiguous, Reading, Unread
from automation.when.schedule import Schedule, ZoneNeeded
from channels.contract import Button, Incoming, Quote, Relation
from channels.words import detailed, escape, join, tr
from gateway.access.wording import exactly
from gateway.core import Core
from gateway.features.jobs.setting import Setting, being_moved, digest, ends_repeat, picked
from gateway.features.tell import names
from gateway.intake.commands import Reply, Request
from gateway.intake.payloads import LONGEST_QUOTE
from gateway.intake.prompts import quoted
from gateway.redact import storable

LONGEST_LABEL = 40  # that a phone shows whole
NEITHER = "none"  # in place of a reading's digest
_BARE_NAME = re.compile(r"((?:[Rr]icorda |[Rr]emind )?(?:ad? )?([^\W\d]+))[,:]?\s+")
_TWO_NAMES = re.compile(
    r"(?:ricorda )?(?:ad? )?([^\W\d]+)(,? (?:and|ed?|&)|,) (?:ad? )?(@?[^\W\d]\w*)[\s,:]",
    re.IGNORECASE,
)
ONE_PERSON = tr("A reminder is for one person. Set one for each, or use @all in a group.")
_AT_NAME = re.compile(r"(@[^\s,:]+)[\s,:]*")


class Remind:
    def __init__(self, core: Core, setting: Setting) -> None:
        self._core, self._setting = core, setting

    def command(self, tx: Tx, request: Request) -> Reply | str | None:
        origin, message = request.origin, request.message
        wish = _wish_of(tx, request)
        if (wish.quoted or wish.topic) and message.quotes_others:
            origin = replace(origin, untrusted=True)
        earlier = _record(tx, key=wish.key) if message.edited else None
        if earlier and (earlier.choices or {}).get("typed") == _typed(wish):
            return None  # Telegram reports a reaction as an edit.
        if earlier and earlier.with_model:
            return self._hand_over(tx, origin, wish, is_edit=True)
        if earlier and earlier.job:
            wish = self._as_edit(tx, origin, wish, earlier)
        if not self._may_be_for_two(tx, origin, wish):
            return self.answer(tx, origin, self._with_bare_name(tx, origin, wish))
        if not self._model_can_set(origin):
            raise Refusal(ONE_PERSON)
        return self._hand_over(tx, origin, wish, why="It may be for two, who need a reminder each")

    def _may_be_for_two(self, tx: Tx, origin: Origin, wish: Wish) -> bool:
        """In "Anna and Marco at 7 dinner", they may be whom it is for, or part of its text."""
        if wish.to or wish.whom or not (typed := _TWO_NAMES.match(wish.phrase)):
            return False
        known = (n[0] == "@" or self._is_anothers(tx, origin, n) for n in typed.group(1, 3))
        return all(known) if typed[2] == "," else any(known)

    def _is_anothers(self, tx: Tx, origin: Origin, name: str) -> bool:
        """Whether it is the first name of someone else within reach."""
        reach = self._setting.reach
        with suppress(Refusal):
            if reach.may_find(tx, origin, name):
                to = reach.find(tx, origin, name)
                is_first_name = to.name.casefold().split()[:1] == [name.casefold()]
                return is_first_name and to.sender != origin.sender
        return False

    def _with_bare_name(self, tx: Tx, origin: Origin, wish: Wish) -> Wish:
        """In "/remind Anna at 6 bins", Anna is likely whom it is for. A tap settles it."""
        if wish.to or wish.whom or not (typed := _BARE_NAME.match(wish.phrase)):
            return wish
        if not self._is_anothers(tx, origin, name := typed[2]):
            return wish
        with suppress(Refusal):
            try:
                text = self._setting.read(tx, origin, wish).text
            except Ambiguous as ambiguous:
                text = ambiguous.readings[0].text
            except ZoneNeeded:
                text = wish.phrase
            if text.startswith(typed[1]) and text != typed[1]:  # Not so in "May 5 dentist".
                return replace(wish, phrase=wish.phrase[typed.end() :], to=name, needs_tap=True)
        return wish

    def _as_edit(self, tx: Tx, origin: Origin, wish: Wish, earlier: Row) -> Wish:
        """Mending a typo leaves "in 2 hours" where it was. A time that has passed counts anew."""
        from automation.when.moving import as_if_asked

        job = find(tx, earlier.job, origin)
        if job.status == State.REMOVED:
            raise Refusal(
                tr("{job} was cancelled, so your edit changed nothing.", job=views.noun(job))
            )
        known = earlier.choices or {}
        wish = replace(wish, job=job.id, is_whole=True, picked=known.get("picked"))
        first = replace(wish, at=earlier.created_at, had_doses=known.get("doses", 0))

        def read(at: float) -> Schedule:
            return self._setting.read(tx, origin, replace(wish, at=at)).schedule

        with suppress(Refusal):
            if digest(read(first.at).dump()) == known.get("read"):
                return replace(first, keeps_time=True)  # Its course goes on, and any move stays.
            if "first_day" in known:
                had = known["first_day"] if views.runs(tx, 1, job.id) else 0
                first = replace(first, at=as_if_asked(read, first.at, tx.now, had))
            schedule = read(first.at)
            is_course = Schedule.load(job.schedule).recurs  # It does not start again.
            is_ahead = (schedule.next_after(tx.now if is_course else first.at) or 0) > tx.now
            has_doses_left = schedule.recurs and first.had_doses and job.status in LIVE
            if is_ahead or has_doses_left or schedule.start == job.schedule.get("start", -1):
                return first
        return wish

    def answer(self, tx: Tx, origin: Origin, wish: Wish) -> Reply | str | None:
        try:
            return self._store(tx, origin, wish, self._setting.settled(tx, origin, wish))
        except ZoneNeeded:
            wishes.await_zone(tx, origin, wish)
            return ASK_ZONE
        except Ambiguous as ambiguous:
            return offer(tx, origin, wish, ambiguous)
        except Unread:
            if wish.is_the_models or not self._model_can_set(origin):
                raise
            return self._hand_over(tx, origin, wish)

    def _model_can_set(self, origin: Origin) -> bool:
        has_tool = "schedule" in self._core.toolbox.offered(origin)
        return has_tool and bool(self._core.config.all_models)

    def pick(self, tx: Tx, request: Request) -> str | None:
        """A button under the readings that were offered."""
        which, choice = request.action
        row = open_question(tx, request.origin, read_id(which), "readings")
        origin = replace(request.origin, untrusted=Origin.load(row.origin).untrusted)
        wish = Wish.load(row.choices["wish"])
        readings = {
            key: Reading(Schedule.load(schedule), *rest)
            for key, (schedule, *rest) in row.choices["readings"].items()
        }
        if choice == NEITHER:
            wish = replace(wish, writer=request.message.sender_name)
            return self._turn_down(tx, origin, wish, [*readings.values()])
        if choice not in readings:
            raise Refusal(tr("That question is no longer open."))
        wish = replace(wish, picked=picked(readings[choice], readings.values()))
        receipt = self._store(tx, origin, wish, readings[choice])
        if not wish.is_the_models:
            return receipt
        # Into the history, where the model read "Not set yet".
        self._core.bus.post(tx, origin, receipt, ref=Ref.to("inbox", request.work))
        return None

    def _turn_down(self, tx: Tx, origin: Origin, wish: Wish, wrong: list[Reading]) -> str | None:
        if self._model_can_set(origin):
            shown = (detailed(r.schedule.describe(zone=False), r.text[:200]) for r in wrong)
            whom = f" to {quoted(wish.to)}" if wish.to else ""
            why = f"They said no to: {', '.join(map(quoted, shown))}{whom}. Nothing is stored"
            return self._hand_over(tx, origin, wish, why=why)
        _keep(tx, origin, wish, job=wish.job)
        if wish.job:
            return tr(
                "Nothing changed. Name the month and use 24 hours, as in "
                "`/reminders move {id} 5 feb 17:00`.",
                id=wish.job,
            )
        return tr(
            "Nothing was set. Name the month, use 24 hours and put the text in quotes, as in "
            '`/remind 5 feb 17:00 "call Bob"`.'
        )

    def zone_known(self, tx: Tx, person: Origin) -> None:
        """Set what was waiting, read as of when it was asked for."""
        for origin, wish in wishes.take_waiting(tx, person):
            if self._core.directory.obstacle(tx, origin) == Obstacle.NO_ACCESS:
                continue
            try:
                with tx.savepoint():
                    reply = self.answer(tx, origin, wish)
            except Refusal as refusal:
                reply = escape(
                    tr(
                        "I could not set '{phrase}'. {reason}",
                        phrase=wish.phrase[:80],
                        reason=refusal,
                    )
                )
            if reply:
                text, buttons = Reply(reply) if isinstance(reply, str) else reply
                self._core.bus.post(
                    tx, origin, text, buttons=buttons, unprompted=wish.is_the_models
                )

    def _store(self, tx: Tx, origin: Origin, wish: Wish, reading: Reading) -> str:
        job = self._setting.store(tx, origin, wish, reading)
        if wish.key:
            read: dict[str, Any] = {"read": digest(reading.schedule.dump()), "picked": wish.picked}
            if reading.schedule.recurs:
                from automation.when.moving import runs_on_first_day

                read["first_day"] = runs_on_first_day(reading.schedule, wish.at)
                read["doses"] = reading.schedule.doses_after(wish.at)
            _keep(tx, origin, wish, job=job.id, choices=read)
        return escape(views.receipt(job, tx.now, "edited" if wish.job else "set"))

    def _hand_over(
        self,
        tx: Tx,
        origin: Origin,
        wish: Wish,
        is_edit: bool = False,
        why: str = "Code could not read this time",
    ) -> str | None:
        """The model sets it with its tool, whose receipt code writes."""
        if wish.needs_tap and not wish.action:  # The name may as well be part of the text.
            wish = replace(wish, phrase=f"{wish.to} {wish.phrase}", to=None)
        if wish.job:
            task = f"Edit job {wish.job} with the schedule tool"
        elif is_edit:
            task = "They edited their earlier /remind to this. Edit its job with the schedule tool"
        else:
            task = "Set it with the schedule tool"
        to = wish.to or (wish.whom[1] if wish.whom else None)
        task += f", with to: {quoted(to)}" if to else ""
        command = f"/reminders move {wish.job}" if wish.job and wish.action else "/remind"
        words = f"{command} {wish.phrase}\n[{why}. {task}. If unsure, ask.]"
        if wish.action and wish.is_the_models:  # They never wrote this phrase.
            words = f"[{why} for {quoted(wish.action.body[:200])}. Ask what they want.]"
        quotes = Quote(Relation.THREAD, wish.topic), Quote(Relation.REPLY, wish.quoted)
        message = Incoming(
            "",
            origin.address,
            origin.sender,
            words,
            wish.writer,
            written_at=wish.at,
            quotes=tuple(quote for quote in quotes if quote.text),
        )
        self._core.intake.ask(tx, origin, message)
        if wish.key:
            _keep(tx, origin, wish, job=wish.job, with_model=not wish.job)
        return None


def key_of(message: Incoming) -> str:
    return f"{message.address.channel}:{message.address.chat}:{message.message_id or message.id}"


def _wish_of(tx: Tx, request: Request) -> Wish:
    message = request.message
    wish = Wish(
        request.arguments,
        request.written_at,
        key=key_of(message),
        writer=message.sender_name,
        quoted=quoted_in(message, Relation.REPLY) or quoted_in(message, Relation.FORWARD),
        topic=quoted_in(message, Relation.THREAD),
    )
    addressed = _with_addressee(tx, request, wish)
    if addressed is not wish and _names_another(addressed.phrase, message):
        raise Refusal(ONE_PERSON)
    return addressed


def _names_another(rest: str, message: Incoming) -> bool:
    others = "".join(f"|@?{re.escape(storable(p.name).lstrip('@'))}" for p in message.mentions[1:9])
    joined = rf"(?:and|ed?|&|\+) (?:me|io|@[^\s\d]\S*{others}){others}"
    by_name = r"(?-i:(?:and|ed?|&) (?:ad? )?[A-ZÀ-Þ]\w+)"
    return bool(re.match(rf"(?:{joined}|{by_name})(?:[\s,:]|$)", rest, re.IGNORECASE))


def quoted_in(message: Incoming, relation: Relation) -> str:
    quotes = (quote for quote in message.quotes if quote.relation == relation)
    shown = (q.text or ", ".join(a.text or a.name or a.kind for a in q.attachments) for q in quotes)
    return storable(next(shown, "")[:LONGEST_QUOTE]).strip()


def _with_addressee(tx: Tx, request: Request, wish: Wish) -> Wish:
    """Take a leading mention or @name off the phrase."""
    origin, typed = request.origin, _AT_NAME.match(wish.phrase)
    if origin.in_group and typed and names.is_everyone(typed[1]):
        return replace(wish, phrase=wish.phrase[typed.end() :], whom=[EVERYONE, ""])
    for person in request.message.mentions[:1]:
        name = storable(person.name)
        if found := re.match(rf"@?{re.escape(name.lstrip('@'))}(?:[\s,:]+|$)", wish.phrase):
            wish = replace(wish, phrase=wish.phrase[found.end() :])
            if not origin.in_group:
                return replace(wish, to=name)
            sender, here = f"{origin.address.channel}:{person.id}", names.in_group(tx, origin.space)
            known = [p for p in here if p.sender == sender or p.handle == person.id]
            if not known and person.id.startswith("@"):  # Whoever has no handle goes by their name.
                fitting = names.matching(name, here)
                known = fitting if len(fitting) == 1 and not fitting[0].handle else []
            if name.strip("<@>") == person.id:  # A slash command may give only the id.
                name = names.name_of(tx, sender) or name
            return replace(wish, whom=next(([p.sender, p.name] for p in known), [sender, name]))
    if typed and not typed[1][1].isdigit():  # "@5pm" is a time.
        return replace(wish, phrase=wish.phrase[typed.end() :], to=typed[1])
    return wish


def offer(tx: Tx, origin: Origin, wish: Wish, ambiguous: Ambiguous) -> Reply:
    """A button names its reading by a digest, so that one from before an edit picks nothing."""
    wish = replace(wish, key=wish.key or f"{origin.sender}:{wish.at}:{digest(wish.dump())}")
    readings, labels = ambiguous.readings, ambiguous.labels
    stored = [[r.schedule.dump(), *r[1:]] for r in readings]
    choices = {digest(reading): reading for reading in stored}
    row = _keep(tx, origin, wish, job=wish.job, choices={"wish": wish.dump(), "readings": choices})
    lines = [
        f"{n}. " + escape(detailed(label, r.text[:200]))
        for n, (label, r) in enumerate(zip(labels, readings, strict=True), 1)
    ]
    buttons = [
        Button(
            label if len(label) <= LONGEST_LABEL else str(n), f"/pick {row.id} {digest(reading)}"
        )
        for n, (label, reading) in enumerate(zip(labels, stored, strict=True), 1)
    ]
    neither = tr("None of these") if len(readings) > 1 else tr("Not this")
    buttons.append(Button(neither, f"/pick {row.id} {NEITHER}"))
    asks = [ambiguous.question]
    if wish.needs_tap:
        asks = [escape(tr("Shall I remind {name} of this? Tap its time to set it.", name=wish.to))]
        if wish.action:
            asks += [exactly(wish.action.body), *map(escape, views.habits(wish.action))]
    if any(ends_repeat(being_moved(tx, wish), reading.schedule) for reading in readings):
        asks.append(tr("It repeats now. Moved to a single time, it comes only once."))
    return Reply(join("\n", [*asks, "", *lines]), buttons)


def open_question(tx: Tx, origin: Origin, number: int, about: str) -> Row:
    """One that this person was asked in this chat. `about` is a key of its choices."""
    row = _record(tx, id=number)
    asker = Origin.load(row.origin) if row else None
    if not (row and asker and about in (row.choices or ()) and asker.address == origin.address):
        raise Refusal(tr("That question is no longer open."))
    if asker.sender != origin.sender:
        raise Refusal(tr("Only the person who asked can choose."))
    return row


def _typed(wish: Wish) -> str:
    return digest((wish.phrase, wish.to, wish.whom and wish.whom[0]))


def _record(tx: Tx, **which: Any) -> Row | None:
    return tx.first(sa.select(remind_commands).filter_by(**which).with_for_update())


def _keep(tx: Tx, origin: Origin, wish: Wish, **outcome: Any) -> Row:
    values = {"job": None, "with_model": False} | outcome
    values["choices"] = outcome.get("choices", {}) | {"typed": _typed(wish)}
    values |= {"origin": origin.dump(), "created_at": wish.at}
    insert = upsert(remind_commands).values(key=wish.key, **values)
    return tx.one(insert.on_conflict_do_update(["key"], set_=values).returning(remind_commands))
