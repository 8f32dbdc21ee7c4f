from automation import documents
from automation.hooks.events import Startup

LONGEST = 20_000
PROMPT = "The gateway has just started. Follow BOOT.md, below. With nothing to tell, say NO_REPLY."


def handle(event: Startup) -> None:
    for agent, workspace in event.workspaces.items():
        path = workspace / "BOOT.md"
        text, problem, _ = documents.read(path)
        if len(text) > LONGEST:
            problem = f"is over the limit of {LONGEST:,} characters"
        if problem:
            raise ValueError(f"{path} {problem}")
        if text:
            event.ask(f"{PROMPT}\n\n{text}", agent)
