"""The `mail` tool, its source and `gateway connect mail`, against Dovecot and aiosmtpd."""

import imaplib
import re
import ssl
from email import message_from_bytes, policy
from email.message import EmailMessage

import pytest

from automation.refusal import Refusal
from automation.times import DAY
from gateway.config.accounts import MailAccount, Server
from gateway.config.load import load_config, parse_config
from gateway.features.mail import source
from gateway.features.mail.mailbox import Mailbox
from gateway.features.mail.query import read_query
from gateway.features.mail.source import Inbox
from gateway.setup.accounts import try_account
from tests.fakes.server import until
from tests.gateway.tools.helpers import asks, use
from tests.integration import accounts
from tests.integration.accounts import PASSWORD, letter

START = 1_736_000_000  # 4 January 2025. Dovecot takes no time of arrival in the future.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


@pytest.fixture(scope="module")
def dovecot():
    with accounts.dovecot() as server:
        yield server


@pytest.fixture
def postbox():
    with accounts.aiosmtpd() as server:
        yield server


def ids(result):
    return re.findall(r"^id (.+?) \|", result, re.MULTILINE)


async def allowed(world, owner):
    world.model.will("ok")
    await owner.presses("Allow once")
    return world.model.tool_results()[-1]


async def test_a_day_is_the_persons_and_not_the_servers(stopped, owner, dovecot):
    account, midnight = dovecot.account(), 1_735_945_200  # 4 January 2025 in Rome
    for name, minutes in {
        "old": -9000,
        "late": -10,
        "early": 10,
        "next": 1450,
        "new": 9000,
    }.items():
        dovecot.deliver(account, midnight + minutes * 60, letter(name))
    world = await stopped.start(mail={"home": account})
    for query, subjects in {
        "on:2025-01-04": "early",
        "-on:2025-01-04": "new next late old",
        "since:2025-01-04": "new next early",
        "before:2025-01-04": "late old",
        "-before:2025-01-03 -since:2025-01-05": "early late",
    }.items():
        found = await use(world, owner, "mail", action="search", query=query)
        assert re.findall(r"Subject: (\w+)", found) == subjects.split(), query


async def test_search_and_read_change_nothing(stopped, owner, dovecot):
    account, invoice = dovecot.account(), EmailMessage()
    invoice["From"], invoice["Subject"] = "Zoë <zoe@example.org>", "Fattura di più"
    invoice.set_content(f"<p>Pay <b>40 €</b></p><script>x()</script>{PASSWORD}", subtype="html")
    invoice.add_attachment(b"total;40\n", "text", "csv", filename="../../bill.csv")
    long = letter("Long", "word\n" * 5000 + "the end")
    dovecot.deliver(account, START, letter('Lunch (at "one")'), invoice.as_bytes(), long)
    with dovecot.client(account) as client:
        client.create_folder("Deleted Messages")  # with no role
    world = await stopped.start(mail={"home": account})

    async def search(query):
        return await use(world, owner, "mail", action="search", query=query)

    for query, count in {
        "": 3,
        "from:ann is:unread since:2025-01-03": 2,
        "subject:più from:zoe": 1,
        "-subject:più": 2,
        "(at": 1,
        '{5} * \\ x"\r\nA1 DELETE INBOX': 0,
        "before:2025-01-03": 0,
        "in:sent": 0,
        "in:trash": 0,
    }.items():
        assert f": {count} found" in await search(query), query
    assert "Posta inviata" in await search("in:nowhere")
    assert "not understood" in await search("has:attachment")
    last, middle, _ = ids(await search(""))
    read = await use(world, owner, "mail", action="read", id=middle)
    assert "From: Zoë <zoe@example.org>" in read and "Pay 40 €" in read
    assert "x()" not in read and PASSWORD not in read
    [path] = re.findall(r"saved as (received/[\w.-]+)\]", read)
    assert "total;40" in await use(world, owner, "read_file", path=path)
    [path] = re.findall(
        r"saved as (\S+)\]", await use(world, owner, "mail", action="read", id=last)
    )
    assert "the end" in await use(world, owner, "read_file", path=path, offset=24_000)
    assert ": 3 found" in await search("is:unread")
    sent = await use(world, owner, "mail", action="send", to="a@b.org", subject="s", text="t")
    assert "read-only" in sent
    dovecot.renumber(account)
    assert "search for it again" in await use(world, owner, "mail", action="read", id=middle)


