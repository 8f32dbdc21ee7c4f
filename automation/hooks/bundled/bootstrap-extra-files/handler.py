from automation.hooks.events import Bootstrap

MOST = 20


def handle(event: Bootstrap) -> None:
    if not event.private:
        return
    paths, root = event.settings.get("paths", ["projects/*/AGENTS.md"]), event.folder.resolve()
    patterns = [paths] if isinstance(paths, str) else paths
    found = sorted({path.resolve() for pattern in patterns for path in root.glob(pattern)})
    files = [path for path in found if path.is_relative_to(root) and path.is_file()]
    if len(files) > MOST:
        raise ValueError(f"`paths` matches {len(files)} files, and the limit is {MOST}")
    event.files += files
