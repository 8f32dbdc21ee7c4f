"""The configured calendars. Each is made at its first use, and then remembers where it lives."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from automation.origin import Origin
from automation.refusal import Refusal
from channels.words import tr
from gateway.config.schema import Config
from gateway.core import Core
from gateway.features.accounts import chosen

if TYPE_CHECKING:
    from gateway.features.calendar.calendars import Calendar


def is_address(name: str) -> bool:
    return bool(re.match(r"(?i)\s*(https?|webcals?)://", name))


class Accounts:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._made: dict[str, Calendar] = {}

    def called(self, name: str, origin: Origin, stays: bool = False) -> "dict[str, Calendar]":
        """`name` is an account's, an ICS address, or empty for every account."""
        from gateway.features.calendar.calendars import Calendar

        config = self._core.config
        if is_address(name):
            if not self._core.toolbox.policy(origin)("fetch", False):
                raise Refusal(tr("Web addresses cannot be read here."))
            return {"ics": Calendar(name, config.tools.fetch_allow, stays=stays)}
        for each in (names := chosen("calendar", name, config.calendar)):
            if each not in self._made:
                self._made[each] = Calendar.of(config.calendar[each], config.tools.fetch_allow)
                self._made[each].own = _own_addresses(config, each)
        return {each: self._made[each] for each in names}


def _own_addresses(config: Config, name: str) -> list[str]:
    """Google's ICS address holds its owner's."""
    account = config.calendar[name]
    places = [account.user, unquote(account.url)]
    places += [text for mail in config.mail.values() for text in (mail.user, mail.address)]
    return re.findall(r"[\w.+'-]+@[\w.-]+", " ".join(filter(None, places)).lower())
