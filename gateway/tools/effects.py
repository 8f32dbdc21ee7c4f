"""Says when a file that the gateway reads will not do what its writer expects."""

from pathlib import Path

from automation import documents, orders
from automation.heartbeat import checklist
from automation.origin import Origin
from gateway.config.schema import Config

BOOT, BOOT_HOOK = "BOOT.md", "boot-md"
READ = (*orders.PUBLIC, *orders.PRIVATE, checklist.FILE, BOOT)


def remark(
    config: Config, origin: Origin, path: Path, root: Path, followed: list[str | None]
) -> str:
    """For the model. Blocks. `followed` is from `checklists_for`."""
    if path.parent.name == "flows" and path.suffix == ".toml":
        return "A file in your folder is no flow. The flow tool's save makes one."
    if path == root / "config.toml":
        return "It is not the gateway's config, which only the owner can edit, outside the chat."
    name = next((name for name in READ if name.casefold() == path.name.casefold()), None)
    if name is None:
        return ""
    if not (root / name).exists() or not path.samefile(root / name):
        return f"Only {name} at the top of your folder is read by itself."
    if name == BOOT:
        runs = origin.in_owner_space and BOOT_HOOK in config.hooks.enabled
        return "" if runs else f"It runs only for the owner, with the hook {BOOT_HOOK} enabled."
    if name == checklist.FILE:
        return _of_checklist(config, origin, path, followed)
    if len(documents.read(path).text) > orders.LONGEST:
        return f"Only {orders.LONGEST:,} characters of it are read, so shorten it."
    return ""


def _of_checklist(config: Config, origin: Origin, path: Path, followed: list[str | None]) -> str:
    if not config.all_heartbeats[origin.agent].every:
        return "It does not run, since the heartbeat is off in the config. Use schedule."
    if None not in followed:
        first = "/heartbeat off, which drops the checklist that they typed, and " * bool(followed)
        return f"It runs only once the owner sends {first}/heartbeat on here. Or use schedule."
    problems = checklist.read(path).problems
    return f"But it {'; '.join(problems[:3])}." if problems else ""
