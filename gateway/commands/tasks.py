"""/tasks and /why. Both see only the space in which they are asked."""

from automation.arguments import read_id
from automation.db import Tx
from automation.refusal import Refusal
from automation.tasks import views
from automation.tasks.ledger import OPEN
from automation.units import local
from channels.markdown import escape
from gateway.commands.registry import Request
from gateway.core import Core
from gateway.upkeep import why

MOST_LISTED = 10
STORIES = 2  # of each kind


class TaskCommands:
    def __init__(self, core: Core) -> None:
        self._core = core

    def tasks(self, tx: Tx, request: Request) -> str:
        origin = request.origin
        verb, _, which = request.arguments.lower().partition(" ")
        if verb == "cancel":
            task = views.find(tx, read_id(which), origin.space)
            if not origin.is_owner and task.origin["sender"] != origin.sender:
                raise Refusal(f"Only the owner, or whoever started task {task.id}, can cancel it.")
            self._core.ledger.cancel_or_refuse(tx, task)
            return f"Cancelled task {task.id}."
        if verb not in ("", "list"):
            raise Refusal("Use /tasks, or /tasks cancel with a number.")
        # Open tasks come first, however old.
        lists = (views.listed(tx, MOST_LISTED, origin.space, status) for status in (*OPEN, None))
        zone, lines = self._core.directory.zone(tx, origin), []
        for task in {task.id: task for rows in lists for task in rows}.values():
            state = task.status
            if task.delivery != "none":
                state += f", delivery: {task.delivery}"
            when = f"{local(task.created_at, zone):%a %H:%M}"
            lines.append(escape(f"Task {task.id}, {task.kind}, {when}, {state}: {task.title[:60]}"))
        return "\n".join(f"- {line}" for line in lines) or "No tasks."

    def why(self, tx: Tx, request: Request) -> str:
        origin = request.origin
        if request.arguments:
            stories = [why.explain(tx, request.arguments, origin.space)]
        else:
            stories = why.recent(tx, STORIES, origin)
        if not stories:
            return "Nothing here is scheduled, waiting, skipped or undelivered."
        zone = self._core.directory.zone(tx, origin)
        told = ("\n- ".join(map(escape, [story.summary, *story.lines(zone)])) for story in stories)
        return "\n\n".join([*told, escape(f"Times are in {zone or 'UTC'}.")])
