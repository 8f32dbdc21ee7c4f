"""What needs no server. tests/integration has the rest, against real ones."""

import json
from datetime import datetime
from email.message import EmailMessage

import pytest

from automation.refusal import Refusal
from automation.sources.contract import Item, Look, Wanted
from automation.sources.several import Several
from channels.contract import Address
from gateway.config.load import load_config, parse_config
from gateway.features.calendar.events import Event
from gateway.features.calendar.expand import expand
from gateway.features.mail.drafts import draft
from gateway.features.mail.messages import Mail
from gateway.redact import redact
from tests.fakes.search import FakeSearxng
from tests.gateway.accounts.helpers import LISTED, WEEK, calendar
from tests.world import MEMBER

MAIL = {"imap": "imaps://imap.invalid", "user": "me@example.org", "password": "mail-password-1"}
ICS = {"url": "webcal://calendar.invalid/private-abc/basic.ics"}


def listed(*texts, words="", own=()):
    span = (datetime.fromisoformat(f"2027-03-{day}T00:00+01:00").timestamp() for day in ("08", 18))
    found = expand(texts, *span, "Europe/Rome", words, 99, own)
    return [Event(**each).describe("Europe/Rome") for each in found["events"]], found["unread"]


@pytest.mark.parametrize("ending", ["\r\n", "\r", "  \n", "\r\r\n"])
def test_repeats_exceptions_all_day_events_and_zones(ending):
    assert listed(WEEK.replace("\n", ending)) == (LISTED, [])


def test_an_unreadable_event_is_named_and_hides_no_other():
    events, unread = listed(
        calendar(
            "SUMMARY:zone DTSTART;TZID=Nowhere:20270309T090000",
            "SUMMARY:rule DTSTART:20270309T090000Z RRULE:FREQ=WEEKLY;BYDAY=FRI",
            "SUMMARY:date DTSTART:tomorrow",
            "SUMMARY:exception DTSTART:20270309T090000Z RRULE:FREQ=DAILY EXDATE:soon",
            "SUMMARY:none",
            "SUMMARY:good DTSTART:20270309T090000Z",
            head="X-WR-TIMEZONE:(GMT+01:00) Rome\n",
        )
    )
    assert events == ["Tue 2027-03-09 10:00 to 10:00 | good"]
    assert [each.split()[0] for each in unread] == ["zone", "rule", "date", "exception", "none"]


def test_what_microsoft_writes():
    text = calendar(
        'SUMMARY:a DTSTART;TZID="tzone://Microsoft/Utc":20270309T090000',
        "SUMMARY:b DTSTART;TZID=tzone://Microsoft/Utc:20270309T100000",
        "SUMMARY:c DTSTART;TZID=Pacific_Standard_Time:20270309T090000 "
        "RRULE:FREQ=WEEKLY;COUNT=2;BYDAY=TU,_WE",
    )
    events, unread = listed(text.replace("_", " "))
    assert [line[12:20] for line in events] == [
        "09 10:00",
        "09 11:00",
        "09 18:00",
        "10 18:00",
    ] and not unread


def test_long_notes_keep_their_link_and_can_be_searched_and_read():
    notes = "agenda_" * 60 + "Join_https://call.example/j/1_passcode_9921"
    event = f"SUMMARY:call DTSTART:20270309T090000Z URL:https://plan.example DESCRIPTION:{notes}"
    text = calendar(event).replace("_", " ")
    [short], [whole] = listed(text)[0], listed(text, words="9921")[0]
    assert "| https://plan.example agenda" in short and len(short) < 420
    assert short.endswith("agenda … https://call.example/j/1 [cut; list by title for more]")
    assert whole.endswith("passcode 9921")