@pytest.mark.parametrize(
    "answer",
    [
        "[BADCHARSET (US-ASCII)] The specified charset is not supported.",  # Exchange
        "[CLIENTBUG] UID SEARCH Command arguments invalid",  # Yahoo
    ],
)
def test_a_server_that_searches_only_for_ascii(answer):
    class Client:
        def search(self, criteria, charset=None):
            if charset:
                raise imaplib.IMAP4.error(answer)
            return [1]

    assert Mailbox(Client()).search(read_query("pi")) == [1]
    with pytest.raises(Refusal, match="only for ASCII"):
        Mailbox(Client()).search(read_query("più"))


async def test_a_reply_is_shown_whole_and_never_repeated_in_silence(
    stopped, owner, dovecot, postbox
):
    account = dovecot.account() | {"smtp": postbox.url}
    earlier = f"<{'x' * 90}@example.org>"
    dovecot.deliver(account, START, letter("Lunch", headers=f"References: {earlier}\n"))
    world = await stopped.start(mail={"home": account})
    [which] = ids(await use(world, owner, "mail", action="search"))
    text = "Sì.\n.\nBcc: eve@example.org"
    reply = {"to": '"Bée, Ann" <ann@example.org>', "subject": "Re: Lunch è", "text": text}
    reply |= {"action": "send", "id": which}

    question = await asks(world, owner, "mail", **reply)
    assert all(part in question for part in (account["user"], "ann@example.org", "Lunch è", text))
    assert not postbox.mails and "Always" not in str(owner.shown[-1].buttons)
    assert await allowed(world, owner) == "Sent."
    [envelope] = postbox.mails
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert envelope.rcpt_tos == ["ann@example.org"] and envelope.content.isascii()
    assert (mail["To"], mail["Subject"], mail["Bcc"]) == (reply["to"], reply["subject"], None)
    assert mail.get_content().splitlines() == text.splitlines()
    assert mail["References"].split() == [earlier, mail["In-Reply-To"]]
    assert ": 1 found" in await use(world, owner, "mail", action="search", query="in:sent")

    assert "was already sent" in await asks(world, owner, "mail", **reply)
    world.model.will("ok")
    await owner.presses("Deny")
    both = reply | {"to": "ann@example.org, nobody@example.org"}
    for _ in range(2):
        assert "already" not in await asks(world, owner, "mail", **both)
        assert "nothing was sent: the server refused nobody@" in await allowed(world, owner)
    assert len(postbox.mails) == 1

    postbox.hangs_up, reply["text"] = True, "Again"
    await asks(world, owner, "mail", **reply)
    assert "may or may not have been sent" in await allowed(world, owner)
    await world.restart()
    assert "may already have been sent" in await asks(world, owner, "mail", **reply)
    assert len(postbox.mails) == 2


