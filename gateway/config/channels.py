"""Bot accounts, and which agent answers where."""

from pydantic import ConfigDict, Field

from automation.spelling import did_you_mean
from channels.contract import Account
from channels.platform import USUAL_SETTINGS
from channels.platforms import PLATFORMS
from gateway.config.models import OPENAI_URL, Key, Url, is_openai
from gateway.config.values import Duration, Id, Section, Trimmed
from gateway.redact import hide


class ChannelConfig(Section):
    """The keys that all platforms share. Each names its others in its folder."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Trimmed] = Field(init=False)

    type: str | None = None
    api_url: str | None = None
    allow_from: tuple[Id, ...] = ()
    allow_groups: tuple[Id, ...] = ()
    rate_limit: bool = True

    def account(self, name: str) -> Account:
        own = self.__pydantic_extra__
        usual = {key: own[key] for key in ("app_token", "gateway_url", "command") if key in own}
        token = own.get("token") or own.get("bot_token", "")
        return Account(name, token, api_url=self.api_url, settings=own, **usual)

    def hide_secrets(self, name: str) -> None:
        platform = PLATFORMS.get(self.type or name)
        for known in (USUAL_SETTINGS, platform.settings if platform else {}):
            hide(*(self.__pydantic_extra__.get(key) for key in known if known[key].secret))

    def check(self, name: str) -> None:
        """Raises ValueError for a key that its platform does not take, or one that it lacks."""
        platform = PLATFORMS.get(self.type or name)
        keys = [*(platform.settings if platform else USUAL_SETTINGS), *type(self).model_fields]
        for key in self.__pydantic_extra__:
            if key not in keys:
                hint = did_you_mean(key, keys) or f" The keys here are: {', '.join(keys)}."
                raise ValueError(f"channels.{name}.{key}: there is no such key.{hint}")
        if platform and (lacking := platform.lacks(self.account(name))):
            raise ValueError(f"channels.{name}: it needs {lacking}")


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
    name: str | None = None
    base_url: Url = OPENAI_URL
    api_key: Key = ""
    timeout: Duration = 120

    @property
    def model(self) -> str:
        """OpenAI is retiring whisper-1, but it is the name that other servers know."""
        return self.name or ("gpt-transcribe" if is_openai(self.base_url) else "whisper-1")

    @property
    def lacks_key(self) -> bool:
        return not self.api_key and is_openai(self.base_url)
