"""Members' names and time zones, and Slack's markup as a person sees it."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from channels.contract import Host, Person, SendError
from channels.slack.api import LOOKUP_SECONDS, Api
from channels.slack.fields import child, string
from channels.transfer import Json

PROFILES_KEPT_FOR = 3600
MOST_CACHED = 5000
MOST_LOOKED_UP = 10  # for one message; Slack allows about 100 a minute

_USER = re.compile(r"<@(\w+)(?:\|([^<>]*))?>")
_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


class People:
    def __init__(self, api: Api, host: Host) -> None:
        self._api, self._host = api, host
        self._profiles: dict[str, tuple[float, Json]] = {}

    async def profile(self, user: str) -> Json:
        expires, profile = self._profiles.get(user, (0.0, {}))
        if expires <= (now := self._host.now()):
            kept_for = 60  # after a failure
            with suppress(SendError):
                found = await self._api.get(
                    "users.info", LOOKUP_SECONDS, user=user, include_locale="true"
                )
                profile, kept_for = child(found, "user"), PROFILES_KEPT_FOR
            keep(self._profiles, user, (now + kept_for, profile))
        return profile

    async def learn(self, authors: list[str], markup: str) -> None:
        """Slack gives only ids, also in mentions. Together, the look-ups take as long as one."""
        users = dict.fromkeys(filter(None, [*authors, *dict(_USER.findall(markup))]))
        await asyncio.gather(*map(self.profile, list(users)[:MOST_LOOKED_UP]))

    def name(self, user: str, label: str | None = None) -> str:
        """From their profile, if that has been read. A mention's label is only a login name."""
        _, profile = self._profiles.get(user, (0, {}))
        chosen = string(child(profile, "profile"), "display_name")
        return chosen or string(profile, "real_name") or label or user

    def mentioned(self, markup: str) -> tuple[Person, ...]:
        found = dict(_USER.findall(markup))
        return tuple(Person(user, self.name(user, label)) for user, label in found.items())

    def readable(self, markup: str) -> str:
        text = _REFERENCE.sub(self._reference, markup)
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    def _reference(self, match: re.Match[str]) -> str:
        target, label = match.groups()
        sign, name = target[0], target[1:]
        if sign == "@":
            return f"@{self.name(name, label)}"
        if sign == "#":
            return f"#{label or name}"
        if sign == "!":
            return label if label and label != name else f"@{name}"
        return f"{label} ({target})" if label and not target.endswith(label) else label or target


def keep(cache: dict[Any, Any], key: Any, value: Any) -> None:
    """Makes room by forgetting the oldest entry."""
    cache[key] = value
    if len(cache) > MOST_CACHED:
        del cache[next(iter(cache))]