async def test_each_new_mail_is_an_item_once_even_if_renumbered(dovecot, monkeypatch):
    account = dovecot.account()
    inbox = Inbox("home", MailAccount(**account))
    dovecot.fill(account, 300)
    cursor = (await inbox.look(None, START)).cursor

    async def news(now):
        nonlocal cursor
        look = await inbox.look(cursor, now)
        cursor = look.cursor
        return [item.text for item in look.items]

    sent, send = [], imaplib.IMAP4.send
    with monkeypatch.context() as patch:
        patch.setattr(imaplib.IMAP4, "send", lambda s, data: (sent.append(data), send(s, data)))
        assert await news(START + 60) == []
    commands = {line.split()[1] for line in sent} - {b"CAPABILITY"}
    assert commands == {b"LOGIN", b"STATUS", b"LOGOUT"}

    monkeypatch.setattr(source, "BATCH", 2)
    dovecot.deliver(account, START - 30 * DAY, letter("Moved back"))
    dovecot.deliver(account, START + 100, *(letter(name, at=START + 99) for name in "ABC"))
    once, again = [await inbox.look(cursor, START + 120) for _ in range(2)]  # as after a crash
    assert once == again and once.again_at == START + 120 and "Hello." in once.items[0].detail
    assert [await news(START + 120) for _ in range(3)] == [["Ann: A", "Ann: B"], ["Ann: C"], []]

    dovecot.deliver(account, START + 200, letter("Meanwhile", at=START + 199))
    dovecot.deliver(account, START + 200, letter("Copied by a migration", at=START - DAY))
    numbering = cursor["numbering"]
    dovecot.renumber(account)
    assert [await news(START + 300) for _ in range(2)] == [["Ann: Meanwhile"], []]
    assert cursor["numbering"] != numbering


async def test_tls_is_checked_and_no_password_goes_without_it(dovecot, monkeypatch):
    async def attempt(**changes):
        return await try_account(parse_config({"mail": {"a": account | changes}}, {}), "mail", "a")

    account, secure = dovecot.account(password="pässwörd"), f"imaps://127.0.0.1:{dovecot.tls_port}"
    # As for any server but this machine.
    monkeypatch.setattr(Server, "needs_starttls", property(lambda server: not server.tls))
    for imap in (secure, account["imap"]):
        with pytest.raises(Refusal, match="not trusted"):
            await attempt(imap=imap)
    with pytest.raises(Refusal, match="TLS handshake"):
        await attempt(imap=account["imap"].replace("imap:", "imaps:"))
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.folder / "authority.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(dovecot.folder / "server.pem")
    with accounts.aiosmtpd("pässwörd", "smtps", ssl_context=context) as smtp:
        assert "lets us in" in await attempt(imap=secure, smtp=smtp.url)
    with accounts.aiosmtpd("pässwörd", tls_context=context, auth_require_tls=True) as smtp:
        assert "lets us in" in await attempt(smtp=smtp.url)
    with accounts.aiosmtpd() as smtp, pytest.raises(Refusal, match="password was not sent"):
        await attempt(smtp=smtp.url)


async def test_connect_tries_saves_and_reloads(stopped, owner, dovecot, postbox):
    world, account = stopped, dovecot.account()
    command = ("connect", "mail", account["user"], "--imap", account["imap"], "--smtp", postbox.url)
    done = await world.cli(*command, stdin="wrong\n")
    assert done.code == 1 and "refused the login" in done.err and "Nothing was saved" in done.err
    assert not load_config(world.home.config, {}).mail
    await world.spawn("run")
    owner.types("hello")
    await owner.next_replies()
    assert "mail" not in world.model.tools()
    done = await world.shell(*command, stdin=f"{PASSWORD}\n")
    assert done.code == 0 and "It works" in done.out and "now uses it" in done.out, done
    owner.types("hello")
    await until(lambda: "mail" in world.model.tools())
    assert load_config(world.home.config, {}).mail["main"].password == PASSWORD
    findings = (await world.cli("doctor", "--json")).out
    assert "mail main" in findings and "lets us in" in findings


async def test_a_watched_inbox_calls_no_model(stopped, owner, dovecot):
    account, stopped.clock.time = dovecot.account(), START
    dovecot.deliver(account, START - 60, letter("Before"))
    world = await stopped.start(mail={"home": account})
    await owner.says("/watch mail")
    await world.advance(minutes=20)
    dovecot.deliver(account, world.clock.now(), letter("Lunch *now*?", at=world.clock.now()))
    await world.advance(minutes=20)
    [told] = owner.new_replies()
    assert "Ann: Lunch *now*?" in told and "Before" not in told
    dovecot.renumber(account)
    await world.restart()
    await world.advance(minutes=40)
    assert not owner.new_replies() and not world.model.requests
