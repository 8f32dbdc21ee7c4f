"""The whole path from a person's client, through Synapse, to the bus and back."""

import asyncio
import json
import random
import re
import shutil
from pathlib import Path

import nio
import pytest
from nio.crypto.attachments import decrypt_attachment

from automation import state
from channels.contract import Address, Outgoing, Part
from channels.contract import Person as Pinged
from tests.fakes.model import Use
from tests.fakes.server import until
from tests.gateway.chat.test_attachments import Transcriber
from tests.integration.matrix import PASSWORD, Person, register, synapse
from tests.integration.programs import INSTALLED, program

ONE, TWO = "1\ufe0f\u20e3", "2\ufe0f\u20e3"


@pytest.fixture(scope="module")
def homeserver(tmp_path_factory):
    with synapse(tmp_path_factory.mktemp("synapse")) as url:
        yield url


@pytest.fixture
async def people(stopped, homeserver, tmp_path):
    """Ana is an owner, and Bo a stranger."""
    bot, *clients = [await register(homeserver, name, tmp_path) for name in ("bot", "ana", "bo")]
    user = bot.user_id
    await bot.logout()
    await bot.close()
    ana, bo = (Person(client, user) for client in clients)
    account = {"api_url": homeserver, "user": user, "password": PASSWORD, "rate_limit": False}
    stopped.configure(channels={"matrix": account}, owners=[f"matrix:{ana.id}"])
    await stopped.start()
    await listening(stopped)
    yield ana, bo
    await stopped.stop()
    await asyncio.gather(ana.close(), bo.close())


async def listening(world):
    async with asyncio.timeout(30):
        while not await world.core.store.run(state.under, "channel:matrix:since"):
            await asyncio.sleep(0.05)


