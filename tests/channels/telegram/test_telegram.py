import subprocess
import sys

import pytest
import sqlalchemy as sa

from automation.refusal import Refusal
from channels.contract import (
    Account,
    Address,
    ChannelDown,
    ChatGone,
    Outgoing,
    Part,
    Person,
    Rejected,
)
from channels.telegram import adapter, dialect
from gateway.store.tables import receivers
from tests.fakes.server import until
from tests.fakes.telegram import ME, TOKEN
from tests.world import MEMBER, ROOT


async def test_formatting_goes_as_entities_and_a_refusal_gets_a_plain_retry(world, owner):
    world.model.default = "😀 **Mail** <ana@example.com> & <b> **see [this](https://example.com/a)"
    (text,) = await owner.says("a")
    assert all(piece in text for piece in ("ana@example.com", "& <b>", "**see this"))
    assert {"type": "bold", "offset": 3, "length": 4} in owner.shown[0].entities
    assert "true" in world.telegram.called("sendMessage")[0]["link_preview_options"]

    world.telegram.fail(400, "Bad Request: can't parse entities")
    (plain,) = await owner.says("b")
    assert plain.startswith(text) and plain.endswith("https://example.com/a")
    assert owner.shown[1].entities == []


async def test_a_plain_retry_notifies_only_whom_the_message_was_for(world, owner):
    world.model.default = "@anna_b, ask @carlo_d"
    world.telegram.fail(400, "Bad Request: can't parse entities")
    assert await owner.says("a") == ["＠anna_b, ask ＠carlo_d"]
    (pinging,) = dialect.render_for(Person("@anna_b", "Anna"), "ask @carlo_d")
    assert dialect.without_mentions(pinging).split() == ["@anna_b", "ask", "＠carlo_d"]


async def test_what_counts_as_addressing_us_in_a_group(world):
    ana = world.chat("-5", MEMBER, thread="42")
    root = {"from": ME, "message_id": 42, "forum_topic_created": {"name": "Ours"}}
    assert await ana.says("in a topic that the bot opened", reply_to_message=root) == []
    assert await ana.says("/help@other_bot") == []
    assert await ana.says("ask @the_bot_2 or write to x@the_bot.org") == []
    assert await ana.says("", new_chat_members=[ME]) == []
    assert await ana.says("/new@The_Bot") == ["New session."]
    assert await ana.says("@THE_BOT, hello") == ["echo: User2: hello"]
    assert await ana.says("/stop@other_bot", reply_to=ana.shown[-1]) == []
    assert len(await ana.says("and you?", reply_to=ana.shown[-1])) == 1

    plain = world.chat("-6", MEMBER)  # A reply thread has an id too, and is no topic.
    assert len(await plain.says("hi", mention=True, message_thread_id=9)) == 1


async def test_an_anonymous_admin_is_answered_only_in_an_open_group(stopped):
    await stopped.start(channels={"telegram": {"allow_groups": [-5]}})
    for chat, replies in (("-5", ["echo: Club: hi"]), ("-6", [])):
        stand_in = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
        anonymous = {"from": stand_in, "sender_chat": {"id": int(chat), "title": "Club"}}
        group = stopped.chat(chat, MEMBER)
        assert await group.says("hi", mention=True, **anonymous) == replies
        assert await group.says("hi", mention=True, is_automatic_forward=True, **anonymous) == []


async def test_a_forwarded_command_is_only_quoted_and_links_keep_their_targets(world, owner):
    link = {"type": "text_link", "offset": 0, "length": 4, "url": "https://example.com/x"}
    await owner.says("/new", forward_origin={"type": "hidden_user"}, entities=[link])
    assert '[Forwarding "/new\\nhttps://example.com/x"]' in world.model.seen()


async def test_a_malformed_update_or_a_slow_button_receipt_holds_nothing_up(world, owner):
    world.telegram.offer(message={"text": "no chat"})
    world.telegram.offer(something_new={})
    assert await owner.says("a") == ["echo: a"]
    receipt = world.telegram.stall("answerCallbackQuery")
    world.telegram.press(owner.shown[0], owner.user, "/stop")
    await receipt.reached.wait()
    assert await owner.says("b") == ["There was nothing to stop.", "echo: b"]


async def test_a_stalled_poll_is_reported_and_restarted(stopped, owner, monkeypatch):
    monkeypatch.setattr(adapter, "STALLED_AFTER", 0.2)
    hung, second = stopped.telegram.mute(), stopped.telegram.mute()
    owner.types("a")
    await stopped.start()
    await hung.reached.wait()
    monkeypatch.undo()
    await second.reached.wait()
    (row,) = await stopped.rows(sa.select(receivers).filter_by(channel="telegram"))
    assert row.status == "down" and "timed out" in row.detail
    second.release()
    assert await owner.next_replies() == ["echo: a"]


async def test_conflicts_back_off_and_never_overlap_polls(stopped, owner, caplog):
    stopped.telegram.fail(409, "Conflict: terminated", method="getUpdates", times=10)
    await stopped.start()
    assert await owner.says("a") == ["echo: a"]
    assert "down: a second instance is polling with this token, or a webhook" in caplog.text
    assert TOKEN not in caplog.text
    assert stopped.clock.slept == [5, 5, 5, 5, 8, 16, 32, 60, 60, 60]
    assert stopped.telegram.most_open_polls == 1


async def test_a_bad_token_is_named(stopped, caplog):
    with pytest.raises(Refusal, match=r"channels\.telegram: the token is malformed") as refusal:
        await stopped.start(channels={"telegram": {"token": "bot 42:wrong-shape"}})
    assert "wrong-shape" not in str(refusal.value)

    await stopped.start(channels={"telegram": {"token": "4242:revoked-token"}})
    await until(lambda: stopped.clock.slept)
    (row,) = await stopped.rows(sa.select(receivers).filter_by(channel="telegram"))
    assert (row.status, stopped.clock.slept[0]) == ("down", 300)
    assert "refused the token" in row.detail


async def test_check_names_the_bot_and_what_is_in_its_way(stopped):
    fake = stopped.telegram
    channel = adapter.Telegram(Account("telegram", TOKEN, api_url=fake.url))
    assert await channel.check() == ("@the_bot", [adapter.PRIVACY_MODE])
    fake.me["can_read_all_group_messages"] = True
    assert await channel.check() == ("@the_bot", [])
    fake.webhook = "https://example.com/hook"
    with pytest.raises(ChannelDown, match="webhook"):
        await channel.check()
    await channel.close()


async def test_which_refusals_mean_a_closed_chat(stopped):
    channel = adapter.Telegram(Account("telegram", TOKEN, api_url=stopped.telegram.url))
    for words, meaning in (
        ("have no write access to the chat", ChatGone),
        ("CHAT_WRITE_FORBIDDEN", ChatGone),
        ("not enough rights to send text messages to the chat", ChatGone),
        ("not enough rights to send documents to the chat", Rejected),
    ):
        stopped.telegram.fail(400, f"Bad Request: {words}")
        with pytest.raises(Rejected) as refusal:
            await channel.send(Outgoing(Address("telegram", "-5"), Part("hello"), "key"))
        assert refusal.type is meaning
    await channel.close()


def test_the_adapter_loads_few_of_aiograms_models():
    script = (
        "import sys, channels.telegram.adapter; print(sum('aiogram' in m for m in sys.modules))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)) < 50
