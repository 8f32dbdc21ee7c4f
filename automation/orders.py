"""Standing orders: the files that enter every system prompt, and the programs in them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from automation import documents, marks
from automation.origin import Origin, Space
from automation.ports import Turn
from automation.refusal import Refusal
from channels.words import tr

PUBLIC = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md")
MEMORY = "MEMORY.md"
PRIVATE = ("USER.md", MEMORY)
LONGEST = 20_000  # characters of one file in the prompt
ELSEWHERE = "The files above hold for all chats, and are not in your folder."
# The owner's AGENTS.md is everyone's, so what they say in confidence must not go there.
WHERE_OWNERS_GO = (
    "Lasting instructions go in USER.md, or in AGENTS.md if all members may read them."
)
WHERE_OTHERS_GO = "Lasting instructions for this chat go in AGENTS.md in your folder."

_HEADING = re.compile(rf"{documents.FENCE}|^ {{0,3}}(?P<level>#{{1,6}})(?P<title>.*)", re.M)
_PROGRAM = re.compile(r"[\s*_]*program[\s*_]*:(.+)", re.I)
_RULE = re.compile(r"(\s*)([-*+]\s+)?[*_`]*(tools|ask)[*_`\s]*:(.*)", re.I)
_DRESS = r"[\s\[\]`*_\"'“”‘’.]*+"
_TOOL = re.compile(rf"{_DRESS}([\w.-]*?_\*(?!\*)|[\w.-]*?){_DRESS}")  # `mail_*` is a pattern
_BULLET = re.compile(r"(\s*)[-*+]\s(.*)")


class Orders:
    def __init__(
        self, folder: Callable[[Space], Path], report: Callable[[str, Path, str, str], None]
    ) -> None:
        """`report` hears the agent, the file, its version and what is wrong with it."""
        self._report = report
        self._paths = lru_cache(1024)(lambda space, names: [folder(space) / n for n in names])

    def public(self, agent: str) -> list[Path]:
        return [*self._paths(Space.of(agent), PUBLIC)]

    def section(self, origin: Origin, turn: Turn) -> str:
        public, own = self.render(origin.agent, self.public(origin.agent)), []
        has_folder = self._paths(origin.space, ("",))[0].exists()  # Most chats have none.
        if has_folder and not origin.space.is_owners:  # Their own come after the owner's.
            found = (path for path in self._paths(origin.space, PUBLIC) if path.exists())
            own = [path for path in found if not marks.is_marked(path.parent, path)]
        if has_folder and turn.private_context and not turn.light:
            own += self._paths(origin.space, PRIVATE)
        # Two files may have one name, and the model can edit only the second.
        between = "" if origin.space.is_owners or not public else ELSEWHERE
        where = WHERE_OWNERS_GO if origin.space.is_owners else WHERE_OTHERS_GO
        return "\n\n".join(filter(None, [where, public, between, self.render(origin.agent, own)]))

    def render(self, agent: str, paths: Iterable[Path]) -> str:
        parts = []
        for path in paths:
            text, problem, version = documents.read(path)
            if len(text) > LONGEST:
                kept = "last" if path.name == MEMORY else "first"  # New memories are at the end.
                problem = (
                    tr(
                        "has {count:,} characters, and I read only the last {limit:,}",
                        count=len(text),
                        limit=LONGEST,
                    )
                    if path.name == MEMORY
                    else tr(
                        "has {count:,} characters, and I read only the first {limit:,}",
                        count=len(text),
                        limit=LONGEST,
                    )
                )
                text = text[-LONGEST:] if path.name == MEMORY else text[:LONGEST]
                text += f"\n[This file is too long: only its {kept} part is shown.]"
            if problem:
                self._report(agent, path, version, problem)
            if text:
                parts.append(f"<{path.name}>\n{text}\n</{path.name}>")
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    text: str  # the whole section, with its heading
    tools: tuple[str, ...] | None = None  # None leaves all that the job has
    ask: tuple[str, ...] = ()
    problem: str | None = None  # why it must not run


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def program(workspace: Path, name: str) -> Program:
    """Reads files. Refuses a program that is missing or unclear."""
    known = programs(workspace)
    found = [each for each in known if name_key(each.name) == name_key(name)]
    if not found:
        others = (
            " " + tr("There are: {names}.", names=", ".join(each.name for each in known))
            if known
            else ""
        )
        raise Refusal(tr("There is no '## Program: {name}' in AGENTS.md.", name=name[:80]) + others)
    if found[0].problem:
        raise Refusal(
            tr("Program '{name}': {problem}.", name=found[0].name, problem=found[0].problem)
        )
    return found[0]


def programs(workspace: Path) -> list[Program]:
    found = []
    for file in PUBLIC:
        text, problem, _ = documents.read(workspace / file)
        if problem:
            raise Refusal(tr("{file} {problem}.", file=file, problem=problem))
        found += programs_in(file, text)
    uses = Counter(name_key(each.name) for each in found)
    return [
        replace(each, problem=tr("another has the same name"))
        if uses[name_key(each.name)] > 1
        else each
        for each in found
    ]


def programs_in(file: str, text: str) -> list[Program]:
    found = []
    headings = [heading for heading in _HEADING.finditer(text) if heading["level"]]
    for index, heading in enumerate(headings):
        if title := _PROGRAM.match(heading["title"]):
            ends = (
                later.start()
                for later in headings[index + 1 :]
                if later["level"] <= heading["level"] or _PROGRAM.match(later["title"])
            )
            section = text[heading.start() : next(ends, None)].strip()
            found.append(_program(title[1].strip(" \t\xa0#*_`"), file, section))
    return found


def _program(name: str, file: str, text: str) -> Program:
    rules: dict[str, tuple[str, ...]] = {}
    lines = text.splitlines()
    try:
        for number, line in enumerate(lines):
            if rule := _RULE.match(line):
                key, depth = rule[3].lower(), len(rule[1]) + bool(rule[2])
                inline = rule[4].lstrip("*_`").strip()
                value = inline or _list_below(lines[number + 1 :], depth)
                rules[key] = rules.get(key, ()) + _tool_names(key, value)
    except Refusal as refusal:
        return Program(name, file, text, (), problem=str(refusal))
    return Program(name, file, text, rules.get("tools"), rules.get("ask", ()))


def _list_below(lines: list[str], depth: int) -> str:
    items = []
    for line in filter(str.strip, lines):
        bullet = _BULLET.match(line)
        if not bullet or len(bullet[1]) < depth or _RULE.match(line):
            break
        items.append(bullet[2])
    return ",".join(items)


def _tool_names(key: str, value: str) -> tuple[str, ...]:
    found = [_TOOL.fullmatch(word) for word in re.split(r"[,;]|\band\b", value)]
    names = [match[1] for match in found if match]
    if len(names) < len(found) or value == "*":
        raise Refusal(
            tr("write tool names with commas between them, as in '{key}: fetch, shell'", key=key)
        )
    names = [name.lower() if name[1:].islower() or name.isupper() else name for name in names]
    return tuple(name for name in names if name not in ("", "none"))
