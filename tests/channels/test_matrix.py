"""What is particular to Matrix and needs no real homeserver."""

import json
import re
import sys
import tomllib
from unittest.mock import patch

import pytest

from automation.refusal import Refusal
from channels.contract import RetryLater
from channels.matrix.api import Api
from channels.platforms import PLATFORMS
from gateway.config.load import parse_config
from gateway.intake.switchboard import adapter_for
from gateway.setup.openclaw.addresses import address
from tests.fakes.model import Use
from tests.fakes.platforms import on
from tests.fakes.server import until
from tests.world import MEMBER, OWNER

ACCOUNT = {"api_url": "http://127.0.0.1:1", "user": "@bot:a.test", "password": "open-sesame"}


def test_it_says_what_to_correct_and_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nio", None)
    for module in [name for name in sys.modules if name.startswith("channels.matrix.")]:
        monkeypatch.delitem(sys.modules, module)
    for change, advice in (
        ({"api_url": "a.test"}, "it needs `api_url`"),
        ({"password": ""}, "it needs `user` and `password`"),
        ({"app_token": "x"}, "no such key"),
        ({"allow_from": ["ana"]}, "'ana' is not an id"),
        ({}, rf"{re.escape(sys.executable)}'? -m pip install -c constraints.txt '.\[matrix]'"),
    ):
        with pytest.raises(Refusal, match=advice):
            adapter_for("matrix", parse_config({"channels": {"matrix": ACCOUNT | change}}, {}))
    assert not parse_config({}, {"MATRIX_PASSWORD": "a", "MATRIX_ACCESS_TOKEN": "b"}).channels


async def test_a_plugin_that_took_the_name_keeps_it(stopped):
    code = """
from channels.platforms import PLATFORMS
def register(api): api.channel("matrix", PLATFORMS["telegram"].connect, str.isdecimal)
"""
    stopped.write("plugins/mine.py", code)
    stopped.configure(channels={"telegram": {"type": "matrix", "command": "/x"}})
    with patch.dict(PLATFORMS):
        await stopped.start()
        assert await stopped.chat(MEMBER).says("hi") == ["echo: hi"]


async def test_init_and_the_importer_know_it(stopped, tmp_path):
    options = [f"--matrix-{key.replace('_', '-')}={value}" for key, value in ACCOUNT.items()]
    theirs = {"homeserver": ACCOUNT["api_url"], "userId": "@bot:a.test", "password": "open-sesame"}
    theirs["dm"] = {"allowFrom": ["@ana:a.test"]}
    (tmp_path / "openclaw.json").write_text(json.dumps({"channels": {"matrix": theirs}}))
    for command, more in (
        (["init", "--no-check", "--force", *options], {"allow_from": []}),
        (["import", "openclaw", str(tmp_path)], {"allow_from": ["@ana:a.test"]}),
    ):
        stopped.configure()
        done = await stopped.cli(*command)
        assert done.code == 0, done.err
        assert (
            tomllib.loads(stopped.home.config.read_text())["channels"]["matrix"] == ACCOUNT | more
        )
    assert address("matrix", "room:!r:a.test:8448", None, []) == "matrix:!r:a.test:8448"


async def test_doctor_names_the_limit_on_logins(stopped):
    async def limited(*_, **__):
        raise RetryLater("wait", 290)

    stopped.configure(channels={"matrix": ACCOUNT})
    with patch("channels.matrix.api.Api.request", limited):
        said = (await stopped.cli("doctor")).out
    assert "the password was not tried" in said and "again in 290 seconds" in said


