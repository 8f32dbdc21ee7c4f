"""Which reminder a /done or /snooze is about. Where that is not plain, the person is asked."""

import re
from collections.abc import Callable

from automation.arguments import read_id
from automation.cron import views
from automation.cron.copies import snoozed_run, snoozed_task
from automation.cron.lookup import find
from automation.cron.messages import RUN
from automation.cron.reminders import NONE_ARRIVED, arrived, last_task, latest, own, sent_in
from automation.db import Row, Tx
from automation.origin import Origin
from automation.refusal import Refusal
from channels.contract import Address, Button, Quote, Relation
from channels.words import join, tr
from gateway.features.jobs.listing import MOST_BUTTONS
from gateway.intake.buttons import sent_as
from gateway.intake.commands import Reply, Request, bullets

# What may stand before a reminder's number.
NOUN = re.compile(r"^(?:the |il |l['’])?(?:reminder |promemoria )?(?=#?\d)", re.IGNORECASE)
LONGEST_NAME = 6  # words
ARTICLES = {"the", "my", "il", "lo", "la", "l", "i", "gli", "le"}


def meant(tx: Tx, request: Request, words: str = "") -> int | None:
    """The task of its run. A button names that; a person has a number, a reply or some words."""
    origin, at, words = request.origin, request.written_at, NOUN.sub("", words)
    if words and (request.message.pressed or words.startswith(RUN)):
        return read_id(words.removeprefix(RUN))
    if words.lstrip("#").isdecimal():
        return last_task(tx, find(tx, read_id(words), origin))
    here, named = arrived(tx, origin, at), _named(_last_runs(tx, request), words)
    if reply := _quote(request, Relation.REPLY):
        task = _task_behind(tx, origin.address, reply)
    elif (root := _quote(request, Relation.THREAD)) and not here:
        task = _task_behind(tx, origin.above.address, root)
    elif words:
        named = _one_of_each(tx, origin, own(origin, named))
        sole, *others = [row for row in named if not row.done_at] or named[:1] or [None]
        return int(sole.task) if sole and not others else None
    elif not here:
        raise Refusal(NONE_ARRIVED)
    else:
        return last.task if (last := latest(origin, here, at)) else None
    if task and named and not _named([sent_in(tx, origin, task)], words):
        return None  # It replies to one, and names another.
    return task


def which_and_when(tx: Tx, request: Request, is_time: Callable[[str], bool]) -> tuple[str, str]:
    """The two parts of `/snooze 3 1h`. Either may be missing."""
    words = NOUN.sub("", request.arguments).split()
    for word in words:
        if word.startswith((RUN, "#")):
            return word, " ".join(other for other in words if other != word)
    rows = _last_runs(tx, request)
    for count in range(min(len(words), LONGEST_NAME), 0, -1):
        which, when = " ".join(words[:count]), " ".join(words[count:])
        is_number = which in (str(row.id) for row in rows)
        if not (is_number or _named(rows, which)) or (when and not is_time(when)):
            continue
        if not is_time(request.arguments):
            return which, when
        if is_number and when:
            raise Refusal(
                tr(
                    "Is {id} the reminder or part of the time? Write /snooze #{id} {when}, or the "
                    "time in full, as in /snooze 5 feb 17:00.",
                    id=which,
                    when=when,
                )
            )
    return "", request.arguments


def ask(tx: Tx, request: Request, words: str, label: str, command: Callable[[int], str]) -> Reply:
    """`words` may narrow the choice, and `command` makes a button's of a task."""
    if not (come := _last_runs(tx, request)):
        raise Refusal(NONE_ARRIVED)
    rows = _one_of_each(tx, request.origin, [row for row in come if not row.done_at])
    if named := _named(rows, words):
        reply = _quote(request, Relation.REPLY)
        replied = reply and _task_behind(tx, request.origin.address, reply)
        rows = [row for row in rows if row in named or row.task == replied]
    if not (rows := rows[:MOST_BUTTONS]):
        raise Refusal(tr("Every reminder that has come here is marked done."))
    question = tr("Which do you mean?") if len(rows) > 1 else tr("Do you mean this?")
    lines = bullets(views.waiting(row, request.origin) for row in rows)
    buttons = [Button(label + f" {row.id}", command(row.task)) for row in rows]
    return Reply(join("\n\n", [question, lines]), buttons)


def _last_runs(tx: Tx, request: Request) -> list[Row]:
    """One for each job. Under a message that opened a thread, those of the chat around it."""
    origin, at = request.origin, request.written_at
    rows = arrived(tx, origin, at)
    if not rows and _quote(request, Relation.THREAD):
        rows = arrived(tx, origin.above, at)
    last: dict[int, Row] = {}
    for row in rows:
        last.setdefault(row.id, row)
    return list(last.values())


def _one_of_each(tx: Tx, origin: Origin, rows: list[Row]) -> list[Row]:
    """A reminder gives way to the copy of the asker, or of the person it is for."""
    copies = {(snoozed_task(row.key), row.sender) for row in rows}

    def has_copy(row: Row) -> bool:
        run = snoozed_run(tx, row)
        return bool(copies & {(run, origin.sender), (run, row.options.get("whom"))})

    return [row for row in rows if not has_copy(row)]


def _named(rows: list[Row], words: str) -> list[Row]:
    wanted = _words(words) - ARTICLES
    return [row for row in rows if wanted and wanted <= _words(row.body)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _quote(request: Request, relation: Relation) -> Quote | None:
    return next((quote for quote in request.message.quotes if quote.relation == relation), None)


def _task_behind(tx: Tx, address: Address, quote: Quote) -> int | None:
    """By the message's id, since several reminders, their receipts and a list share words."""
    sent = sent_as(tx, address, quote.message_id) if quote.message_id else None
    return sent.ref.id if sent and sent.ref and sent.ref.kind in ("task", "repeat") else None
