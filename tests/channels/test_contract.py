"""What every adapter promises, shown through its real library and a fake of its platform."""

import re
from datetime import timedelta

import pytest

from channels.contract import (
    Address,
    Button,
    ChannelDown,
    NeedsHost,
    Outgoing,
    Part,
    Person,
    Rejected,
)
from channels.platforms import PLATFORMS
from gateway.config.channels import ChannelConfig
from gateway.intake.receiver import Receiver
from gateway.store.tables import outbox
from tests.fakes.platform import spec
from tests.fakes.platforms import NAMES, id_on, on
from tests.fakes.server import until
from tests.gateway.chat.test_previews import SlowModel
from tests.world import MEMBER, OTHER_MEMBER, OWNER, STRANGER

GROUP = "-5"
REFUSALS = {
    "telegram": (403, "Forbidden: bot was blocked by the user"),
    "discord": (403, "Cannot send messages to this user"),
    "slack": (200, "is_archived"),
    "matrix": (403, "You don't have permission to post that to the room"),
}
TYPING = {
    "matrix": "typing",
    "telegram": "sendChatAction",
    "discord": "typing",
    "slack": "assistant.threads.setStatus",
}
MUTE_LIMITS = {
    "telegram": "channels.telegram.adapter.STALLED_AFTER",
    "discord": "channels.discord.socket.MUTE_AFTER",
    "slack": "channels.slack.socket.PING_SECONDS",
    "matrix": "channels.matrix.listener.STALLED_AFTER",
}


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
async def fake(stopped, name):
    async with on(stopped, name) as fake:
        yield fake
    assert name != "telegram" or telegram_violations(fake.calls) == []


def telegram_violations(calls):
    """The other two fakes check their own."""
    methods = (spec("telegram-bot-api.json") or {}).get("methods")
    wrong = []
    for method, params in calls if methods else ():
        fields = {field["name"]: field["required"] for field in methods[method].get("fields", ())}
        given = {key for key in params if f"attach://{key}" not in params.values()}
        wrong += [(method, key) for key in given - set(fields)]
        wrong += [(method, key) for key in set(fields) - given if fields[key]]
    return wrong


@pytest.fixture
def world(stopped, fake):
    return stopped


@pytest.fixture
def ana(stopped, fake, name):
    return stopped.chat(MEMBER, channel=name)


def address(name, fake, chat):
    return Address.parse(f"{name}:{chat if name == 'telegram' else fake.address(chat)}")


def heard(world):
    """All that the model was told in its latest request, less the system prompt."""
    return str(world.model.requests[-1]["messages"][1:])


async def test_direct_chats_and_commands(world, name, ana):
    assert await ana.says("fish & chips") == [
        "echo: fish &amp; chips" if name == "slack" else "echo: fish & chips"
    ]
    assert "chips" in heard(world) and "&amp;" not in heard(world)
    assert await world.chat(OTHER_MEMBER, channel=name).says("mine") == ["echo: mine"]
    assert "chips" not in heard(world)
    assert await ana.says("!new") == ["New session."]
    assert (
        f"{name}:{id_on(name, OWNER)} (owner)"
        in (await world.chat(OWNER, channel=name).says("/status"))[0]
    )

    await world.chat(STRANGER, channel=name).says("let me in")
    assert len(world.model.requests) == 2


async def test_a_group_is_answered_when_it_asks_and_each_thread_is_a_session(world, name, fake):
    group = world.chat(GROUP, MEMBER, channel=name)
    assert await group.says("just chatting") == []
    assert world.model.requests == []
    await group.says("what do you think?", mention=True)
    assert [(s.chat, "what do you think?" in s.text) for s in fake.shown] == [(GROUP, True)]
    assert "User2" in heard(world) and "just chatting" in heard(world)

    first, second = (world.chat(GROUP, MEMBER, thread=n, channel=name) for n in ("41", "42"))
    assert len(await first.says("apples", mention=True)) == 1
    assert len(await second.says("pears", mention=True)) == 1
    assert len(await first.says("more", mention=True)) == 1
    assert "apples" in heard(world) and "pears" not in heard(world)


async def test_a_reminder_comes_back_to_its_thread_with_working_buttons(world, name, ana):
    thread = world.chat(GROUP, MEMBER, thread="42", channel=name)
    assert len(await thread.says("!remind 10m water the ferns")) == 1
    await ana.says("elsewhere")
    await world.restart()
    await world.advance(minutes=10)
    assert ["water the ferns" in reply for reply in thread.new_replies()] == [True]
    assert ana.new_replies() == []

    snooze = next(
        label for label, does in thread.shown[-1].buttons.items() if "snooze" in does.lower()
    )
    await thread.presses(snooze)
    await world.advance(hours=2)
    assert ["water the ferns" in reply for reply in thread.new_replies()] == [True]


