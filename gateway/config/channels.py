"""Bot accounts, and which agent answers where."""

from channels.contract import Account
from gateway.config.values import Duration, Id, Secret, Section


class ChannelConfig(Section):
    type: str | None = None
    token: Secret = ""
    bot_token: Secret = ""
    app_token: Secret = ""
    api_url: str | None = None
    gateway_url: str | None = None
    command: str = "/agent"
    allow_from: tuple[Id, ...] = ()
    allow_groups: tuple[Id, ...] = ()
    rate_limit: bool = True

    def account(self, name: str) -> Account:
        token = self.token or self.bot_token
        return Account(name, token, self.app_token, self.api_url, self.gateway_url, self.command)


class Binding(Section):
    agent: str
    channel: str
    chat: Id | None = None
    group: Id | None = None

    @property
    def place(self) -> str:
        """Empty for the whole channel. It may be written as an address."""
        return (self.chat or self.group or "").removeprefix(f"{self.channel}:")


class Transcription(Section):
    name: str = "whisper-1"
    base_url: str = "https://api.openai.com/v1"
    api_key: Secret = ""
    timeout: Duration = 120
