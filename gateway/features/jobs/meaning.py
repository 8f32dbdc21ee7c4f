"""Which reminder a /done or /snooze is about. Where that is not plain, the person is asked."""

import re
from collections.abc import Callable

from automation.arguments import read_id
from automation.cron import views
from automation.cron.lookup import find
from automation.cron.messages import RUN
from automation.cron.reminders import NONE_ARRIVED, arrived, last_sent, last_task, own
from automation.db import Row, Tx
from automation.refusal import Refusal
from channels.contract import Address, Button, Quote, Relation
from channels.words import join, tr
from gateway.features.jobs.listing import MOST_BUTTONS
from gateway.intake.buttons import sent_as
from gateway.intake.commands import Reply, Request, bullets

# What may stand before a reminder's number.
NOUN = re.compile(r"^(?:the |il |l['’])?(?:reminder |promemoria )?(?=#?\d)", re.IGNORECASE)


def meant(tx: Tx, request: Request, words: str = "") -> int | None:
    """The task of its run. A button names that; a person has a number, a reply or some words."""
    origin, at, words = request.origin, request.written_at, NOUN.sub("", words)
    if words and (request.message.pressed or words.startswith(RUN)):
        return read_id(words.removeprefix(RUN))
    if words.lstrip("#").isdecimal():
        return last_task(tx, find(tx, read_id(words), origin))
    if reply := _quote(request, Relation.REPLY):
        return _task_behind(tx, origin.address, reply)
    if (root := _quote(request, Relation.THREAD)) and not arrived(tx, origin, at):
        return _task_behind(tx, origin.address._replace(thread=None), root)
    if not words:
        return int(last_sent(tx, origin, None, at).task)
    wanted = set(words.casefold().split())
    rows = [row for row in _open(tx, request) if wanted <= set(row.body.casefold().split())]
    sole, *others = own(origin, rows) or [None]
    return int(sole.task) if sole and not others else None


def ask(tx: Tx, request: Request, label: str, command: Callable[[int], str]) -> Reply:
    """`command` makes a button's of a task."""
    if not (rows := _open(tx, request)[:MOST_BUTTONS]):
        raise Refusal(NONE_ARRIVED)
    question = tr("Which do you mean?") if len(rows) > 1 else tr("Do you mean this?")
    lines = bullets(views.waiting(row, request.origin) for row in rows)
    buttons = [Button(label + f" {row.id}", command(row.task)) for row in rows]
    return Reply(join("\n\n", [question, lines]), buttons)


def _open(tx: Tx, request: Request) -> list[Row]:
    """Each job's latest run, unless that is done."""
    latest: dict[int, Row] = {}
    for row in arrived(tx, request.origin, request.written_at):
        latest.setdefault(row.id, row)
    return [row for row in latest.values() if not row.done_at]


def _quote(request: Request, relation: Relation) -> Quote | None:
    return next((quote for quote in request.message.quotes if quote.relation == relation), None)


def _task_behind(tx: Tx, address: Address, quote: Quote) -> int | None:
    """By the message's id, since several reminders, their receipts and a list share words."""
    sent = sent_as(tx, address, quote.message_id) if quote.message_id else None
    return sent.ref.id if sent and sent.ref and sent.ref.kind in ("task", "repeat") else None
