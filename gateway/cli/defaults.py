"""Typer checks even the default of an option with pydantic, whose import is a fifth of a list's
time. This has it check only what was typed. It depends on Typer's version."""

from typing import Any

from typer.core import _TyperParameter as Parameter

_check = Parameter.process_value


def _check_unless_default(self: Parameter, ctx: Any, value: Any) -> Any:
    return value if value is self.default and not self.required else _check(self, ctx, value)


def trust_defaults() -> None:
    Parameter.process_value = _check_unless_default  # type: ignore[method-assign]
