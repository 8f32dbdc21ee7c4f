import json

from automation.hooks.events import Command


def handle(event: Command) -> None:
    fields = ("time", "command", "agent", "address", "sender")
    (event.home / "logs").mkdir(exist_ok=True)
    with (event.home / "logs" / "commands.log").open("a", encoding="utf-8") as log:
        print(json.dumps({name: getattr(event, name) for name in fields}), file=log)