def told(world):
    return str(world.model.requests[-1]["messages"][1:])


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
async def test_a_direct_chat(stopped, people, encrypted, tmp_path):
    world, (ana, bo) = stopped, people
    room = await ana.open(encrypted=encrypted)
    world.model.will("**Hello** <b> @room\n\n```py\na < 1\n```")
    await ana.say(room, "hi")  # perhaps before the bot has joined
    hello = await ana.hears("Hello")
    assert hello.decrypted == encrypted and hello.source["content"]["m.mentions"] == {}
    assert hello.formatted_body == (
        "<strong>Hello</strong> &lt;b&gt; @room<br><br>"
        '<pre><code class="language-py">a &lt; 1</code></pre>'
    )

    # Files, both ways.
    where = await ana.upload(room, b"1,2")
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": hello.event_id}}}
    await ana.say(room, "sum it", msgtype="m.file", filename="sums.csv", **where, **reply)
    await ana.hears("sum it")
    assert [path.read_bytes() for path in world.home.root.rglob("*sums.csv")] == [b"1,2"]
    assert "Hello <b>" in str(world.model.requests[-1]["messages"][-1])
    channel, to = world.core.switchboard.channels["matrix"], Address("matrix", ana.id)
    (report := tmp_path / "résumé.txt").write_bytes(b"contents")
    await channel.send(Outgoing(to, Part(report.name), "file", file=report))
    (file,) = await until(lambda: ana.events(nio.RoomMessageFile | nio.RoomEncryptedFile))
    data = (await ana.client.download(file.url)).body
    if encrypted:
        data = decrypt_attachment(data, file.key["k"], file.hashes["sha256"], file.iv)
    assert (file.body, data) == (report.name, b"contents")

    # Typing, a preview, and the largest message, sent twice with one key.
    await channel.typing(to)
    await until(lambda: ana.client.rooms[room].typing_users == [ana.bot])
    draft = await channel.send(Outgoing(to, Part("So f"), "draft", silent=True))
    longest = channel.render("語" * 9000)[0]
    await channel.edit(draft, Outgoing(to, longest, "edit"))
    assert (await ana.hears("* 語")).source["content"]["m.new_content"]["body"] == longest.text
    await channel.delete(to, draft)
    await until(lambda: ana.events(nio.RedactionEvent))
    assert len({await channel.send(Outgoing(to, Part("once"), "same")) for _ in "12"}) == 1

    # A reminder, snoozed with one tap.
    await ana.say(room, "!remind 10m water the ferns")
    await ana.hears("ferns")
    await world.advance(minutes=10)
    reminder = await ana.hears("Reminder: water")
    assert (
        reminder.body.endswith(f"\n\nTap a reaction below:\n{ONE} Done\n{TWO} Snooze") == encrypted
    )
    await ana.taps(reminder, TWO if encrypted else "Snooze")
    await ana.hears("noozed")
    await until(lambda: len(ana.events(nio.RedactionEvent)) > 1)
    if encrypted:  # The server has seen no word of all this.
        seen = str(await ana.asks("GET", f"rooms/{room}/messages?dir=b&limit=99"))
        assert TWO in seen and not re.search("Hello|sum it|résumé|語|ferns|Snooze|Cancel", seen)

    # More than a sync holds is written while it is down, and then a third person joins.
    await world.stop()
    for number in range(14):
        await ana.say(room, f"m{number}.")
    await ana.client.room_invite(room, bo.id)
    await world.start()
    await ana.hears("m13.")
    await world.advance(hours=2)
    await ana.say(room, "who is here?", **{"m.mentions": {"user_ids": [ana.bot]}})
    await bo.hears("who is here?", room)
    assert "m13" not in told(world)
    (private,) = set(ana.client.rooms) - {room}
    await ana.hears("ferns", private)
    assert re.findall(r"m(\d+)\.", " ".join(ana.texts(private))) == [str(n) for n in range(14)]
    assert not re.search(r"m\d+\.", " ".join(ana.texts(room)))
    assert not ana.events(nio.MegolmEvent)  # She could decrypt everything.


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
async def test_a_voice_note_an_approval_and_done(stopped, people, encrypted):
    world, (ana, _) = stopped, people
    room = await ana.open(encrypted=encrypted)
    async with Transcriber() as server:
        await world.restart(transcription={"base_url": server.url, "api_key": "voice-secret"})
        note = {"info": {"mimetype": "audio/ogg"}, "org.matrix.msc3245.voice": {}}
        note |= await ana.upload(room, b"OggS")
        await ana.say(room, "Voice message", msgtype="m.audio", **note)
        assert (await ana.hears("milk")).body == 'echo: [Voice note: "buy milk"]'
        assert [heard[2:] for heard in server.heard] == [("voice.ogg", b"OggS")]

    # Only an offered reaction answers a request, and a restart does not forget what it means.
    world.model.will(Use("shell", {"command": "echo ran >> proof"}), "It has run")
    await ana.say(room, "run it")
    request = await ana.hears("May I run")
    await ana.react(room, request.event_id, "👍")
    await ana.say(room, "!status")
    await ana.hears("Agent: main")
    await world.restart()
    assert not list(world.home.root.rglob("proof"))
    await ana.taps(request, ONE if encrypted else "Allow once")
    await ana.hears("It has run")
    assert [path.read_text() for path in world.home.root.rglob("proof")] == ["ran\n"]
    await until(lambda: not ana.buttons(request))

    # A reminder comes again until Done is tapped.
    await ana.say(room, "!remind 10m pills until done")
    await ana.hears("pills")
    await world.advance(minutes=25)
    await until(lambda: len({e.reacts_to for e in ana.events(nio.ReactionEvent)}) == 3)
    await ana.taps(await ana.hears("pills"), ONE if encrypted else "Done")
    await ana.hears("Done: pills")
    await world.advance(hours=1)
    await ana.say(room, "anything else?")
    await ana.hears("anything else?")
    assert ana.texts()[-2:] == ["Done: pills", "echo: anything else?"]
    assert not [text for text in ana.texts() if text.startswith("* ")]  # Nothing was edited.


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
async def test_a_third_person_is_invited_while_things_are_open(stopped, people, encrypted):
    world, (ana, bo) = stopped, people
    await world.restart(channels={"matrix": {"allow_from": [bo.id]}})
    room = await ana.open(encrypted=encrypted)
    await ana.say(room, "!remind 10m pills until done")
    await ana.hears("pills")
    await world.advance(minutes=10)
    reminder = await ana.hears("Reminder: pills")
    world.model.will(Use("shell", {"command": "echo ran"}), "It has run")
    await ana.say(room, "run it")
    request = await ana.hears("May I run")
    await world.settle()
    before = len(ana.texts(room))

    await ana.client.room_invite(room, bo.id)
    await ana.hears("it is a group", room)
    await ana.hears("goes on here")
    (private,) = set(ana.client.rooms) - {room}
    again = await ana.hears("May I run", private)
    await ana.say(private, "!status")
    await ana.hears(f"matrix:{ana.id}", private)

    # Her taps count in both rooms, and are answered in private. His count for nothing.
    await until(lambda: room in bo.client.rooms)
    await bo.react(room, reminder.event_id, TWO if encrypted else "Snooze")
    await ana.taps(reminder, ONE if encrypted else "Done")
    await ana.hears("Done: pills", private)
    await ana.taps(*((again, ONE) if encrypted else (request, "Allow once")))
    await ana.hears("It has run", private)
    await until(lambda: not ana.buttons(again))
    await ana.say(private, "thanks")
    await ana.hears("echo: thanks", private)
    assert len(ana.texts(room)) == before + 1 and len(ana.texts(private)) == 7


