"""A mailbox or calendar of N entries, on the servers of `make integration`.

A look runs in this process. Its CPU is that and the children that read calendars, and a quiet look
is the median of nine. A tool's CPU is the gateway's alone. Dovecot's and Radicale's is not counted.
"""

import re
import resource
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from aiohttp import web

from automation.times import DAY, HOUR, local
from gateway.config.accounts import CalendarAccount, MailAccount
from gateway.features.calendar import dav
from gateway.features.calendar.calendars import Calendar
from gateway.features.calendar.source import Upcoming
from gateway.features.mail.source import Inbox
from tests.benchmarks.rig import benchmark, calling
from tests.gateway.accounts.helpers import calendar
from tests.gateway.tools.helpers import Site
from tests.integration import accounts

NOW = time.time()


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def timed(rig, label, source, cursor, items=None, repeat=1):
    times = []
    for _ in range(repeat):
        began = time.perf_counter(), cpu()
        look = await source.look(cursor, NOW)
        times.append((time.perf_counter() - began[0], cpu() - began[1]))
        assert items in (None, len(look.items)) and not look.failure, look
    rig.timings[label] = tuple(map(median, zip(*times, strict=True)))
    return look.cursor


def events(count):
    """Three a day, up to a week from now. One in fifty repeats yearly."""
    for number in range(count):
        start = local(NOW + 7 * DAY + 4 * HOUR - number * 8 * HOUR, None)
        rule = "" if number % 50 else " RRULE:FREQ=YEARLY"
        yield f"UID:{number} SUMMARY:Event{number} DTSTART:{start:%Y%m%dT%H%M%SZ}{rule}"


async def looks(rig, kind, account):
    source = Upcoming(Calendar.of(CalendarAccount(**account), ()), "UTC", 600)
    cursor = await timed(rig, f"{kind}: first look", source, None, 0)
    assert len(cursor["events"]) >= 21
    await timed(rig, f"{kind}: quiet look", source, cursor, 0, 9)


async def use(rig, label, answer, name, repeat=3, **arguments):
    rig.model.default = calling(name, **arguments)
    await rig.time(f"chat: {label}", rig.ask, "go", answer, repeat=repeat)


async def serve(text, request):
    if request.headers.get("If-None-Match"):
        return web.Response(status=304)
    return web.Response(text=text, headers={"ETag": '"1"'})


@benchmark(5000, needs="/usr/sbin/dovecot")
async def mailbox(rig, size):
    with accounts.dovecot() as server, accounts.aiosmtpd() as postbox:
        server.fill(account := server.account(), size)
        inbox = Inbox("a", MailAccount(**account))
        cursor = await timed(rig, "IMAP: first look", inbox, None)
        await timed(rig, "IMAP: quiet look", inbox, cursor, 0, 9)
        server.deliver(account, NOW, accounts.letter("New"))
        await timed(rig, "IMAP: one new mail", inbox, cursor, 1)

        rig.configure(mail={"a": account | {"smtp": postbox.url}})
        await rig.ready()
        await use(rig, "the newest mail", "Subject: New", "mail", action="search")
        await use(rig, "search by subject", "1 found", "mail", action="search", query="subject:New")
        new = re.findall(r"id (a:\S+)", rig.telegram.shown[-1].text)[0]
        await use(rig, "read one", "Subject: New", "mail", action="read", id=new)
        reply = {"to": "ann@example.org", "subject": "Re: New", "text": "Yes.", "id": new}
        rig.model.default = calling("mail", action="send", **reply)
        await rig.ask("go", "May I send")
        await rig.time("chat: approve a reply", rig.ask, "/approve", "Result: Sent.")
        assert len(postbox.mails) == 1


@benchmark(500)
async def calendars(rig, size):
    async with Site(**{"a.ics": partial(serve, calendar(*events(size)))}) as site:
        await looks(rig, "ICS", {"url": f"{site.url}/a.ics"})
    with TemporaryDirectory() as folder, accounts.radicale(Path(folder), ["ann"]) as server:
        for number, event in enumerate(events(size)):
            server.put("ann", "Home", number, calendar(event))
        # These files came behind its back. An upload would have been parsed and cached at once.
        await Calendar.of(CalendarAccount(**server.account("ann")), ()).collections(dav.CTAG)
        await looks(rig, "CalDAV", server.account("ann"))

        rig.configure(calendar={"a": server.account("ann")}, timezone="UTC")
        await rig.ready()
        tea = {"title": "Tea", "start": f"{local(NOW + DAY, None):%F}"}
        await use(rig, "add an event", "Added", "calendar", 1, action="add", **tea)
        await use(rig, "list a week", "Event", "calendar", action="list")