def test_only_ones_own_refusal_marks_an_invitation():
    def invitation(mine, hers):
        return (
            f"SUMMARY:{mine} DTSTART:20270309T090000Z "
            f"ATTENDEE;PARTSTAT={mine}:MAILTO:Me@example.org "
            f"ATTENDEE;PARTSTAT={hers}:mailto:ann@example.org"
        )

    text = calendar(invitation("ACCEPTED", "DECLINED"), invitation("DECLINED", "ACCEPTED"))
    events, _ = listed(text, own=["me@example.org"])
    assert [line.endswith("you declined") for line in events] == [False, True]


@pytest.mark.parametrize(
    ("plain", "html", "read"),
    [
        ("This needs an HTML viewer.", "<p>Due 312.40</p>", "Due 312.40"),
        ("Due *312.40*", '<a href="https://pay.example/a/b/c/d">Due 312.40</a>', "Due *312.40*"),
        ("Due 312.40", "<style>p {}</style>", "Due 312.40"),
        (
            "",
            "<del>900</del> 49<sup>99</sup><s></s> by the 1<sup>st</sup>",
            "~~900~~ 49^99 by the 1st",
        ),
    ],
)
def test_a_mail_reads_as_its_reader_would_see_it(plain, html, read):
    mail = EmailMessage()
    mail.set_content(plain)
    mail.add_alternative(html, subtype="html")
    assert Mail(mail.as_bytes()).contents() == (read, [])


def test_two_zones_of_one_name_stay_apart():
    def at(offset):
        rules = f"DTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\n"
        zone = f"TZID:Mine\nBEGIN:STANDARD\n{rules}END:STANDARD\n"
        event = "SUMMARY:x DTSTART;TZID=Mine:20270309T090000"
        text = calendar(event, head=f"BEGIN:VTIMEZONE\n{zone}END:VTIMEZONE\n")
        return text.replace("Mine", "Customized Time Zone")

    assert [line[15:20] for line in listed(at("+0300"), at("-0200"))[0]] == ["07:00", "12:00"]


@pytest.mark.parametrize(
    "to, subject",
    [
        ("a@b.org\nBcc: eve@c.org", "x"),
        ("a@b.org", "x\r\nBcc: eve@c.org"),
        ("a@b.org", "x\u2028Bcc: eve@c.org"),
        ("a@b.org", "=?utf-8?q?x=0ABcc:_eve@c.org?="),
        ("=?utf-8?q?eve=40c.org=2C?= <a@b.org>", "x"),
        ("boss@b.org <eve@c.org>", "x"),
        ("a@b.org eve@c.org", "x"),
        ("a@b.org> NOTIFY=NEVER", "x"),
        ("Ann", "x"),
    ],
)
def test_a_header_is_what_was_shown_or_is_refused(to, subject):
    with pytest.raises(Refusal):
        draft("me@example.org", to, subject, "text")


def test_mail_as_it_really_comes():
    mail = Mail(
        b'From: =?iso-8859-1?q?Zo=EB?= <z@b.org>\nTo: <>;;"\n'
        b"Subject: caf\xc3\xa9\n =?utf-8?q?a=0Ab?=\n"
        b"Message-ID: <>\nDate: never\nContent-Type: multipart/mixed; boundary=m\n\n"
        b"--m\nContent-Type: multipart/alternative; boundary=a\n\n--a\n\n \n"
        b"--a\nContent-Type: text/html; charset=iso-8859-1\n\n<p>5 \x80</p>\n--a--\n"
        b"--m\nContent-Type: text/plain; charset=unknown-8bit\n\npi\xc3\xb9\n"
        b"--m\nContent-Type: message/rfc822\n\nSubject: inner\n\nforwarded\n--m--\n"
    )
    assert (mail.sender, mail.header("Subject"), mail.header("To")) == ("Zoë", "café a b", '<>;;"')
    assert (mail.thread, mail.sent_at) == ([], None)
    text, [(name, data)] = mail.contents()
    assert (text, name) == ("5 €\n\npiù", "attachment.eml") and b"forwarded" in data
    broken = Mail(raw := b"Subject: x\nContent-Type: text/plain; name*\n\nhi")
    assert (broken.header("Subject"), broken.contents()[1]) == ("x", [("original.eml", raw)])


