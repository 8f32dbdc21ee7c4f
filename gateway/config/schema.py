"""The whole file. `config.example.toml` explains each key."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from automation.proactive import HeartbeatSettings
from automation.spelling import did_you_mean
from channels.platforms import PLATFORMS
from gateway.config.accounts import CalendarAccount, MailAccount
from gateway.config.channels import Binding, ChannelConfig, Transcription
from gateway.config.jobs import CronConfig, WebhookConfig
from gateway.config.models import HooksConfig, ModelConfig, SessionConfig
from gateway.config.proactive import BudgetConfig, CommitmentsConfig, HeartbeatConfig
from gateway.config.source import DEFAULT_AGENT, database_url
from gateway.config.tools import AcpAgent, McpServer, SearchConfig, ToolsConfig
from gateway.config.values import Folder, Id, Language, Secret, Section, Table, Zone, parsed

DEFAULT_MODEL = "default"
BUILT_IN_CHANNELS = ("local", "webhook")


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w-]+", text):
        raise ValueError("a name has only letters, digits, - and _")
    return text


Name = Annotated[str, AfterValidator(_name)]


def _header_value(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("use only ASCII characters, since a browser can send no others")
    return text


class HttpConfig(Section):
    host: str = "127.0.0.1"
    port: int = Field(18790, ge=0, le=65535)
    token: Annotated[Secret, AfterValidator(_header_value)] | None = None
    hooks_token: Secret | None = None
    allowed_hosts: tuple[str, ...] = ()


class AgentConfig(Section):
    workspace: Folder | None = None
    model: str | None = None
    tools: tuple[str, ...] | None = None
    heartbeat: HeartbeatConfig | None = None


class Config(Section):
    timezone: Zone | None = None
    language: Language | None = None
    owners: tuple[Id, ...] = ()
    database: Annotated[str, parsed(database_url)] | None = None
    model: Table[ModelConfig] | None = None
    models: dict[Name, Table[ModelConfig]] = Field(default_factory=dict)
    transcription: Table[Transcription] | None = None
    http: Table[HttpConfig] = Field(default_factory=HttpConfig.model_construct)
    channels: dict[Name, Table[ChannelConfig]] = Field(default_factory=dict)
    agents: dict[Name, Table[AgentConfig]] = Field(default_factory=dict)
    bindings: tuple[Table[Binding], ...] = ()
    session: Table[SessionConfig] = Field(default_factory=SessionConfig.model_construct)
    cron: Table[CronConfig] = Field(default_factory=CronConfig.model_construct)
    webhooks: dict[Name, Table[WebhookConfig]] = Field(default_factory=dict)
    heartbeat: Table[HeartbeatConfig] = Field(default_factory=HeartbeatConfig.model_construct)
    commitments: Table[CommitmentsConfig] = Field(default_factory=CommitmentsConfig.model_construct)
    budget: Table[BudgetConfig] = Field(default_factory=BudgetConfig.model_construct)
    tools: Table[ToolsConfig] = Field(default_factory=ToolsConfig.model_construct)
    search: Table[SearchConfig] = Field(default_factory=SearchConfig.model_construct)
    mail: dict[Name, Table[MailAccount]] = Field(default_factory=dict)
    calendar: dict[Name, Table[CalendarAccount]] = Field(default_factory=dict)
    mcp: dict[Name, Table[McpServer]] = Field(default_factory=dict)
    acp: dict[Name, Table[AcpAgent]] = Field(default_factory=dict)
    hooks: Table[HooksConfig] = Field(default_factory=HooksConfig.model_construct)

    @property
    def all_agents(self) -> dict[str, AgentConfig]:
        return {DEFAULT_AGENT: _PLAIN_AGENT} | self.agents

    @property
    def all_models(self) -> dict[str, ModelConfig]:
        """The first is the default."""
        return ({DEFAULT_MODEL: self.model} if self.model else {}) | self.models

    @property
    def all_heartbeats(self) -> dict[str, HeartbeatSettings]:
        """By agent. An agent's own table changes only the keys that it names."""
        settings = {}
        for name, agent in self.all_agents.items():
            own = agent.heartbeat
            changes = {key: getattr(own, key) for key in own.model_fields_set} if own else {}
            settings[name] = HeartbeatSettings(**dict(self.heartbeat) | changes)
        return settings

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        def check(key: str, name: str | None, known: list[str]) -> None:
            if name is not None and name not in known:
                raise ValueError(f"{key}: '{name}' is not configured.{did_you_mean(name, known)}")

        models, channels = list(self.all_models), list(self.channels)
        for name in set(channels) & set(BUILT_IN_CHANNELS):
            raise ValueError(f"channels.{name}: that name is built in; choose another")
        for owner in self.owners:
            if not re.fullmatch(r"[\w-]+:\S+", owner):
                raise ValueError(f"owners: write '{owner}' as channel:user, as in telegram:111")
            check("owners", owner.partition(":")[0], channels)
        for name, model in self.all_models.items():
            key = "model" if name == DEFAULT_MODEL else f"models.{name}"
            for fallback in model.fallbacks:
                check(f"{key}.fallbacks", fallback, models)
        for name, agent in self.agents.items():
            check(f"agents.{name}.model", agent.model, models)
        check("commitments.model", self.commitments.model, models)
        own = {f"agents.{n}.heartbeat": a.heartbeat for n, a in self.agents.items() if a.heartbeat}
        for key, heartbeat in ({"heartbeat": self.heartbeat} | own).items():
            check(f"{key}.model", heartbeat.model, models)
            check(f"{key}.to", heartbeat.to.channel if heartbeat.to else None, [*channels, "local"])
        for binding in self.bindings:
            check("bindings.agent", binding.agent, list(self.all_agents))
            check("bindings.channel", binding.channel, [*channels, "local"])
        return self

    @model_validator(mode="after")
    def _channels_fit(self) -> Self:
        for name, channel in self.channels.items():
            channel.hide_secrets(name)
            platform = PLATFORMS.get(channel.type or name)
            if not (platform and platform.optional):
                self.check_channel(name)
        return self

    def check_channel(self, name: str) -> None:
        """Raises ValueError. A name in place of an id would match nobody, in silence."""
        channel = self.channels[name]
        channel.check(name)
        if (platform := PLATFORMS.get(channel.type or name)) is None:
            return
        lists = {
            f"channels.{name}.allow_from": [e for e in channel.allow_from if e != "*"],
            f"channels.{name}.allow_groups": [e for e in channel.allow_groups if e != "*"],
            "owners": [owner for owner in self.owners if owner.startswith(f"{name}:")],
            "bindings": [b.place for b in self.bindings if b.channel == name and b.place],
        }
        for key, entries in lists.items():
            pattern = f"(?:{platform.ids})" + ("(?::.+)?" if key == "bindings" else "")
            for entry in entries:
                if not re.fullmatch(pattern, chat := entry.removeprefix(f"{name}:")):
                    raise ValueError(f"{key}: '{entry}' is not an id. /status shows them.")
                if key.endswith("allow_groups") and platform.is_person(chat):
                    raise ValueError(f"{key}: '{entry}' is a person's id, not a group's.")


_PLAIN_AGENT = AgentConfig.model_construct()
