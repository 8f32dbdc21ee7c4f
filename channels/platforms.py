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


def _on_first_use(adapter: str) -> Callable[[Account], Channel]:
    return lambda account: resolve_name(adapter)(account)


PLATFORMS = {
    "telegram": Platform(_on_first_use("channels.telegram.adapter:Telegram"), str.isdecimal),
}