async def test_a_direct_chat_that_the_bot_opens(stopped, people):
    world, (ana, _) = stopped, people
    await world.run(world.core.outbox.tell_owner, "news")
    await ana.hears("news")
    (room,) = ana.client.rooms
    await ana.say(room, "thanks")
    await ana.hears("echo: thanks", room)


async def test_a_group_is_upgraded(stopped, people):
    world, (ana, bo) = stopped, people
    old = await ana.open(encrypted=False, direct=False, invite=[ana.bot, bo.id])
    await ana.say(old, "!remind 10m tea")
    await ana.hears("tea")
    new = (await ana.asks("POST", f"rooms/{old}/upgrade", {"new_version": "12"}))[
        "replacement_room"
    ]
    await world.advance(minutes=10)
    await ana.hears("invite me to the new one")
    await ana.client.room_invite(new, ana.bot)
    await ana.hears("tea", new)


async def test_init_takes_the_apis_path_and_names_a_wrong_one(stopped, people, homeserver):
    account = f"--matrix-user={people[0].bot}", f"--matrix-password={PASSWORD}"
    for path, words in (("/_matrix/client", "connected as"), ("/_synapse/client", "`api_url`")):
        done = await stopped.cli(
            "init", "--force", f"--matrix-api-url={homeserver}{path}", *account
        )
        assert words in done.out + done.err and "`password`" not in done.err


async def test_invitations_history_threads_and_pings(stopped, people):
    world, (ana, bo) = stopped, people
    refused = await bo.open(encrypted=False, direct=False)
    await until(lambda: bo.membership(refused) == "leave")
    await bo.say(await bo.open(encrypted=True), "let me in")
    await until(bo.texts)
    assert not world.model.requests

    room = await ana.open(encrypted=False, direct=False, invite=[bo.id])
    await ana.say(room, f"{ana.bot}: an old question")
    await ana.client.room_invite(room, ana.bot)
    await until(lambda: ana.membership(room) == "join")
    no_id = {"m.in_reply_to": {"event_id": "$" * 30_000}}  # The server refuses such a URL.
    await bo.say(room, "odd", **{"m.relates_to": no_id})
    root = await ana.say(room, "just chatting")
    thread = {"m.relates_to": {"rel_type": "m.thread", "event_id": root}}
    pill = f'<a href="https://matrix.to/#/{ana.bot}">Bot</a>: apples'
    await ana.say(room, "Bot: apples", formatted_body=pill, **thread)
    answer = await ana.hears("apples")
    assert answer.source["content"]["m.relates_to"]["event_id"] == root
    assert len(world.model.requests) == 1 and "just chatting" in told(world)
    assert "old question" not in told(world) and "Bot:" not in told(world)

    def post(tx):
        origin = world.core.directory.origin_for(tx, Address.parse(f"matrix:{room}"))
        world.core.outbox.post(tx, origin, "tea", ping=Pinged(bo.id, "Bo"))

    await world.run(post)
    assert (await bo.hears("Bo tea")).source["content"]["m.mentions"] == {"user_ids": [bo.id]}
    assert f"connected as {ana.bot}" in (await world.cli("doctor")).out


async def test_an_encrypted_room(stopped, people):
    world, (ana, bo) = stopped, people
    room = await ana.open(encrypted=True, direct=False, invite=[ana.bot, bo.id])
    await until(lambda: room in bo.client.rooms and ana.membership(room) == "join")
    asked = await ana.say(room, f"{ana.bot}: pears")
    first = await bo.hears("pears")

    # The same ciphertext in a new event is not obeyed again.
    event = await ana.asks("GET", f"rooms/{room}/event/{asked}")
    assert await ana.asks("PUT", f"rooms/{room}/send/m.room.encrypted/again", event["content"])
    await ana.say(room, f"{ana.bot}: plums")
    assert (await ana.hears("plums")).session_id == first.session_id
    assert str(world.model.requests[-1]["messages"]).count("pears") == 2  # asked and echoed

    # Whoever leaves has no key to what follows.
    await bo.client.room_leave(room)
    await ana.say(room, f"{ana.bot}: figs")
    assert (await ana.hears("figs")).session_id != first.session_id

    # Signed out, it returns as a new device: nio never trusts a deleted one again.
    devices = ana.client.device_store.active_user_devices
    (old,) = devices(ana.bot)
    await world.core.switchboard.channels["matrix"]._api.post("logout", body={})
    await until(lambda: old.deleted)
    await world.restart(settle=False)
    await until(lambda: list(devices(ana.bot)))
    await ana.say(room, f"{ana.bot}: dates")
    await ana.hears("dates")


