"""/start and /help."""

from automation.db import Tx
from channels.words import command, detailed, escape, join, tr
from gateway.intake.commands import Commands, Request

GROUPS = {
    tr("Be reminded and kept informed"): "remind reminders done snooze watch followups heartbeat",
    tr("Get work done"): "tasks flow approve deny approvals why",
    tr("Steer this chat"): "stop new reset resume compact queue model",
    tr("Your data"): "memory forget export usage",
    tr("Settings and help"): "language tz mute status help",
}


def greet(tx: Tx, request: Request) -> str:
    return tr(
        "Hello! Ask me anything, or try one of these:\n\n"
        "- `/remind in 10 minutes stretch`\n"
        "- `/watch` and the address of a page or feed, to hear when it changes\n"
        "- Send me a PDF or a photo, with a question about it\n\n"
        "/help lists all that I can do."
    )


def list_commands(commands: Commands, tx: Tx, request: Request) -> str:
    menu, parts = commands.menu(for_owner=request.origin.is_owner), []
    for heading, names in (*GROUPS.items(), (tr("More"), "")):
        listed = [name for name in names.split() or menu if name in menu]
        if lines := ["\n- " + detailed(command(name), escape(menu.pop(name))) for name in listed]:
            parts.append(join("", ["**", heading, "**", *lines]))
    return join("\n\n", parts)
