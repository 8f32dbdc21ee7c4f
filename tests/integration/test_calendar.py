"""The `calendar` tool and its source, against Radicale and an ICS address."""

import re

import pytest
from aiohttp import web

from automation.refusal import Refusal
from automation.times import DAY, HOUR, MINUTE
from gateway.config.accounts import CalendarAccount
from gateway.features.calendar import dav, events, source
from gateway.features.calendar.calendars import Calendar
from gateway.features.calendar.source import Upcoming
from tests.fakes.clock import START
from tests.gateway.accounts.helpers import LISTED, WEEK, calendar
from tests.gateway.tools.helpers import Site, asks, use
from tests.integration import accounts

MARCH = {"action": "list", "start": "2027-03-08", "end": "2027-03-17"}
DENTIST = "UID:d SUMMARY:dentist DTSTART:20270104T100000Z DTEND:20270104T103000Z"  # START + 1h


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    users = ["ann", "bob", "cy", "dee"]
    with accounts.radicale(tmp_path_factory.mktemp("radicale"), users) as server:
        yield server


def upcoming(account):
    return Upcoming(Calendar.of(CalendarAccount(**account), ()), "Europe/Rome", 10 * MINUTE)


async def test_list_and_add_over_caldav(stopped, owner, radicale):
    blocks = re.findall(r"(?s)BEGIN:VEVENT.*?END:VEVENT\n", WEEK)
    for number, series in enumerate(("".join(blocks[:3]), *blocks[3:-1])):
        radicale.put("ann", "Work" if number else "Home", number, calendar(head=series))
    world = await stopped.start(calendar={"dav": radicale.account("ann")})
    new = {"action": "add", "title": "Tea; with, Zoë\nATTENDEE:x", "start": "2027-03-17T16:00"}

    assert "Added to Home" in await use(world, owner, "calendar", **new, calendar="dav/home")
    # From here on it has read other people's text, so it asks.
    for arguments, result in (
        ({"calendar": "dav/Home"}, "already there"),
        ({}, "one of: Home, Work"),
        ({"calendar": "dav/Work", "title": "Off", "start": "2027-03-17"}, "Added to Work"),
    ):
        assert "2027-03-17" in await asks(world, owner, "calendar", **new | arguments)
        world.model.will("ok")
        await owner.presses("Allow once")
        assert result in world.model.tool_results()[-1]
    assert "clocks change" in await use(
        world, owner, "calendar", **new | {"start": "2027-03-28T02:30"}
    )
    assert (await use(world, owner, "calendar", **MARCH)).splitlines()[1:] == [
        *LISTED[:-1],
        "Wed 2027-03-17, all day | Off",
        "Wed 2027-03-17 16:00 to 17:00 | Tea; with, Zoë ATTENDEE:x",
    ]


async def test_a_quiet_look_at_caldav_is_one_request(radicale):
    radicale.put("bob", "Home", "d", calendar(DENTIST))
    radicale.put("bob", "Home", "e", calendar("UID:e SUMMARY:bins DTSTART;VALUE=DATE:20270105"))
    watch = upcoming(radicale.account("bob"))
    first = await watch.look(None, START)
    assert (first.items, first.again_at) == ([], START + 50 * MINUTE)
    before = len(radicale.requests)
    due = await watch.look(first.cursor, first.again_at)
    assert [item.text for item in due.items] == ["In 10 minutes: dentist"]
    assert radicale.requests[before:] == ["PROPFIND"] and due.cursor == first.cursor

    radicale.put("bob", "Home", "d", calendar(DENTIST.replace("T10", "T12")))
    moved = await watch.look(due.cursor, START + HOUR)
    assert (moved.items, moved.again_at) == ([], START + 170 * MINUTE)
    [late] = (await watch.look(moved.cursor, START + 185 * MINUTE)).items
    assert late.text == "Started at 13:00: dentist" and late.id != due.items[0].id
    [bins] = (await watch.look(moved.cursor, START + 22 * HOUR)).items
    assert bins.text == "Today: bins"


async def test_a_server_without_a_ctag_is_asked_for_its_sync_token(radicale, monkeypatch):
    monkeypatch.setattr(dav, "CTAG", "<s:unknown/>")
    radicale.put("dee", "Home", "d", calendar(DENTIST))
    watch = upcoming(radicale.account("dee"))
    first, before = await watch.look(None, START), len(radicale.requests)
    await watch.look(first.cursor, START + MINUTE)
    assert radicale.requests[before:] == ["PROPFIND"]


async def test_an_ics_address_is_asked_politely_and_read_once(monkeypatch):
    answers, reads, real = [], [], source.occurrences

    async def page(request):
        same = request.query.get("tag") and request.headers.get("If-None-Match") == '"1"'
        answers.append(304 if same else 200)
        text = calendar(f"{DENTIST} RRULE:FREQ=DAILY DTSTAMP:20270101T00000{len(answers)}Z")
        return web.Response(
            status=answers[-1], text=None if same else text, headers={"ETag": '"1"'}
        )

    monkeypatch.setattr(source, "occurrences", lambda *given: reads.append(1) or real(*given))
    async with Site(**{"a.ics": page}) as site:
        for query in ("", "?tag=1"):
            watch = upcoming({"url": f"{site.url}/a.ics{query}"})
            cursor = (await watch.look(None, START)).cursor
            assert len((await watch.look(cursor, START + 3 * DAY + 55 * MINUTE)).items) == 1
        assert (answers, len(reads)) == ([200, 200, 200, 304], 2)
        assert len((await watch.look(cursor, START + 30 * DAY + 55 * MINUTE)).items) == 1


