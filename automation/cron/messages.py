"""A reminder as it arrives."""

from automation.cron.action import Action
from automation.cron.tables import JobRow
from channels.contract import Button, Person
from channels.words import escape, tr

RUN = "run:"
USUAL_SNOOZE = "10m"


def reminder(action: Action, late: str | None = None) -> str:
    """Markdown. `late` says when it was due."""
    if action.sent_by:
        text = tr("Reminder from {name}: {text}", name=action.sent_by, text=action.body)
    else:
        text = tr("Reminder: {text}", text=action.body)
    if late:
        text += "\n" + tr("(late: due {time})", time=late)
    return escape(text)


def repetition(action: Action, is_last: bool) -> str:
    if is_last:
        return escape(tr("Still not done, and I will not ask again: {text}", text=action.body))
    return escape(tr("Still to do: {text}", text=action.body))


def done_command(task: int) -> str:
    """A bare number would be taken for the reminder's, where the command is typed."""
    return f"/done {RUN}{task}"


def buttons(task: int) -> list[Button]:
    # With the time first, it has another subject than Done, which so outlasts its press.
    snooze = f"/snooze {USUAL_SNOOZE} {RUN}{task}"
    return [Button(tr("Done"), done_command(task)), Button(tr("Snooze"), snooze)]


def ping(job: JobRow) -> Person | None:
    """Whom it is for, while it posts to a group on their platform."""
    channel, _, person = job.options.get("whom", "").partition(":")
    if job.space.group and person and job.address.startswith(f"{channel}:"):
        return Person(person, job.options.get("whom_name") or person)
    return None
