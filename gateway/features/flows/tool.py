"""The `flow` tool."""

from dataclasses import replace

import orjson
import sqlalchemy as sa

from automation.arguments import read_id
from automation.cron import views
from automation.cron.action import Action
from automation.cron.action import Kind as JobKind
from automation.cron.jobs import Jobs
from automation.cron.lookup import of_flow
from automation.cron.promises import SCHEDULED
from automation.db import Tx
from automation.flows.definition import Definition, Kind
from automation.flows.service import Flows
from automation.flows.views import drafts, draw, headline, show
from automation.ports import Call, Ending, Question, Tool
from automation.refusal import Refusal
from automation.when.schedule import Schedule
from channels.markdown import code_block, escape
from channels.words import join, tr
from gateway.agent.progress import Progress
from gateway.agent.toolbox import parameters
from gateway.bus.inbox import MESSAGE, work_of
from gateway.core import Core
from gateway.features.flows.commands import overview
from gateway.features.flows.plans import describe
from gateway.store.tables import inbox

ACTIONS = ["list", "run", "propose", "save", "revise", "show", "cancel"]
DESCRIPTION = (
    "Durable multi-step work. propose runs steps once; save keeps them, and `when` schedules them. "
    "To change a waiting request, repeat it under its name. revise replaces a running flow's draft."
)
STEPS = "{id, one of command (argv), prompt, approval, wait, send}. May use {{ steps.ID.output }}"


