from tests.fakes.model import Use, text_of
from tests.gateway.tools.helpers import use
from tests.world import OWNER


def saving(words):
    steps = [{"id": "n", "command": ["echo", "7"]}, {"send": f"{words} {{{{ steps.n.output }}}}"}]
    return Use(
        "flow", {"action": "save", "name": "Tally", "steps": steps, "when": "daily at 18:00"}
    )


async def test_a_flow_is_changed_by_answering_then_saved_and_scheduled(world, owner):
    world.model.will(saving("Count:"))
    [request] = await owner.says("count for me each evening")
    assert all(words in request for words in ("echo 7", "Count: ‹1›", "18:00", "without asking"))
    world.model.will(saving("Total:"), "Done.")
    await owner.says("say Total instead")
    assert [bool(shown.buttons) for shown in owner.shown] == [False, True]
    assert not (world.home.root / "flows").exists()
    await owner.presses("Allow once")
    await world.advance(hours=9)
    assert owner.new_replies() == ["Total: 7"]

    world.model.will(Use("flow", {"action": "show", "name": "Tally"}), saving("Sum:"), "Done.")
    assert "becomes the schedule of job 1" in (await owner.says("now say Sum"))[0]
    assert "Total: {{ steps.n.output }}" in world.model.tool_results()[-1]
    await owner.presses("Allow once")
    await world.advance(days=1)
    assert owner.new_replies() == ["Sum: 7"]


async def test_a_running_flows_draft_is_changed_by_answering(world, owner):
    world.write(
        "flows/post.toml",
        """steps = [
            {id = "draft", prompt = "write"},
            {approval = "Post this? {{ steps.draft.output }}"},
            {send = "Posted: {{ steps.draft.output }}"},
        ]""",
    )
    world.model.will("A long text")
    await owner.says("/flow run post")
    world.model.will(Use("flow", {"action": "revise", "name": 1, "draft": "Short"}), "Changed.")
    assert any("Post this? Short" in reply for reply in await owner.says("shorter"))
    asked = text_of(world.model.requests[1]["messages"][-1])
    assert "of flow 1" in asked and "A long text" in asked
    assert sum(bool(shown.buttons) for shown in owner.shown) == 1
    assert (await owner.presses("Approve"))[-1] == "Posted: Short"


async def test_long_drafts_are_read_whole_and_changed_one_by_one(world, owner):
    world.write(
        "flows/post.toml",
        """steps = [
            {id = "en", prompt = "write"},
            {id = "it", prompt = "translate"},
            {approval = "{{ steps.en.output }} / {{ steps.it.output }}"},
            {send = "Posted: {{ steps.it.output }}"},
        ]""",
    )
    world.model.will(long := "word " * 500 + "last", "Testo")
    await owner.says("/flow run post")
    shown = await use(world, owner, "flow", action="show", name=1)
    assert "Cut here" in text_of(world.model.requests[2]["messages"][-1])
    assert long in shown and "step it:\nTesto" in shown
    revise = {"action": "revise", "name": 1, "draft": "Breve"}
    assert "one of: en, it" in await use(world, owner, "flow", **revise)
    world.model.will(Use("flow", revise | {"step": "it"}), "ok")
    await owner.says("the Italian one")
    assert (await owner.presses("Approve"))[-1] == "Posted: Breve"


async def test_a_flows_job_says_what_it_is_and_stays_one(world, owner):
    world.model.will(saving("Total:"), "Done.")
    await owner.says("count for me each evening")
    await owner.presses("Allow once")
    for look in ({"action": "list"}, {"action": "show", "id": 1}):
        assert "tally (a flow)" in await use(world, owner, "schedule", **look)
    edit = {"action": "edit", "id": 1, "prompt": "Count"}
    assert "It runs the flow 'tally'" in await use(world, owner, "schedule", **edit)
    hint = (await owner.says("/reminders 1"))[0].splitlines()[-1]
    assert hint == "Move it with /reminders move 1 to 9am."


async def test_what_would_be_saved_to_no_effect_says_so(world, owner):
    with_input = saving("{{ input.city }}").arguments | {"input": {"city": "Rome"}}
    assert "keeps no `input`" in await use(world, owner, "flow", **with_input)
    for path, remark in (("flows/x.toml", "is no flow"), ("config.toml", "not the gateway's")):
        assert remark in await use(world, owner, "write_file", path=path, content="x = 1")


async def test_where_it_has_no_flow_tool_the_model_is_told_that_a_draft_stays(world):
    world.write("flows/post.toml", 'steps = [{approval = "Post this?"}]')
    group = world.chat("-5", OWNER)
    await group.says("/flow run post")
    await group.says("shorter", mention=True)
    assert "You cannot change it in this chat" in text_of(world.model.requests[-1]["messages"][-1])
