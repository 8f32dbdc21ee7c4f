"""The known platforms, described without importing their libraries."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from channels.contract import Account, Channel


@dataclass(frozen=True)
class Platform:
    connect: Callable[[Account], Channel]
    # True for an id that names a person and also works as the address of their direct chat.
    is_person: Callable[[str], bool] = lambda _: False
    ids: str = ".+"  # what the ids of its people, chats and servers look like


def _on_first_use(adapter: str) -> Callable[[Account], Channel]:
    return lambda account: resolve_name(adapter)(account)


PLATFORMS = {
    "telegram": Platform(
        _on_first_use("channels.telegram.adapter:Telegram"), str.isdecimal, ids=r"-?\d+"
    ),
    # A Discord user's id looks like a channel's, and their direct chat has an id of its own.
    "discord": Platform(_on_first_use("channels.discord.adapter:Discord"), ids=r"\d+"),
    "slack": Platform(
        _on_first_use("channels.slack.adapter:Slack"),
        lambda name: name.startswith(("U", "W")),
        ids=r"[A-Z0-9]+",
    ),
}
