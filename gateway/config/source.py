"""The file as data. It needs no pydantic, which a command that only lists rows can do without."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import make_url

from automation.ports import T
from automation.refusal import Refusal
from gateway.redact import hide

DEFAULT_AGENT = "main"


def read(path: Path, interpret: Callable[[dict[str, Any]], T]) -> T:
    """Whatever is wrong, in the TOML or for `interpret`, is refused with the file's name."""
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        return interpret(tomllib.loads(text))
    except UnicodeDecodeError:
        raise Refusal(f"{path}: save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        key = re.match(r"\s*([\w.-]+)\s*[=:]", text.split("\n")[int(line[1]) - 1]) if line else None
        where = f"{key[1]}: " if key else ""
        raise Refusal(f'{path}: {where}{error}. TOML writes text as key = "text".') from None
    except (OSError, Refusal) as error:
        raise Refusal(f"{path}: {error}") from None


def expand(value: Any, environment: Mapping[str, str], key: str = "") -> Any:
    def variable(match: re.Match[str]) -> str:
        if match[1] not in environment:
            raise Refusal(f"{key}: the environment variable {match[1]} is not set.")
        return environment[match[1]]

    match value:
        case dict():
            return {k: expand(v, environment, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
        case list():
            return [expand(item, environment, key) for item in value]
        case str():
            return re.sub(r"\$\{(\w+)\}", variable, value)
    return value


def setting(path: Path, key: str, parse: Callable[[str], T]) -> T | None:
    """One key from the top of the file, whatever the rest holds."""

    def interpret(data: dict[str, Any]) -> T | None:
        if key not in data:
            return None
        text = str(expand(data[key], os.environ, key))
        try:
            return parse(text)
        except Refusal as refusal:
            raise Refusal(f"{key}: {refusal}") from None

    return read(path, interpret)


def database_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://")):
        raise Refusal("write the database as a postgresql:// URL, or leave it out for SQLite")
    try:
        hide(make_url(url).password)
    except ValueError:
        raise Refusal("the database URL is malformed; check its host and port") from None
    return url
