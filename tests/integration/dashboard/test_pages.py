"""What the pages show, and what can be done on them."""

import zipfile

from playwright.async_api import expect

from tests.benchmarks import rows
from tests.fakes.feeds import Publisher, rss
from tests.fakes.model import Fail, Use
from tests.gateway.web.scene import fill
from tests.integration.dashboard.browser import DESKTOP, PHONE
from tests.world import MEMBER, STRANGER

MARKUP = "<img src=x onerror=alert(1)><b>hi</b>"
LATE = """
[[steps]]
id = "count"
command = ["echo", "forty-two"]
[[steps]]
id = "never"
when = "false"
send = "unsent"
[[steps]]
id = "ask"
approval = "Go on?"
timeout = "1m"
"""


async def test_every_page_fits_a_phone_keeps_text_as_text_and_passes_axe(tab, http, world, member):
    page = tab.page
    await page.goto(world.core.node.url)
    await page.get_by_label("Token").fill("wrong")
    await tab.press("Sign in")
    await tab.sees("not this gateway's token")
    found = await tab.violations()
    await page.get_by_label("Token").fill(f" {tab.link} ")
    await tab.press("Sign in")
    await tab.sees("A quiet week")
    await page.goto(f"{world.core.node.url}/#token=old")
    await tab.sees("That link did not work", "A quiet week")

    await fill(world, http, MARKUP)
    await http.post("chat/say", text="/remind tomorrow 9am stretch")
    routes = {
        "overview": MARKUP,
        "chat": "Reminder 2 set",
        "requests": MARKUP,
        "timeline": MARKUP,
        "jobs": MARKUP,
        "watches": "Nothing is watched",
        "tasks": "weekly",
        "flows": "approval · waiting",
        "commitments": MARKUP,
        "deliveries": MARKUP,
        "people": "telegram:2",
        "conversations": "hello",
        "workspace": "How it is read",
        "usage": "Background budget",
    }
    await expect(page.locator("nav a")).to_have_count(len(routes))
    routes |= {"jobs/1": "← All jobs", "tasks/1": "← All tasks", "flows/1": "← All flows"}
    routes["conversations?session=main/telegram:1%231"] = "echo: hello"
    for route, words in routes.items():
        await tab.go(route)
        await tab.sees(words)
        await expect(page.locator("#page > *").first).to_be_attached()
        await page.set_viewport_size(DESKTOP)
        found += [(route, *each) for each in await tab.violations()]
        await page.set_viewport_size(PHONE)
        await tab.sees(words)
        assert await page.locator("#page").locator("img, b").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], route

    await tab.go("timeline")
    await tab.sees("Times are in Europe/Rome")
    await tab.go("jobs")
    await tab.press("New job")
    await tab.fill(When="in 1h", Text="x", Time_zone="Europe/Roma")
    await tab.press("Add job")
    await expect(tab.dialog.get_by_role("alert")).to_be_in_viewport()
    await tab.sees("did you mean Europe/Rome", within=tab.dialog.get_by_role("alert"))
    found += await tab.violations()
    await page.keyboard.press("Escape")

    await tab.go("deliveries")
    await tab.press("Discard")
    found += await tab.violations()
    await tab.confirm("Discard the message", "never be sent to telegram:2")
    await tab.sees("Everything has arrived")
    assert not found, "\n".join(map(str, found))
    assert member.new_replies() == []

    await page.emulate_media(color_scheme="dark")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 24)")
    await tab.press("Theme: auto")
    await tab.press("Theme: dark")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 249)")


async def test_nothing_is_cut_short_or_looks_better_than_it_is(tab, http, world, owner):
    await http.post("jobs/add", at="every 2h", prompt="ponder")
    await tab.sign_in()
    await tab.sees("ponder")
    await tab.misses("A quiet week")

    instructions = "Count them all. " * 20 + "The very end."
    world.model.will(Use("spawn", {"task": instructions}))
    await owner.says("go")
    await tab.go("tasks/1")
    await tab.sees("…", instructions)
    assert instructions in (await world.cli("tasks", "show", "1")).out

    await world.chat("-5", MEMBER).says("hello", mention=True)
    await world.cli("agent", "--message", "hello")
    await tab.go("usage")
    await tab.sees("in the group telegram:-5", within=tab.row("User2 (telegram:2)"))
    await tab.misses("main/")
    await expect(tab.page.locator(".legend i.series-0")).to_have_count(0)

    world.write("flows/late.toml", LATE)
    await world.cli("tasks", "flow", "run", "late", "--input", '{"city": "Turin"}')
    await world.advance(minutes=2)
    await tab.go("flows?status=failed")
    await tab.sees("timed out")
    await tab.go("flows/1")
    await tab.sees('"city": "Turin"')
    await tab.go("tasks")
    await tab.sees("skipped", within=tab.row("late: never"))
    await tab.page.get_by_role("link", name="late: count").click()
    await tab.sees("forty-two")

    await http.post("jobs/add", at="in 1m", text="lost one", to=f"telegram:{MEMBER}")
    world.telegram.fail(400, "Bad Request: not today")
    world.model.default = lambda request: Fail(400)
    await world.advance(hours=6)
    await tab.go("jobs?all=1")
    await tab.sees("never arrived", "not today", within=tab.row("lost one"))
    await tab.sees("failing", "Failed 3 times in a row", within=tab.row("ponder"))
    await tab.go("overview")
    await tab.sees("1 job is failing")