async def test_keys_survive_a_restore_and_a_lost_key_is_reported(stopped, people, tmp_path):
    world, (ana, _), backup = stopped, people, tmp_path / "saved.tar.gz"
    room = await ana.open(encrypted=True)
    await ana.say(room, "first")
    await ana.hears("first")
    await world.stop()
    assert (await world.cli("backup", str(backup))).code == 0
    await world.start()
    ana.client.invalidate_outbound_session(room)
    await ana.say(room, "second")
    await ana.hears("second")
    await world.stop()

    shutil.rmtree(world.home.root)
    restored = await world.cli("restore", str(backup))
    assert restored.code == 0, restored.err
    await world.start()
    await listening(world)
    await ana.say(room, "with a key that came after the backup")
    while not any("decrypt" in text for text in ana.texts()):
        await asyncio.sleep(0.2)
        await world.advance(seconds=5)
    ana.client.invalidate_outbound_session(room)
    await ana.say(room, "third")
    await ana.hears("third")
    assert len(ana.texts()) == 4 and not ana.events(nio.MegolmEvent)

    # It is still the one device, and its account has signed it.
    keys = await ana.asks("POST", "keys/query", {"device_keys": {ana.bot: []}})
    (device,) = keys["device_keys"][ana.bot].values()
    assert set(keys["self_signing_keys"][ana.bot]["keys"]) < set(device["signatures"][ana.bot])


async def test_kills_lose_nothing_and_double_nothing(stopped, people):
    world, (ana, bo) = stopped, people
    await world.restart(channels={"matrix": {"allow_from": [bo.id]}})
    chats = {ana: await ana.open(encrypted=True), bo: await bo.open(encrypted=False)}
    await world.stop()
    chance, written = random.Random(1), []

    def answered(person):
        return re.findall(r"m\d+\.", " ".join(person.texts()))

    async def write(count):
        for _ in range(count):
            written.append(text := f"m{len(written)}.")
            if chance.random() < 0.3:  # A new key is on its way at the kill, too.
                ana.client.invalidate_outbound_session(chats[ana])
            await asyncio.gather(*(person.say(room, text) for person, room in chats.items()))

    for _ in range(4):
        process, before = await world.spawn("run"), len(answered(ana))
        await write(2)
        await until(lambda before=before: len(answered(ana)) > before)
        await write(2)
        await asyncio.sleep(chance.uniform(0, 0.15))
        process.kill()
        await process.wait()
    await world.spawn("run")
    await write(1)
    await until(lambda: all(written[-1] in answered(person) for person in chats))
    assert answered(ana) == answered(bo) == written
    assert not ana.events(nio.MegolmEvent)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_another_node_takes_over_with_the_keys(stopped, people):
    world, (ana, _) = stopped, people
    room = await ana.open(encrypted=True)
    await world.stop()
    holder = await world.spawn("run")
    await ana.say(room, "first")
    await ana.hears("first")
    standby = await world.spawn("run")
    await asyncio.wait_for(standby.stderr.readuntil(b"running"), 30)
    holder.kill()
    await ana.say(room, "second")  # under a key that only the dead node was sent
    await ana.hears("second")
    ana.client.invalidate_outbound_session(room)
    await ana.say(room, "third")
    await ana.hears("third")
    assert ana.texts() == ["echo: first", "echo: second", "echo: third"]
    assert len({event.sender_key for event in ana.events(nio.RoomMessageText)}) == 1
    assert not ana.events(nio.MegolmEvent)


async def test_elements_library_and_the_bot_read_each_other(people, homeserver):
    (ana, _), script, texts = people, Path(__file__).with_name("matrix_js.mjs"), ["pears", "語 é"]
    arguments = script, INSTALLED / "node", homeserver, PASSWORD, ana.id, ana.bot, *texts
    process = await asyncio.create_subprocess_exec(
        program("node"), *arguments, stdout=asyncio.subprocess.PIPE
    )
    try:
        out = (await asyncio.wait_for(process.communicate(), 60))[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    answers = [json.loads(line) for line in re.findall("(?m)^ANSWER (.*)", out)]
    assert answers == [[f"echo: {text}", "m.room.encrypted", 0] for text in texts]  # 0: no warning
