import polib
import pytest

from automation.refusal import Refusal
from automation.times import show_time
from channels import menus, words
from channels.words import tr, translate
from gateway.config.load import load_config
from tests import pseudo
from tests import words as tool
from tests.world import MEMBER, OTHER_MEMBER, OWNER, STRANGER

ITALIAN = {
    "English": "Italiano",
    "Language: {name}.": "Lingua: {name}.",
    "There was nothing to stop.": "Niente da fermare.",
    "List the commands": "Elenca i comandi",
    "You are approved. What can I do for you?": "Eccomi.",
    "1,000.5": "1.000,5",
    "Sat": "sab",
    "Jan": "gen",
}
NOTHING, NIENTE = ["There was nothing to stop."], ["Niente da fermare."]


@pytest.fixture
def italian(tmp_path, monkeypatch):
    """A catalog as `make words` starts it, with a few messages filled in."""
    path = tmp_path / "it.po"
    tool.update(path, {k: m for k, m in tool.messages()[0].items() if m.text in ITALIAN})
    catalog = polib.pofile(path)
    for entry in catalog:
        entry.msgstr = ITALIAN[entry.msgid]
    catalog.save()
    monkeypatch.setattr(words, "CATALOGS", tmp_path)
    return path


def on_phone(user, tag):
    return {"from": {"id": int(user), "is_bot": False, "first_name": "A", "language_code": tag}}


def test_every_catalog_is_complete():
    wanted, faults = tool.messages()
    assert len(wanted) > 500
    shipped = words.CATALOGS.glob("*.po")
    assert faults + [fault for path in shipped for fault in tool.faults_of(path, wanted)] == []


def test_an_update_keeps_translations_and_the_check_finds_bad_ones(italian):
    texts = ["Language: {name}.", "Try /help.", "{a} b", "{c} d", "new"]
    wanted = {(None, text): tool.Message(text) for text in texts}
    wanted[None, "{count} job"] = tool.Message("{count} job", "{count} jobs")
    tool.update(italian, wanted)
    catalog = polib.pofile(italian)
    for text, bad in {"Try /help.": "Prova /aiuto.", "{a} b": "{x} b", "{c} d": "{c d"}.items():
        catalog.find(text).msgstr = bad
    catalog.find("{count} job").msgstr_plural[0] = "{count} lavoro"
    catalog.save()
    faults = list(tool.faults_of(italian, wanted))
    assert len(faults) == 5
    assert all(repr(m.text) in f for m, f in zip([*wanted.values()][1:], faults, strict=True))


def test_the_pseudo_language_finds_a_phrase_that_lost_its_key():
    phrase = tr("There was nothing to stop.")
    assert pseudo.bypasses("- " + phrase + " Water the ferns, please") == {}
    assert pseudo.bypasses(f"- {phrase}")
    assert pseudo.bypasses(tr("Otherwise: {text}", text="New session."))
    assert pseudo.bypasses("Approve", is_label=True)


async def test_a_choice_beats_the_config_which_beats_the_platform(italian, stopped, member, owner):
    world = await stopped.start()
    assert translate(tr("{n:,.1f}", n=12345.6), "it") == "12.345,6"
    assert await member.says("/stop", **on_phone(MEMBER, "it-CH")) == NIENTE
    assert await owner.says("/stop", **on_phone(OWNER, "tlh")) == NOTHING
    assert "sab 2 gen 2027" in translate(show_time(1798880400, None), "it")
    await member.says("ciao")
    assert "another: Italiano" in str(world.model.requests[-1])
    assert "ferns" in (await member.says("/ricordami tra 5 minuti ferns"))[0]
    assert "ferns" in (await member.says("/promemoria"))[0]

    stranger = world.chat(STRANGER)
    await stranger.says("ciao", **on_phone(STRANGER, "it"))
    await owner.presses("Approve")
    assert stranger.new_replies() == ["Eccomi."]

    await world.restart(language="en")
    assert await member.says("/stop") == NOTHING
    assert await member.says("/language") == ["Language: English."]
    assert await member.presses("Italiano") == ["Lingua: Italiano."]
    assert "en (English), it (Italiano)" in (await member.says("/language klingon"))[0]
    assert "Elenca i comandi" in (await member.says("/help"))[0]
    assert await member.says("/language default") == ["Language: English."]

    world.configure(language="xx")
    with pytest.raises(Refusal, match=r"language.*en, it"):
        load_config(world.home.config, {})


async def test_menus_and_names_load_no_catalog(italian):
    polib.pofile(italian, wrapwidth=20).save(newline="\r\n")  # as an editor may save it
    loaded = words._catalog.cache_info().currsize
    commands = {"help": tr("List the commands"), "stop": tr("There was nothing to stop."), "x": "X"}
    menu = {"help": "Elenca i comandi", "stop": NIENTE[0], "x": "X"}
    assert await menus.translated(commands) == {"it": menu}
    assert words.name_of("it") == "Italiano"
    assert words._catalog.cache_info().currsize == loaded


async def test_erasing_forgets_the_owners_language(italian, world, owner):
    await owner.says("/language it")
    await owner.says("/forget all")
    await owner.presses("Erase everything")
    assert await owner.says("/stop") == NOTHING


async def test_a_group_has_a_language_of_its_own(italian, stopped, member):
    world = await stopped.start()
    first, second, boss = (world.chat("-5", user) for user in (MEMBER, OTHER_MEMBER, OWNER))
    assert await first.says("/stop", **on_phone(MEMBER, "it")) == NIENTE
    assert await second.says("/stop", **on_phone(OTHER_MEMBER, "en")) == NIENTE * 2
    assert (await second.says("/language EN"))[-1] == "Language: English."
    assert (await boss.says("/language italiano"))[-1] == "Lingua: Italiano."
    assert "only they can change it" in (await second.says("/language en"))[-1]
    assert await member.says("/stop") == NOTHING
    world.telegram.upgrade("-5", "-1005")
    assert await world.chat("-1005", MEMBER).says("/stop") == NIENTE
