"""Maps openclaw.json to our config."""

import re
from pathlib import Path
from typing import Any

from automation.refusal import Refusal
from gateway.config.load import KEY_VARIABLES, TOKEN_VARIABLES
from gateway.config.schema import DEFAULT_AGENT
from gateway.setup.openclaw import addresses
from gateway.setup.openclaw.merging import Merger
from gateway.setup.openclaw.report import Report
from gateway.setup.openclaw.source import Source, Tree, leftovers

THEIR_TOKENS = {
    "telegram": {"token": "botToken"},
    "discord": {"token": "token"},
    "slack": {"bot_token": "botToken", "app_token": "appToken"},
}
BUILT_IN_SERVERS = {"openrouter": "https://openrouter.ai/api/v1"}
APIS = {
    "openai-completions": "openai",
    "openai-responses": "openai",
    "ollama": "openai",
    "anthropic-messages": "anthropic",
}
BOOKKEEPING = ("meta", "wizard", "$schema")


def slug(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:60]


class Settings:
    def __init__(self, source: Source, merger: Merger, report: Report) -> None:
        self._source, self._merger, self._report = source, merger, report
        self._allowed: dict[str, list[str]] = {}
        self._servers: dict[str, dict[str, Any]] = {}
        self.agents = {DEFAULT_AGENT: DEFAULT_AGENT}  # our name, by their id
        self.workspaces: dict[str, Path] = {}  # their folder, by our name

    def bring(self, owners: list[str]) -> None:
        theirs = self._source.config
        defaults = theirs["agents"]["defaults"]
        if zone := defaults.text("userTimezone"):
            self._merger.put("timezone", zone)
        for name in THEIR_TOKENS:
            self._channel(name, theirs["channels"][name])
        self._owners([*theirs["commands"].entries("ownerAllowFrom"), *owners])
        self._default_model(defaults)
        self._heartbeat("heartbeat", defaults["heartbeat"])
        if not self._source.only_jobs:
            self._agents(theirs["agents"].each("list"), defaults.text("workspace"))
        for name in [*theirs["channels"].data]:
            if name not in (*THEIR_TOKENS, "defaults") and theirs["channels"].take(name):
                self._report.skip(f"channels.{name}", "that platform is not supported")
        for key in BOOKKEEPING:
            theirs.take(key)
        for path in leftovers(theirs.data):
            self._report.skip(path, "")

    def _channel(self, name: str, theirs: Tree) -> None:
        what, variables = f"channels.{name}", TOKEN_VARIABLES[name]
        if not theirs.data:
            return
        if theirs.take("enabled") is False:
            theirs.data.clear()
            return self._report.skip(what, "it was turned off")
        parts = (theirs, theirs["accounts"]["default"])
        table = {}
        for ours, key in THEIR_TOKENS[name].items():
            holder = next((part for part in parts if key in part.data), theirs)
            table[ours] = self._source.secret(holder, key, variables[ours])
        if all(table.values()):
            url = theirs.text("apiRoot")
            self._merger.put(what, table | ({"api_url": url} if url else {}))
        if name not in self._merger.config.channels:
            advice = "add it with `gateway init`, then import again for its allowlist and jobs"
            return self._report.skip(what, f"it has no usable token; {advice}")
        listed = [entry for part in (*parts, theirs["dm"]) for entry in part.entries("allowFrom")]
        listed += self._source.paired(name, self._report)
        if (theirs.text("dmPolicy") or theirs["dm"].text("policy")) == "disabled":
            return self._report.skip(f"{what}.allowFrom", "direct messages were turned off")
        users = {entry: "*" if entry == "*" else addresses.user_id(name, entry) for entry in listed}
        for entry in (entry for entry, user in users.items() if not user):
            self._report.skip(f"{what}.allowFrom {entry}", "only user ids are accepted")
        self._allowed[name] = [user for user in users.values() if user]
        self._merger.extend(f"{what}.allow_from", self._allowed[name])

    def _owners(self, entries: list[str]) -> None:
        owners, channels = [], self._merger.config.channels
        for entry in entries:
            ids = {
                name: addresses.user_id(name, entry) for name in THEIR_TOKENS if name in channels
            }
            fitting = {name: user for name, user in ids.items() if user}
            if len(fitting) > 1:
                fitting = {n: u for n, u in fitting.items() if u in self._allowed.get(n, ())}
            if len(fitting) == 1:
                owners += [f"{name}:{user}" for name, user in fitting.items()]
            else:
                self._report.skip(f"owner {entry}", "it is not one user's id on one channel here")
        self._merger.extend("owners", owners)

    def _default_model(self, defaults: Tree) -> None:
        if (name := _primary(defaults)) and (table := self._model(name)):
            if "model" not in self._merger.document:
                others = map(self._named_model, defaults["model"].entries("fallbacks"))
                table |= {"fallbacks": names} if (names := [*filter(None, others)]) else {}
            keyless = not table.keys() & {"api_key", "base_url"}
            self._merger.put("model", table, f"{name}; set its `api_key`" if keyless else name)

    def _named_model(self, name: str) -> str | None:
        if slug(name) not in self._merger.config.models and (table := self._model(name)):
            self._merger.put(f"models.{slug(name)}", table, name)
        return slug(name) if slug(name) in self._merger.config.models else None

    def _model(self, name: str) -> dict[str, Any] | None:
        provider, _, model = name.partition("/")
        if provider not in self._servers:
            self._servers[provider] = self._server(provider)
        if not model or not self._servers[provider]:
            self._report.skip(f"model {name}", "its server is unknown; use `gateway init`")
            return None
        table = self._servers[provider] | {"name": model}
        for entry in self._source.config["models"]["providers"][provider].each("models"):
            if entry.data.get("id") == model and (window := entry.data.get("contextWindow")):
                table["context_window"] = window
        return table

    def _server(self, provider: str) -> dict[str, Any]:
        theirs = self._source.config["models"]["providers"][provider]
        url, api = theirs.text("baseUrl") or BUILT_IN_SERVERS.get(provider), theirs.text("api")
        kind = APIS.get(api) if api else provider if provider in KEY_VARIABLES else "openai"
        if not kind or (not url and provider != kind):
            return {}
        if url and "ollama" in (api, provider):
            url = url.rstrip("/").removesuffix("/v1") + "/v1"
        key = self._source.secret(theirs, "apiKey", f"{provider.upper()}_API_KEY")
        table = {"provider": kind, "base_url": url, "api_key": key}
        return {name: value for name, value in table.items() if value}

    def _heartbeat(self, key: str, theirs: Tree) -> None:
        if every := theirs.text("every"):
            self._merger.put(f"{key}.every", f"{every}m" if every.isdecimal() else every)
        if {"start", "end"} <= (hours := theirs["activeHours"]).data.keys():
            self._merger.put(f"{key}.active_hours", f"{hours.text('start')}-{hours.text('end')}")
        if theirs.data.get("target") == "none":
            self._report.skip(f"{key} target none", "here, alerts go to your main chat")
            theirs.take("target")
        elif (to := theirs.text("to")) is not None:
            try:
                channels = [*self._merger.config.channels]
                place = addresses.address(theirs.text("target"), to, None, channels)
                self._merger.put(f"{key}.to", place)
            except Refusal as refusal:
                self._report.skip(f"{key}.to", refusal)
        elif theirs.data.get("target") == "last":  # our default
            theirs.take("target")

    def _agents(self, listed: list[Tree], workspace: str | None) -> None:
        self.workspaces[DEFAULT_AGENT] = self._source.workspace(workspace, "workspace")
        marked = [agent for agent in listed if agent.take("default")]
        for agent in listed:
            theirs = agent.text("id") or DEFAULT_AGENT
            is_default = agent is (marked or listed)[0]
            name = DEFAULT_AGENT if is_default else slug(theirs) or "agent"
            if name == DEFAULT_AGENT and not is_default:
                name = "openclaw-main"
            self.agents[theirs], key = name, f"agents.{name}"
            if (folder := agent.text("workspace")) or not is_default:
                self.workspaces[name] = self._source.workspace(folder, f"workspace-{theirs}")
            if not is_default:
                self._merger.put(key, {}, "add [[bindings]] to give it chats")
            if (model := _primary(agent)) and (ours := self._named_model(model)):
                self._merger.put(f"{key}.model", ours)
            self._heartbeat(f"{key}.heartbeat", agent["heartbeat"])


def _primary(agent: Tree) -> str | None:
    return agent.text("model") or agent["model"].text("primary")
