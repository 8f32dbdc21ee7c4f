"""Lists of tools, as origins carry them. Authority only ever shrinks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from automation.origin import Origin


def among(name: str, patterns: Iterable[str]) -> bool:
    """A pattern is a name, or has `*` for any rest, as in `mail_*`."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def narrowed(origin: Origin, tools: Sequence[str] | None, ask: Sequence[str] = ()) -> Origin:
    """With only the tools that both allow, asking wherever either asks. None allows all."""
    if tools is None:
        tools = origin.tools
    elif origin.tools is not None:
        shared = [name for name in tools if among(name, origin.tools)]
        tools = shared + [name for name in origin.tools if among(name, tools)]
    kept = None if tools is None else tuple(dict.fromkeys(tools))
    return replace(origin, tools=kept, ask=tuple(dict.fromkeys((*origin.ask, *ask))))
