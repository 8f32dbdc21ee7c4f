"""The list that /reminders shows."""

from collections.abc import Sequence

from automation.cron import views
from automation.cron.lookup import listed
from automation.cron.messages import done_command
from automation.cron.reminders import awaited
from automation.db import Tx
from automation.origin import Origin
from channels.contract import Button
from channels.words import join, tr
from gateway.intake.commands import Reply, bullets

MOST_LISTED = 30
MOST_BUTTONS = 5
EMPTY = tr("No reminders. Set one with, for example, `/remind in 20 min stretch`.")


def reply(tx: Tx, origin: Origin) -> Reply | str:
    rows, insisting = listed(tx, MOST_LISTED + 1, origin), awaited(tx, origin, MOST_LISTED)
    if not (rows or insisting):
        return EMPTY
    lines = [views.waiting(job, origin) for job in insisting]
    lines += [views.summary(job, tx.now, origin) for job in rows]
    hint = tr("See or change one with `/reminders {id}`.", id=(rows or insisting)[0].id)
    buttons = [Button(tr("Done") + f" {job.id}", done_command(job.task)) for job in insisting]
    buttons += [views.cancel_button(job) for job in rows]
    return Reply(join("\n\n", [shortened(lines), hint]), buttons[:MOST_BUTTONS])


def all_ids(tx: Tx, origin: Origin) -> list[int]:
    """Those behind "and more" too. A repeat that is insisting has two lines, but counts once."""
    every = 1 << 30
    rows = [*awaited(tx, origin, every), *listed(tx, every, origin)]
    return list(dict.fromkeys(job.id for job in rows))


def shortened(lines: Sequence[str]) -> str:
    more = [tr("and more")] if len(lines) > MOST_LISTED else []
    return bullets([*lines[:MOST_LISTED], *more])
