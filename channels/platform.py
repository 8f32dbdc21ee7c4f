"""How a folder describes its platform, in a `settings.py` that imports no library."""

import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import NamedTuple

from channels.contract import Account, Channel


class Setting(NamedTuple):
    """A key of `[channels.NAME]`."""

    help: str = ""  # with one, `gateway init` asks for it and has an option for it
    variable: str = ""  # the environment variable that fills it
    openclaw: str = ""  # its name in openclaw.json
    secret: bool = False


# What an `Account` has fields for. A platform that names no settings takes these.
USUAL_SETTINGS = {
    **dict.fromkeys(("token", "bot_token", "app_token"), Setting(secret=True)),
    **dict.fromkeys(("gateway_url", "command"), Setting()),
}


@dataclass(frozen=True)
class Platform:
    connect: Callable[[Account], Channel]
    # True for an id that names a person and also works as the address of their direct chat.
    is_person: Callable[[str], bool] = lambda _: False
    ids: str = ".+"  # what the ids of its people, chats and servers look like
    settings: Mapping[str, Setting] = field(default_factory=lambda: USUAL_SETTINGS)
    # What an account lacks, as in "the bot's token", or nothing.
    lacks: Callable[[Account], str] = lambda _: ""
    hint: str = ""  # where its credentials come from
    user_ids: str = ""  # for the importer, where they are narrower than `ids`
    chat_ids: str = ""
    command_mark: str = "/"  # with which the gateway's own words show its commands
    # It comes as an extra. So no variable turns it on, and a plugin may have taken its name:
    # its settings are checked only once the plugins have loaded.
    optional: bool = False

    @property
    def asked(self) -> dict[str, Setting]:
        return {key: setting for key, setting in self.settings.items() if setting.help}


def lacks_token(account: Account) -> str:
    return "" if account.token else "the bot's token"


def on_first_use(adapter: str, extra: str = "") -> Callable[[Account], Channel]:
    """`adapter` is `module:Class`, and `extra` the one that installs its library."""

    def connect(account: Account) -> Channel:
        try:
            build: Callable[[Account], Channel] = resolve_name(adapter)
        except ModuleNotFoundError as error:
            if not extra:
                raise
            pip = f"{shlex.quote(sys.executable)} -m pip install -c constraints.txt"
            fix = f"in the gateway's checkout, run {pip} '.[{extra}]'"
            raise ValueError(f"{error.name} is not installed; {fix}") from error
        return build(account)

    return connect
