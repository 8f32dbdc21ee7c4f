"""What `gateway init` is told, how each answer is checked, and the config that comes of it."""

import asyncio
import os
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomlkit
from tomlkit.items import InlineTable

from automation.refusal import Refusal
from gateway.agent.models.address import address_of
from gateway.agent.models.catalog import DEFAULT_NAMES
from gateway.config.editing import read_document, write_document
from gateway.config.load import parse_config
from gateway.config.models import ModelConfig
from gateway.home import Home
from gateway.setup import live

Table = dict[str, Any]

HEADER = "`gateway doctor` checks this file, and `gateway reload` applies an edit."
COMMENTS = {
    "timezone": "each person may set their own with /tz",
    "owners": "channel:user id",
    "provider": '"openai" for any compatible server, or "anthropic"',
    "api_key": 'or "${VARIABLE}", to read it from the environment',
    "allow_from": "user ids; anyone else needs your approval",
    "enabled": "check in on things that people mention; costs model calls",
}
SHAPES = {"owners": list, "model": dict, "channels": dict, "commitments": dict}
ENDPOINT_KEYS = ("provider", "name", "base_url", "api_key")
SERVER_KEYS = ("api", "headers")  # They stay for as long as the server does.


@dataclass
class Answers:
    model: Table = field(default_factory=dict)
    channels: dict[str, Table] = field(default_factory=dict)
    owners: list[str] = field(default_factory=list)
    timezone: str | None = None
    follow_ups: bool | None = None
    voice_key: str | None = None


def ollama_url() -> str:
    """OLLAMA_HOST is Ollama's own variable, and may lack the scheme or the port."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "localhost"
    if "://" not in host:
        host = f"http://{host}" if urlsplit(f"//{host}").port else f"http://{host}:11434"
    return host.removesuffix("/v1") + "/v1"


def endpoint(provider: str, base_url: str | None, api_key: str | None) -> Table:
    if provider == "ollama":
        provider, base_url = "openai", base_url or ollama_url()
    table = {"provider": provider, "base_url": base_url, "api_key": api_key}
    return {key: value.strip() for key, value in table.items() if value}


def model_of(table: Table) -> ModelConfig:
    model = parse_config({"model": table}, os.environ).all_models.popitem()[1]
    if not model.api_key and not model.base_url:
        raise Refusal(f"{model.provider} needs an API key.")
    return model


def offered(table: Table) -> list[str]:
    return asyncio.run(live.model_names(model_of(table)))


def usual_name(table: Table, names: list[str]) -> str | None:
    if not table.get("base_url"):
        return DEFAULT_NAMES[table["provider"]]
    deployment = address_of(model_of(table)).deployment
    return deployment or (names[0] if len(names) == 1 else None)


def with_server_keys(table: Table, earlier: Table) -> Table:
    """The new model, with the earlier one's headers and API if its server is the same."""
    old = earlier.get("model", {})
    servers = [(t.get("provider", "openai"), t.get("base_url")) for t in (table, old)]
    kept = {key: old[key] for key in SERVER_KEYS if key in old}
    return kept | table if servers[0] == servers[1] else table


def hears_voice(table: Table) -> bool:
    """Whether this model's key also serves for voice notes."""
    return parse_config({"model": table}, AnyVariable(os.environ)).transcription is not None


def check_model(table: Table) -> str:
    model = model_of(table)
    works = asyncio.run(live.calls_tools(model))
    lines = [f"{table['name']}: {'it answers and calls tools' if works else live.NO_TOOLS}."]
    if small := asyncio.run(live.small_window(model)):
        lines.append(f"Note: {small[0]}. {small[1]}")
    return "\n".join(lines)


def check_channel(name: str, table: Table) -> str:
    config = parse_config({"channels": {name: table}}, os.environ)
    bot, warnings = asyncio.run(live.bot_of(name, config))
    return "\n".join([f"{name}: connected as {bot}.", *(f"Note: {each}." for each in warnings)])


def usable_config(home: Home) -> tomlkit.TOMLDocument:
    """The present config, without what is too broken to add answers to."""
    try:
        document = read_document(home.config)
    except Refusal:
        return tomlkit.document()
    if isinstance(owner := document.get("owners"), str):
        document["owners"] = [str(owner)]
    for key, kind in SHAPES.items():
        if key in document and not isinstance(document[key], kind):
            del document[key]
    return document


def save(home: Home, answers: Answers) -> Path | None:
    """Settings that were not asked about stay. Returns where the earlier file was kept."""
    document = usable_config(home)
    if not document.body:
        document.add(tomlkit.comment(HEADER))
    _validate(answers, [*document.get("channels", ())])
    _apply(answers, document)
    home.create()
    kept = _keep_copy(home.config) if home.config.exists() else None
    write_document(home.config, document)
    return kept


def _validate(answers: Answers, earlier_channels: list[str]) -> None:
    """Only the answers: a mistake elsewhere in the file is no reason to lose them."""
    channels = {name: {"token": "set"} for name in earlier_channels} | answers.channels
    given = {"model": answers.model, "channels": channels, "owners": answers.owners}
    if answers.voice_key:
        given["transcription"] = {"api_key": answers.voice_key}
    parse_config(given, AnyVariable(os.environ))


class AnyVariable(dict[str, str]):
    """A config may name variables that only its service will have."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> str:
        return "unset"


def _apply(answers: Answers, document: tomlkit.TOMLDocument) -> None:
    owners = list(dict.fromkeys([*document.get("owners", ()), *answers.owners]))
    _set(document, {"timezone": answers.timezone, "owners": owners or None})
    if answers.model:
        model = document.setdefault("model", tomlkit.table())
        keys = (*ENDPOINT_KEYS, *SERVER_KEYS)
        for key in keys:  # The old key must not reach the new server.
            model.pop(key, None)
        _set(model, {key: answers.model.get(key) for key in keys})
    if answers.voice_key:  # It is OpenAI's, so no earlier server stays.
        document["transcription"] = {"api_key": answers.voice_key}
    for name, values in answers.channels.items():
        channels = document.setdefault("channels", tomlkit.table(is_super_table=True))
        if not isinstance(channels.get(name), dict):
            channels[name] = {}
        channel = channels[name]
        _set(channel, values | {"allow_from": None if "allow_from" in channel else []})
    if answers.follow_ups is not None:
        _set(document.setdefault("commitments", tomlkit.table()), {"enabled": answers.follow_ups})


def _set(table: Any, values: Table) -> None:
    for key, value in values.items():
        if value is not None:
            item: Any = tomlkit.item(value)
            if isinstance(value, dict):
                item = tomlkit.inline_table()
                item.update(value)
            if key in COMMENTS and key not in table and not isinstance(table, InlineTable):
                item.comment(COMMENTS[key])
            table[key] = item


def _keep_copy(path: Path) -> Path:
    copies = (path.with_name(f"{path.name}.{number}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    copy.touch(0o600)
    copy.write_bytes(path.read_bytes())
    return copy