class FlowTool:
    def __init__(self, core: Core, flows: Flows, jobs: Jobs) -> None:
        self._core, self._flows, self._jobs = core, flows, jobs
        schema = parameters(
            "action",
            action={"type": "string", "enum": ACTIONS},
            name={"type": ["string", "integer"], "description": "Or a running flow's number"},
            input={"type": "object"},
            steps={"type": "array", "items": {"type": "object"}, "description": STEPS},
            when="",
            draft="",
            step="",
        )
        self.tool = Tool(
            "flow", DESCRIPTION, schema, self._use, question=self._question, owner_only=True
        )

    def _use(self, tx: Tx, call: Call) -> str:
        flows, origin, name = self._flows, call.origin, str(call.arguments.get("name", ""))
        match call.arguments["action"]:
            case "list":
                return overview(flows, tx, origin)
            case "run" | "propose":
                return self._start(tx, call)
            case "save":
                return self._save(tx, call)
            case "revise":
                draft, step = call.arguments.get("draft", ""), call.arguments.get("step")
                flows.revise(tx, read_id(name), origin, draft, step)
                return "They are being shown the new draft, and asked again."
            case "show" if origin.in_owner_space and name.lower() in flows.library.files():
                return self._saved(name.lower())
            case "show":
                return self._running(tx, call, read_id(name))
        flows.cancel(tx, read_id(name), origin)
        return "Cancelled."

    def _running(self, tx: Tx, call: Call, number: int) -> str:
        """Outputs may hold outsiders' text, so only the drafts that `revise` replaces are given."""
        flow = show(tx, number, call.origin)
        readable = {step["id"] for step in flow["steps"] if step["output"]}
        parts = [f"{headline(flow)}\n{draw(flow)}"]
        for name, draft in drafts(tx, number).items():
            if name in readable:
                parts.append(f"The draft of step {name}:\n{draft.output}")
                call.origin = replace(
                    call.origin, untrusted=call.origin.untrusted or draft.untrusted
                )
        return "\n\n".join(parts)

    def _saved(self, name: str) -> str:
        """`save` replaces a flow whole, so the model has to see what it is changing."""
        library = self._flows.library
        library.load(name)  # It refuses a file that is too large, or cannot be read.
        return library.files()[name].read_text("utf-8-sig")

    def _start(self, tx: Tx, call: Call) -> str:
        definition = self._definition(call)
        number = self._flows.start(tx, definition, call.origin, call.arguments.get("input"))
        if definition.proposed and call.claim.work.kind == MESSAGE and not self._asks(call):
            started = tr("I started flow {id} ({name}):", id=number, name=definition.name)
            text = join("\n\n", [escape(started), describe(definition)])
            self._core.bus.post(tx, call.origin, text, unprompted=False)
        call.claim.save(tx, **{SCHEDULED: True})
        return f"Started flow {number}. It goes on by itself, and tells this chat if it stops."

    def _save(self, tx: Tx, call: Call) -> str:
        name = self._definition(call).name.strip().lower()
        receipt = tr("Saved. Start it with /flow run {name}", name=name)
        if schedule := self._schedule(tx, call):
            if old := of_flow(tx, name, call.origin):  # A second job would run it twice.
                job = self._jobs.edit(tx, old, schedule=schedule, by=call.origin)
            else:
                job = self._jobs.add(tx, call.origin, schedule, Action(JobKind.FLOW, name))
            receipt = views.receipt(job, tx.now, "edited" if old else "set")
            call.claim.save(tx, **{SCHEDULED: True})
        self._flows.library.save(name, call.arguments["steps"])  # Last: it cannot be undone.
        self._core.bus.post(tx, call.origin, escape(receipt), unprompted=False)
        return f"{receipt}\n[They have been shown this.]"

    def _schedule(self, tx: Tx, call: Call) -> Schedule | None:
        from automation.when.reading import read_schedule

        when, zone = call.arguments.get("when"), self._core.directory.zone(tx, call.origin)
        # From the turn's start, so that the owner's yes is for the time that they were shown.
        return read_schedule(when, call.claim.work.created_at, zone) if when else None

    def _definition(self, call: Call) -> Definition:
        name, steps = str(call.arguments.get("name", "")), call.arguments.get("steps", [])
        if call.arguments["action"] == "run" and not steps:
            return self._flows.check(name, call.origin)
        if not steps:
            raise Refusal("give `steps`. To move a saved flow's job, use the schedule tool's edit")
        definition = self._flows.library.proposal(name or "proposed", steps)
        if definition.has(Kind.COMMAND) and not self._has_shell(call):
            raise Refusal("command steps need the shell tool, which is not available here")
        return definition

    def _has_shell(self, call: Call) -> bool:
        return "shell" in self._core.toolbox.offered(call.origin)

    def _asks(self, call: Call) -> bool:
        """Whether the flow could do what the turn itself could not do unasked."""
        definition, origin = self._definition(call), call.origin
        if definition.proposed:  # Each of its commands asks when its turn comes.
            return origin.untrusted and definition.has(Kind.PROMPT)
        reaches_out = definition.has(Kind.COMMAND) or any(step.to for step in definition.steps)
        as_written = origin.in_owner_space and not call.arguments.get("input")
        return origin.untrusted or (reaches_out and not (as_written and self._has_shell(call)))

    def _question(self, tx: Tx, call: Call) -> Question | None:
        action = call.arguments["action"]
        if call.arguments.get("when") and action != "save":
            raise Refusal("`when` goes only with save")
        if call.arguments.get("input") and action == "save":
            raise Refusal(
                "save keeps no `input`, and a job gives none. Put the values in the steps"
            )
        if action not in ("run", "propose", "save"):
            return None
        definition = self._definition(call)
        self._withdraw_earlier(tx, call)
        if action == "save":
            parts = self._may_i_save(tx, call, definition)
        elif self._asks(call):
            parts = [escape(tr("May I start the flow {name}?", name=definition.name))]
        else:
            return None
        if definition.proposed:
            parts += [describe(definition), tr("To change it, tell me what should differ.")]
        if given := call.arguments.get("input"):
            parts.append(code_block(orjson.dumps(given, option=orjson.OPT_INDENT_2).decode()))
        return Question(join("\n\n", parts))

    def _may_i_save(self, tx: Tx, call: Call, flow: Definition) -> list[str]:
        if not call.origin.in_owner_space or not call.arguments.get("name"):
            raise Refusal("save needs a name, and works only in the owner's direct chats")
        lines = [tr("May I save the flow {name}?", name=flow.name)]
        if (name := flow.name.strip().lower()) in self._flows.library.files():
            lines.append(tr("It replaces the flow of that name."))
        if schedule := self._schedule(tx, call):
            lines.append(tr("Its schedule: {schedule}.", schedule=schedule.describe()))
            if old := of_flow(tx, name, call.origin):
                lines.append(tr("That becomes the schedule of job {id}.", id=old.id))
        if flow.has(Kind.COMMAND):
            lines.append(tr("Its commands will then run without asking."))
        return [escape(join(" ", lines))]

    def _withdraw_earlier(self, tx: Tx, call: Call) -> None:
        """A changed draft replaces the one that still waits, so that only one can be approved."""
        work = call.claim.work
        waiting = sa.select(inbox).filter_by(
            conversation=work.conversation, sender=call.origin.sender, status="waiting"
        )
        for row in tx.all(waiting.where(inbox.c.id < work.id)):
            progress = Progress.of(work_of(row))
            for asked in (
                (each["function"] for each in progress.unanswered()[:1]) if progress else ()
            ):
                name = orjson.loads(asked["arguments"]).get("name")
                if (asked["name"], name) == (call.name, call.arguments.get("name")):
                    self._core.inbox.end(tx, Ending.CANCELLED, inbox.c.id == row.id)
