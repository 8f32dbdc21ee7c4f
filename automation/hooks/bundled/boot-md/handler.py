from automation.hooks.events import Startup

LONGEST = 20_000
PROMPT = "The gateway has just started. Follow BOOT.md, below. With nothing to tell, say NO_REPLY."


def handle(event: Startup) -> None:
    for agent, workspace in event.workspaces.items():
        path = workspace / "BOOT.md"
        text = path.read_text("utf-8-sig").strip() if path.is_file() else ""
        if len(text) > LONGEST:
            raise ValueError(f"{path} is over the limit of {LONGEST:,} characters")
        if text:
            event.ask(f"{PROMPT}\n\n{text}", agent)