async def test_addresses_from_a_chat_follow_the_rules_of_fetch(stopped, owner, monkeypatch):
    async def old_export(request):
        return web.Response(body=WEEK.replace("\n", "\r\n").encode("utf-16"))

    endless = calendar("DTSTART:19700101T000000Z RRULE:FREQ=SECONDLY")
    async with (
        Site(week=old_export, login="<html>Sign in", endless=endless) as site,
        Site() as other,
    ):
        config = {"mine": {"url": f"{site.url}/week"}}
        world = await stopped.start(calendar=config, tools={"fetch_allow": [site.host]})
        await owner.says(f"See {site.url}/login {site.url}/endless {other.url}/a.ics")

        async def listing(address):
            return await use(world, owner, "calendar", **MARCH, calendar=address)

        assert (await listing("mine")).splitlines()[1:] == LISTED
        assert "private address" in await listing(f"{other.url}/a.ics") and not other.visits
        assert "gives no calendar" in await listing(f"{site.url}/login")
        monkeypatch.setattr(events, "LONGEST_WORK", 1.5)
        assert "took more than" in await listing(f"{site.url}/endless")
        made_up = f"{site.url}/x?what=it-read"
        assert made_up in await asks(world, owner, "calendar", **MARCH, calendar=made_up)


async def test_the_password_follows_no_redirect_to_another_server():
    async def away(request):
        raise web.HTTPFound(f"{other.url}/dav")

    async with Site(dav=away) as site, Site() as other:
        with pytest.raises(Refusal, match="gets no password"):
            await upcoming({"url": f"{site.url}/dav", "user": "a", "password": "b"}).look(None, 0)
        assert not other.visits


async def test_connect_finds_the_calendars(stopped, radicale):
    radicale.put("cy", "Home", "d", calendar(DENTIST))
    command = ("connect", "calendar", radicale.url, "--user", "cy")
    assert "refused the login" in (await stopped.cli(*command, stdin="wrong\n")).err
    done = await stopped.cli(*command, stdin=f"{accounts.PASSWORD}\n")
    assert done.code == 0 and "CalDAV, with Home" in done.out, done


async def test_a_watch_announces_each_occurrence_once_with_no_model(stopped, owner):
    async with Site(**{"a.ics": calendar(f"{DENTIST} RRULE:FREQ=HOURLY;COUNT=2")}) as site:
        world = await stopped.start(calendar={"mine": {"url": f"{site.url}/a.ics"}})
        await owner.says("/watch calendar")
        await world.advance(hours=3)
        told = owner.new_replies()
    assert len(told) == 2 and all("In 10 minutes: dentist" in each for each in told), told
    assert not world.model.requests


async def test_a_watch_passes_over_an_invitation_that_its_owner_declined(stopped, owner):
    declined = f"{DENTIST} ATTENDEE;PARTSTAT=DECLINED:mailto:me@example.org"
    mail = {"imap": "imaps://imap.invalid", "user": "Me@example.org", "password": "a-password"}
    async with Site(**{"a.ics": calendar(declined)}) as site:
        world = await stopped.start(calendar={"a": {"url": f"{site.url}/a.ics"}}, mail={"a": mail})
        await owner.says("/watch calendar")
        await world.advance(hours=3)
        assert owner.new_replies() == []
        assert "dentist | you declined" in await use(world, owner, "calendar", action="list")


async def test_a_known_event_is_announced_while_the_server_is_down(stopped, owner):
    text = calendar(f"{DENTIST} RRULE:FREQ=HOURLY;INTERVAL=2;COUNT=2")
    async with Site(**{"a.ics": text}) as site:
        world = await stopped.start(calendar={"mine": {"url": f"{site.url}/a.ics"}})
        await owner.says("/watch calendar")
        await world.advance(minutes=1)
        site.pages.clear()
        await world.advance(hours=3)
        told = owner.new_replies()
        assert len(told) == 3 and "I cannot see" in told[0], told
        assert all("In 10 minutes: dentist" in each for each in told[1:])
        site.pages["a.ics"] = text
        await world.advance(minutes=20)
    [back] = owner.new_replies()
    assert "again" in back


async def test_outlook_serves_only_browsers_and_fastmail_has_no_root():
    async def published(request):
        is_browser = re.match(r"Mozilla/5\.0 \(.+\) Chrome/", request.headers["User-Agent"])
        return web.Response(text=calendar(DENTIST), status=200 if is_browser else 500)

    async def locked(request):
        return web.Response(status=401)

    path = "owa/calendar/a@example.org/b/calendar.ics"
    async with Site(**{path: published, ".well-known/caldav": locked}) as site:
        assert (await upcoming({"url": f"{site.url}/{path}"}).look(None, START)).cursor["events"]
        with pytest.raises(Refusal, match="refused the login"):
            await upcoming({"url": f"{site.url}/", "user": "a", "password": "b"}).look(None, START)