async def test_odd_events_and_a_tap_during_a_rate_limit(stopped):
    async with on(stopped, "matrix") as fake:
        ana = stopped.chat(MEMBER, channel="matrix")
        for odd in ({"body": 1}, {"m.relates_to": {"rel_type": "m.thread"}}, {"m.mentions": 3}):
            ana.types("odd", **odd)
        voice = fake.upload("voice", b"OggS", "note.ogg", "audio/ogg") | {"msgtype": "m.audio"}
        assert "voice" in " ".join(await ana.says("note.ogg", **voice)).lower()

        await ana.says("!remind 10m tea")
        fake.fail(429, method="m.reaction", skip=1, retry_after=5)
        await stopped.advance(minutes=10)
        (label,) = (reminder := ana.shown[-1]).buttons
        ana.new_replies()
        assert await ana.presses(label) == []
        await stopped.advance(seconds=6)
        await until(lambda: not reminder.buttons)
        assert "no record" not in " ".join(ana.new_replies())
        assert [shown.text for shown in ana.shown].count(reminder.text) == 1


async def test_a_direct_chat_that_was_opened_and_closed_again_stays_a_group(stopped):
    async with on(stopped, "matrix") as fake:
        ana, new = (stopped.chat(chat, MEMBER, channel="matrix") for chat in (MEMBER, "new"))
        await ana.says("!remind 10m tea")
        await stopped.stop()
        for rule in ("public", "invite"):
            room = f"!{MEMBER}:fake.test"
            fake.add(room, MEMBER, {"join_rule": rule}, "m.room.join_rules", state_key="")
        await stopped.start()
        await stopped.advance(minutes=10)
        assert ["it is a group" in reply for reply in ana.new_replies()] == [True]
        assert "tea" in new.new_replies()[-1]


async def test_a_refused_upload_is_not_taken_for_a_closed_chat(stopped):
    async with on(stopped, "matrix") as fake:
        stopped.write("workspace/plan.txt", "a plan")
        stopped.model.will(Use("send_file", {"path": "plan.txt"}), "Here.")
        fake.fail(403, method="upload")
        replies = await stopped.chat(OWNER, channel="matrix").says("the plan")
        assert replies[-1].startswith("I could not deliver plan.txt: Matrix said:")


@pytest.mark.parametrize("end", ["/", "/_matrix", "/_matrix/client/", "/_matrix/client/v3"])
def test_an_address_may_end_in_the_path_of_the_api(end):
    assert Api(f"https://a.test/chat{end}", "").url == "https://a.test/chat"


async def test_used_buttons_go_only_once_the_rate_is_to_spare(stopped):
    async with on(stopped, "matrix", channels={"matrix": {"rate_limit": True}}) as fake:
        fake.is_limited, owner = True, stopped.chat(OWNER, channel="matrix")
        stopped.model.will(*(Use("shell", {"command": f"echo {n}"}) for n in "12"), "Both ran")
        await owner.says("run both")
        await stopped.advance(seconds=5)
        assert (await owner.presses("Allow once"))[0] == "Approved."
        await stopped.advance(seconds=10)
        assert await owner.presses("Allow once") == ["Approved.", "Both ran"]
        assert not fake.called("redact")
        await stopped.advance(minutes=2)
        assert not any(shown.buttons for shown in owner.shown)


@pytest.mark.parametrize("language", ["en", "it"])
async def test_our_own_words_show_commands_as_they_are_typed(stopped, language):
    async with on(stopped, "matrix", language=language):
        owner = stopped.chat(OWNER, channel="matrix")
        await owner.says("hi")
        await owner.says("!new")
        for typed in (
            "!help",
            "!start",
            "!remind",
            "/remnd",
            "!model",
            "!queue",
            "!resume",
            "!pair",
        ):
            (said,) = await owner.says(typed)
            assert re.search("![a-z]", said) and not re.search(r"(?<!\w)/[a-z]", said), said
        theirs = "see /help, /status/x and https://a.test/new"
        await owner.says(f"!remind 10m {theirs}")
        (said,) = await owner.says("!reminders")
        assert theirs in said and "!reminders 1" in said
        assert await owner.says(theirs) == [f"echo: {theirs}"]
        assert "/remind" in (await stopped.chat(OWNER).says("/help"))[0]
