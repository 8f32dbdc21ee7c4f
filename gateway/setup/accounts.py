"""Tries a mailbox, a calendar or search for real, and changes nothing. Each says what it found."""

import asyncio
import time

from automation.times import DAY, host_zone
from gateway.config.accounts import MailAccount
from gateway.config.schema import Config


async def try_account(config: Config, kind: str, name: str) -> str:
    if kind == "mail":
        return await asyncio.to_thread(_mail, config.mail[name])
    return await (_calendar(config, name) if kind == "calendar" else _search(config))


def _mail(account: MailAccount) -> str:
    from gateway.features.mail import mailbox, sending

    with mailbox.connected(account) as box:
        box.position()
    if not account.smtp:
        return "it can be read; with no smtp server, it cannot send"
    with sending.connected(account):
        return "it can be read, and its smtp server lets us in"


async def _calendar(config: Config, name: str) -> str:
    from gateway.features.calendar.calendars import Calendar
    from gateway.features.calendar.events import Period, occurrences

    calendar = Calendar.of(config.calendar[name], config.tools.fetch_allow)
    period = Period(now := time.time(), now + 7 * DAY, config.timezone or host_zone())
    events, unread = await occurrences(await calendar.read(period), period)
    names = ", ".join(each.name for each in await calendar.collections())
    kind = f"CalDAV, with {names}" if names else "an ICS address, which is read-only"
    left_out = f"; unreadable: {', '.join(unread)}" if unread else ""
    return f"{kind}; events in the next week: {len(events)}{left_out}"


async def _search(config: Config) -> str:
    from gateway.tools.search import search

    results = await search(config.search, "weather")
    return f"{config.search.provider} answers; results: {len(results)}"
