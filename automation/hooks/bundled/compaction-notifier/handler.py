from automation.hooks.events import Compaction


def handle(event: Compaction) -> None:
    if event.in_chat and event.name == "session:compact:before":
        event.reply(f"Summarising {event.count} earlier messages to make room.")
    elif event.in_chat:
        event.reply("The summary is done.")
