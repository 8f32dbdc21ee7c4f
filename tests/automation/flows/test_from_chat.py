from tests.fakes.model import Use, text_of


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