async def test_a_reply_names_its_reminder_among_equal_texts(world, name, ana):
    for minutes in (5, 6):
        await ana.says(f"!remind in {minutes}m pills until done")
    await world.advance(minutes=6)
    first = ana.shown[-2]
    if name == "slack":  # Its replies are threads.
        await world.chat(MEMBER, thread=first.id, channel=name).says("!done")
    else:
        await ana.says("!done", reply_to=first)
    listing = (await ana.says("!reminders"))[-1]
    assert "Reminder 2 is waiting" in listing and "Reminder 1" not in listing


async def test_a_long_reply_waits_out_a_429_and_arrives_whole(world, fake, ana):
    lines = [f"line{number} = 1" for number in range(800)]
    world.model.will("```python\n" + "\n".join(lines) + "\n```")
    fake.fail(429, "ratelimited", skip=1, retry_after=30)
    assert len(await ana.says("show me")) == 1
    await world.advance(seconds=29)
    assert ana.new_replies() == []
    await world.advance(seconds=2)
    assert re.findall(r"line\d+ = 1", "\n".join(shown.text for shown in ana.shown)) == lines
    assert {shown.text.count("```") for shown in ana.shown} <= {0, 2}


async def test_a_slow_answer_is_previewed_and_ends_as_one_message(stopped, name, monkeypatch):
    monkeypatch.setattr("gateway.chat.follower.TYPING_AFTER", 0)
    monkeypatch.setattr("gateway.chat.follower.LOOK_EVERY", 0.002)
    async with (
        SlowModel(stopped.clock) as model,
        on(stopped, name, model={"base_url": model.url}) as fake,
    ):
        thread = stopped.chat(GROUP, MEMBER, thread="42", channel=name)
        thread.types("question", mention=True)
        await until(lambda: model.asked and fake.called(TYPING[name]))
        model.writes("So far s")
        if name != "slack":  # It cannot post silently, so it takes no preview.
            (preview,) = await until(lambda: thread.shown)
            assert preview.text.startswith("So far")
        model.ends("o good.")
        await stopped.settle()
        assert [shown.text for shown in fake.shown] == ["So far so good."]


async def test_a_server_error_is_retried_in_order_across_a_restart(world, fake, ana):
    fake.fail(502, times=2)
    assert await ana.says("one") == []
    assert await ana.says("two") == []
    await world.restart()
    await world.advance(minutes=1)
    assert ana.new_replies() == ["echo: one", "echo: two"]
    assert len(world.model.requests) == 2


@pytest.mark.parametrize("down_for", [timedelta(0), timedelta(hours=1)], ids=["briefly", "long"])
async def test_a_send_with_no_answer_is_not_lost(world, name, fake, ana, down_for):
    fake.drop_response()
    await ana.says("once")
    await world.restart(down_for=down_for)
    await world.advance(minutes=1)
    copies = 2 if name == "telegram" else 1  # Telegram gives no way to tell.
    assert [shown.text for shown in ana.shown] == ["echo: once"] * copies


async def test_a_permanent_refusal_is_recorded_and_blocks_nothing(world, name, fake, ana):
    fake.fail(*REFUSALS[name])
    assert await ana.says("one") == []
    assert (await ana.says("two"))[-1] == "echo: two"
    await world.advance(minutes=5)
    assert ana.new_replies() == []
    (failed,) = await world.rows(outbox.select().where(outbox.c.status == "failed"))
    assert REFUSALS[name][1] in failed.error


async def test_a_mute_connection_is_replaced(world, name, fake, ana, monkeypatch):
    monkeypatch.setattr(MUTE_LIMITS[name], 0.3)
    monkeypatch.setattr("channels.discord.socket.CLOSE_SECONDS", 0.05)
    await world.restart()
    fake.mute()
    ana.types("anyone there?")
    await until(lambda: ana.shown)
    await world.settle()
    assert ana.new_replies() == ["echo: anyone there?"]


@pytest.mark.databases
async def test_what_is_said_during_downtime_is_answered_once_and_in_order(world, name, fake, ana):
    await ana.says("before")
    await world.stop()
    for number in range(6):
        ana.types(f"m{number}")
    if name == "slack":
        fake.unacknowledged.clear()  # It has given up retrying.
    await world.restart(down_for=timedelta(hours=2))
    await world.restart()
    assert re.findall(r"before|m\d", " ".join(ana.new_replies())) == [f"m{n}" for n in range(6)]


async def test_photos_documents_and_quotes_reach_the_model(world, fake, ana):
    await ana.says("read", **fake.upload("document", b"1,2", "sums.csv", "text/csv"))
    assert [path.read_bytes() for path in world.home.root.rglob("*sums.csv")] == [b"1,2"]
    await ana.says("look", **fake.upload("photo", b"\xff\xd8\xffpixels"))
    assert "data:image/jpeg;base64," in heard(world)
    await ana.says("is this true?", reply_to="the moon is cheese")
    assert "the moon is cheese" in heard(world)
    assert "video" in (await ana.says("", **fake.upload("video", b"frames")))[0]


