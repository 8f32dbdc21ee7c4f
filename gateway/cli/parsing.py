"""Typer checks even an option that was not typed, with pydantic, whose import takes a fifth of a
list's time. So a line that has nothing to check goes past that.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

F = TypeVar("F", bound=Callable[..., Any])


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # After a command's name, `--help` is that command's.
        self.add_help_option = not args or args[0] not in self.commands
        return super().parse_args(ctx, args)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        defaults = {each.name: each.default for each in self.params if not each.required}
        is_json = args == ["--json"] and "as_json" in defaults
        if (args and not is_json) or len(defaults) < len(self.params):
            return super().parse_args(ctx, args)
        ctx.params = defaults | ({"as_json": True} if is_json else {})
        return []


class Commands(typer.Typer):
    def __init__(self, **settings: Any) -> None:
        super().__init__(cls=_Group, **settings)

    def command(self, name: str | None = None, **settings: Any) -> Callable[[F], F]:
        return super().command(name, cls=_Command, **settings)