async def test_jobs_and_watches_are_made_and_edited(tab, stopped, owner):
    async with Publisher() as site:
        site.files["feed"] = rss("Old news")
        calendar = {"work": {"url": f"{site.url}/work.ics"}}
        await stopped.restart(tools={"fetch_allow": [site.host]}, calendar=calendar)
        await tab.sign_in()
        await tab.go("jobs")
        await tab.press("New job")
        await tab.fill(When="every weekday at 8:30", Text="stand up")
        await tab.sees("Mon 11 Jan 2027, 08:30")
        await tab.press("Add job")
        await tab.press("Edit")
        await tab.fill(Number_of_runs="3", Text="take the pill")
        await tab.page.get_by_label("Repeat until done").fill("10m")
        await tab.sees("Thu 7 Jan 2027", within=tab.dialog)
        await tab.misses("Fri 8 Jan 2027")
        await tab.press("Save")
        await tab.sees("until done", "08:30", "7 Jan", within=tab.row("take the pill"))
        await tab.press("Remove")
        await tab.confirm("Remove the job", "take the pill")
        await tab.sees("No jobs yet")

        await tab.go("watches")
        await tab.sees("No watch looks at it.", within=tab.row("work"))
        await tab.press("New watch")
        await tab.fill(Watch=f"{site.url}/feed", When="every 1h")
        await tab.press("Add job")
        await tab.sees("nothing new yet")
        await stopped.settle()
        site.files["feed"] = rss("Old news", "Fresh news")
        await stopped.advance(hours=1)
        await tab.catch_up()
        await tab.sees("last new item", "Fresh news")
        await tab.press("Edit")
        await tab.fill(Watch="calendar:work")
        await tab.press("Save")
        await tab.sees("is now")
        await stopped.advance(hours=1)
        await tab.catch_up()
        await tab.sees("failing", "404", within=tab.row("127.0.0.1"))
        await tab.go("overview")
        await tab.sees("1 watch is failing")


async def test_people_their_conversations_and_the_workspace(tab, world, owner, member):
    await member.says("my cats are called Tilde and Pipe")
    await owner.says("good morning")
    await world.chat(STRANGER).says("hello")
    await tab.sign_in()
    await tab.go("requests")
    await tab.press("Let in")
    await tab.sees("Let in User99")

    world.write("spaces/main/person+telegram+2/memory/pets.md", "- A cat needs its jabs")
    await tab.go("conversations")
    await tab.sees("good morning")
    await tab.page.get_by_role("searchbox").fill("cat")
    await tab.page.keyboard.press("Enter")
    await tab.sees("user: my cats")
    await tab.sees(", in memory/pets.md")
    await expect(tab.page.get_by_role("searchbox")).to_be_focused()
    await tab.misses("good morning")
    await tab.page.get_by_role("link", name="User2").click()
    await tab.sees("echo: my cats", "← All conversations")

    await tab.go("people")
    await tab.sees("member", within=tab.row("User99"))
    await tab.press("Revoke", anna := tab.row("User2"))
    await tab.confirm("Revoke access", "Revoke User2?")
    await tab.sees("banned", within=anna)
    assert (await anna.bounding_box())["y"] < (await tab.row("User99").bounding_box())["y"]
    assert await member.says("hello?") == []
    await tab.press("Let back in", anna)
    await tab.sees("member", within=anna)
    async with tab.page.expect_download() as download:
        await tab.press("Export", anna)
    with zipfile.ZipFile(await (await download.value).path()) as saved:
        history = saved.read("main/history.md").decode()
    assert "Tilde" in history and "good morning" not in history
    await tab.press("Erase", anna)
    await tab.confirm("Erase for good", "cannot be undone")
    await tab.sees("Erasing all")
    await world.settle()
    await tab.go("conversations?words=cat")
    await tab.sees("Nothing found")

    file, box = world.write("workspace/HEARTBEAT.md", ""), tab.page.get_by_label("HEARTBEAT.md")
    await tab.go("workspace")
    await tab.page.get_by_role("link", name="HEARTBEAT.md").click()
    await tab.sees("no model is called")
    await box.fill("Look around.")
    await tab.sees("About 48 model turns")
    mine = "tasks:\n- name: post\n  interval: 6h\n  prompt: Any post?\n- name: odd\n  prompt: x\n"
    await box.fill(mine)
    await tab.sees("About 4 model turns", "'odd', that does not run")
    file.write_bytes(b"Written meanwhile.\r\n")
    await tab.page.reload()
    await expect(box).to_have_value(mine)
    await tab.press("Save")
    await tab.sees("nothing was saved", "Written meanwhile.")
    assert file.read_text() == "Written meanwhile.\n"
    await tab.press("Keep mine, to save over it")
    await tab.press("Save")
    await tab.sees("Saved HEARTBEAT.md.")
    assert file.read_bytes().decode() == mine.replace("\n", "\r\n")


async def test_people_beyond_the_longest_list_are_on_the_next_page(tab, world):
    await world.run(lambda tx: rows.fill(tx, "people", 1000, 420, id="slack:U#", status="member"))
    await tab.sign_in()
    await tab.go("people?limit=200")
    await tab.page.get_by_role("link", name="Show more").click()
    await tab.page.get_by_role("link", name="Next page").click()
    await expect(tab.page.locator("li.row").first).to_contain_text("slack:U1399")
    await expect(tab.row("slack:U1399")).to_be_in_viewport()
    await tab.sees("slack:U1419", "telegram:3")
    await tab.misses("Next page")
    await tab.page.get_by_role("link", name="From the start").click()
    await tab.sees("owner", within=tab.row("You"))