async def test_an_adapter_that_is_not_listening_can_still_write(world, name, fake, ana, tmp_path):
    channel = PLATFORMS[name].connect(ChannelConfig(**fake.config).account(name))
    to, buttons = address(name, fake, MEMBER), tuple(Button(f"b{n}", f"/b {n}") for n in range(7))
    (report := tmp_path / "résumé 1.txt").write_bytes(b"contents")
    if isinstance(channel, NeedsHost):
        await ana.says("!help")
        fake.shown.clear()
        channel.attach(
            Receiver(name, world.core.intake, world.core.store, world.clock, lambda tx: None)
        )
    try:
        assert "the_bot" in (await channel.check())[0]
        await channel.typing(to)
        sent = await channel.send(Outgoing(to, Part("draft"), "one", buttons))
        assert ana.shown[0].buttons == {a: a if name == "matrix" else b for a, b in buttons}
        for _ in range(2):
            await channel.edit(sent, Outgoing(to, Part("final"), "one"))
        assert [(shown.text, shown.buttons) for shown in ana.shown] == [("final", {})]
        await channel.delete(to, sent)
        with pytest.raises(Rejected):
            await channel.edit(sent, Outgoing(to, Part("too late"), "one"))
        await channel.send(Outgoing(to, Part(report.name), "two", file=report))
        assert [shown.file for shown in ana.shown] == [(report.name, b"contents")]
        if name != "slack":  # It has no quiet messages.
            await channel.send(Outgoing(to, Part("Writing…"), "three", silent=True))
            assert [shown.silent for shown in ana.shown] == [False, True]
    finally:
        await channel.close()


async def test_a_wrong_token_is_named_and_stops_no_other_account(world, name, fake, ana):
    wrong = fake.config | {"type": name, "token": "1:wrong-secret"}
    channel = PLATFORMS[name].connect(ChannelConfig(**wrong).account("other"))
    with pytest.raises(ChannelDown, match="token") as down:
        await channel.check()
    await channel.close()
    assert "wrong-secret" not in str(down.value)

    await world.restart(channels={"other": wrong})
    assert await ana.says("still here?") == ["echo: still here?"]


async def test_code_can_ping_one_person_and_text_cannot(world, name, fake):
    who = f"U{MEMBER}" if name == "slack" else id_on(name, MEMBER)
    await world.chat(GROUP, MEMBER, channel=name).says("hello")
    text = f"tea <@{who}> [x](tg://user?id={who})"

    def post(tx, ping):
        origin = world.core.directory.origin_for(tx, address(name, fake, GROUP))
        world.core.outbox.post(tx, origin, text, ping=ping)

    for ping in (Person(who, "Ana *"), None):
        await world.run(post, ping)
    pinged, plain = fake.shown
    if name == "telegram":
        assert [[e["type"] for e in s.entities] for s in fake.shown] == [["text_mention"], []]
        assert (pinged.entities[0]["user"]["id"], pinged.text[:6]) == (int(who), "Ana * ")
    elif name == "matrix":
        assert [c["m.mentions"] for c in fake.called(fake.SEND)] == [{"user_ids": [who]}, {}]
    else:
        assert pinged.text == f"<@{who}> {plain.text}"
        assert not re.search(r"(?<!\\)<@", plain.text)
    if name == "discord":
        assert [c["allowed_mentions"].get("users") for c in fake.called("send")] == [[who], None]


async def test_mentions_and_the_edit_of_a_command_arrive(world, name, fake, ana):
    seen = []
    world.core.commands.add("note", None, lambda tx, request: seen.append(request.message))
    tag, facts = "<@7>", {"mentions": [{"id": "7", "username": "Bo"}]} if name == "discord" else {}
    if name == "telegram":
        entity = {"type": "text_mention", "offset": 9, "length": 2, "user": {"id": 7}}
        tag, facts = "Bo", {"entities": [entity]}
    elif name == "matrix":
        tag, facts = "Bo", {"formatted_body": '<a href="https://matrix.to/#/@7:fake.test">Bo</a>'}
    await ana.says(f"!note 😀 {tag}", **facts)
    (first,) = seen
    assert first.mentions == (Person(id_on(name, "7"), "User7" if name == "slack" else "Bo"),)
    for text in ("!note unheard", "!note later", "no command", "!new"):
        fake.edit(MEMBER, MEMBER, first.message_id, text)
        await world.advance(seconds=1)
        world.core.commands.hear_edits.add("note")
    assert [(m.text, m.edited, m.message_id) for m in seen[1:]] == [
        ("!note later", True, first.message_id)
    ]
    assert not ana.shown and not world.model.requests