@pytest.mark.parametrize(
    "config, problem",
    [
        ({"mail": {"a": MAIL | {"imap": "imap.invalid"}}}, "write imaps://HOST"),
        ({"mail": {"a": MAIL | {"smtp": "smtps://x.invalid", "user": "me"}}}, "your address"),
        ({"calendar": {"a": {"url": "https://me:pw@x.invalid/"}}}, "not in the address"),
        ({"calendar": {"a": ICS | {"user": "me"}}}, "both user and password"),
    ],
)
def test_a_slip_in_the_config_is_explained(config, problem):
    with pytest.raises(Refusal, match=problem):
        parse_config(config, {})


async def test_accounts_are_the_owners_unless_granted(world, owner, member):
    async def offered(chat):
        await chat.says("hi")
        return {"mail", "calendar"} & set(world.model.tools())

    def open_as_member(tx, kind):
        origin = world.core.directory.origin_for(tx, Address("telegram", MEMBER))
        return world.core.sources[kind](Wanted("", origin))

    assert await offered(owner) == set()
    grants = {f"person:telegram:{MEMBER}": ["calendar"]}
    await world.restart(mail={"a": MAIL}, calendar={"a": ICS}, tools={"grants": grants})
    assert [await offered(owner), await offered(member)] == [{"mail", "calendar"}, {"calendar"}]
    assert await world.run(open_as_member, "calendar")
    with pytest.raises(Refusal, match="unless the config grants"):
        await world.run(open_as_member, "mail")
    assert redact(f"{MAIL['password']} {ICS['url']}") == "[secret] webcal://[secret]"


async def test_an_account_that_joins_or_fails_does_not_disturb_the_others():
    class Account:
        def __init__(self, *ids):
            self.ids = ids

        async def look(self, cursor, now):
            if self.ids == ("down",):
                raise Refusal("no answer")
            return Look([Item(each, each) for each in self.ids], now)

    accounts = {"a": Account("new"), "joined": Account("old"), "c": Account("down")}
    look = await Several(accounts).look({"a": 1, "c": 1}, 2)
    assert (look.items, look.cursor) == ([Item("new", "new")], {"a": 2, "joined": 2, "c": 1})
    assert str(look.failure) == "c: no answer"
    with pytest.raises(Refusal, match="c: no answer"):
        await Several({"c": accounts["c"]}).look({"c": 1}, 2)


async def test_connect_knows_providers_and_replaces_no_other_account(stopped):
    async def connect(*arguments, stdin):
        done = await stopped.cli("connect", *arguments, "--no-check", stdin=stdin)
        assert done.code == 0, done
        return load_config(stopped.home.config, {"PW": "from-a-variable"})

    config = await connect("mail", stdin="me@Gmail.com\nabcd\xa0efgh ijkl\n")
    assert config.mail["main"].password == "abcdefghijkl"
    await connect("mail", "me@Gmail.com", stdin="${PW}\n")
    config = await connect("mail", stdin="me@b.invalid\nb.invalid\nb.invalid:587\npw\nwork\n")
    assert {name: (a.imap, a.smtp, a.password) for name, a in config.mail.items()} == {
        "main": ("imaps://imap.gmail.com", "smtps://smtp.gmail.com", "from-a-variable"),
        "work": ("imaps://b.invalid", "smtp://b.invalid:587", "pw"),
    }
    config = await connect("calendar", "me@icloud.com", stdin="pw\n")
    assert config.calendar["main"].url == "https://caldav.icloud.com/" and config.model


async def test_connect_and_doctor_try_search(stopped):
    async with FakeSearxng(("Rain", "https://example.org/", "Wet")) as searxng:
        done = await stopped.cli("connect", "search", stdin=f"searxng\n{searxng.url}\n")
        assert done.code == 0 and "results: 1" in done.out, done
        searxng.formats = ("html",)
        findings = json.loads((await stopped.cli("doctor", "--json")).out)
    assert [each["status"] for each in findings if each["id"] == "search"] == ["warning"]
