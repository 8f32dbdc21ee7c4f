"""Watches, from the chat to the commit that makes their items seen."""

from hashlib import sha256

import orjson
import pytest
import sqlalchemy as sa
from aiohttp import web

from automation.cron.tables import jobs
from automation.db import metadata
from automation.sources import feed, names, page
from automation.sources.contract import Item, Look
from automation.watches.news import sift
from automation.watches.tables import want
from tests.fakes.feeds import Publisher, rss
from tests.fakes.model import Fail, Use
from tests.world import MEMBER, OWNER


@pytest.fixture
async def site(world):
    async with Publisher() as site:
        await world.restart(tools={"fetch_allow": [site.host]}, heartbeat={"every": "1h"})
        yield site


async def add(world, *options):
    return (await world.cli("cron", "add", "--to", f"telegram:{OWNER}", "--json", *options)).json


async def rows(world):
    count = sa.select(sa.func.count())
    tables = metadata.tables.values()
    return {t.name: (await world.rows(count.select_from(t)))[0][0] for t in tables}


def shop(price, token):
    return (
        f'<html><script>t = "{token}"</script><input type="hidden" value="{token}"><h1>Shop</h1>'
        f'<p class="{token}">Kettle</p><p>{price} euros</p><a href="/buy?t={token}">Buy</a></html>'
    )


@pytest.mark.databases
async def test_a_feed_arrives_as_text_once_and_a_quiet_look_adds_no_row(world, owner, site):
    site.files["feed"] = rss("Old")
    [receipt] = await owner.says(f"/watch {site.url}/feed")
    assert receipt.startswith("Watch 1 set for every 15")
    await world.advance(hours=1)  # The first heartbeat leaves a trail.
    before = await rows(world)
    await world.advance(hours=1)
    assert (await rows(world), site.statuses) == (before, [200, *[304] * 8])
    site.files["feed"] = rss("Old", "*New* &amp; good", "Newer")
    await world.advance(minutes=15)
    [said] = owner.new_replies()
    assert said.index("*New* & good") < said.index("Newer") and "Old" not in said
    for titles in ((), ("Newer", "Old", "*New* &amp; good")):
        site.files["feed"] = rss(*titles)
        await world.advance(minutes=15)
    assert (owner.new_replies(), world.model.requests) == ([], [])
    assert "last new item: Newer" in (await owner.says("/why 1"))[0]
    assert (await world.cli("cron", "show", "1", "--json")).json["looks"]["last_item"][
        :5
    ] == "Newer"
    assert f"{site.url}/feed" in (await owner.says("/reminders"))[0]
    await owner.says("/reminders cancel 1")
    site.statuses.clear()
    await world.advance(hours=7)
    assert (site.statuses, (await rows(world))["watches"]) == ([], 0)


async def test_the_model_gets_what_changed_in_a_page_until_a_run_ends_well(world, owner, site):
    site.files["shop"] = shop(30, "a")
    await owner.says(f"/watch {site.url}/shop every 1 hour every price drop")
    site.files["shop"] = shop(30, "b")
    await world.advance(hours=1)
    assert world.model.requests == []
    legacy = shop(25, "c").replace("euros", "euros, déjà réduit").encode("cp1252")
    site.files["shop"] = web.Response(
        body=b'<meta charset="windows-1252">' + legacy, content_type="text/html"
    )
    world.model.will(Fail(400), "It is 25.")
    await world.advance(hours=4)
    seen = world.model.seen()
    assert "every price drop" in seen and "Kettle" in seen and "+ 25 euros, déjà réduit" in seen
    assert "Buy" not in seen and len(world.model.requests) == 2
    assert owner.new_replies()[1] == "It is 25."


async def test_a_look_that_dies_is_made_again_and_a_late_one_is_void(world, owner, site):
    site.files["feed"] = rss("Old")
    await add(world, "--watch", f"{site.url}/feed", "--every", "1d")
    site.files["feed"] = rss("Old", "New")
    await world.stop()
    with world.offline() as core:  # another node, which stalls in the middle of its look
        looking = core.chores["watches.look"].__self__
        core.store.run_blocking(lambda tx: want(tx, 1))
        job, begun = core.store.run_blocking(looking._take)
        found = await looking._looks.look(begun)
    assert found.texts
    await world.start()
    await world.advance(minutes=3)
    assert len(owner.new_replies()) == 1
    await world.run(looking._looked, job, begun, found)
    await world.advance(days=1)
    assert owner.new_replies() == []


async def test_a_failing_source_is_left_alone_and_reported_once(world, owner, site):
    site.files["feed"] = rss("Old")
    await owner.says(f"/watch {site.url}/feed")
    site.files["feed"] = "<html>Back soon</html>"
    await world.advance(minutes=30)
    assert owner.new_replies() == []
    site.files["feed"] = web.Response(status=429, headers={"Retry-After": "7200"})
    await world.advance(hours=2)
    [said] = owner.new_replies()
    assert "cannot see" in said and "429" in said and site.statuses.count(429) == 1
    site.files["feed"] = rss("Old", "New")
    await world.advance(minutes=30)
    back, new = owner.new_replies()
    assert "again" in back and new.startswith("New")


async def test_members_watch_within_limits(world, site):
    member, site.files["feed"] = world.chat(MEMBER), rss()
    for request, refusal in {
        "command:ls": "command line",
        "the news": "I cannot watch 'the'",
        f"{site.url}/feed every 5m": "too often",
        "mail": "mail",
    }.items():
        assert refusal in (await member.says(f"/watch {request}"))[0]
    assert await world.rows(sa.select(jobs)) == []
    async with Publisher() as unlisted:
        assert "private address" in (await member.says(f"/watch {unlisted.url}/feed"))[1]
        assert unlisted.statuses == []
    for number in range(10):
        [said] = await member.says(f"/watch {site.url}/feed?{number}")
    assert "limit of 10 watches" in said


@pytest.mark.parametrize(("stored", "told"), [("10", []), ("9", ["Reminder: moved"])])
async def test_a_stored_command_watch_keeps_its_place(world, owner, stored, told):
    world.write("workspace/price", "10")
    await add(world, "--every", "1h", "--if-changed", "cat price", "--text", "moved")
    digest = sha256(stored.encode()).hexdigest()
    await world.run(lambda tx: tx.execute(jobs.update().values(seen=digest)))
    await world.advance(hours=2)
    assert owner.new_replies() == told


async def test_a_source_says_when_to_look_and_an_extra_run_looks_too(world, owner):
    start = world.clock.now() + 7 * 60

    class Diary:
        async def look(self, cursor, now):
            if now < start:
                return Look([], 0, again_at=start)
            return Look([Item("1", "In 10 minutes: dentist", timely=True)], 0)

    world.core.sources["calendar"] = lambda wanted: Diary()
    await owner.says("/watch calendar 20 minutes before")
    assert (await world.cli("cron", "show", "1", "--json")).json["before"] == 1200
    await world.advance(minutes=7)
    assert owner.new_replies() == ["In 10 minutes: dentist"]
    await world.cli("cron", "run", "1")
    runs = (await world.cli("cron", "runs", "--json")).json
    assert [run["status"] for run in runs] == ["skipped", "delivered"]


async def test_an_extra_run_plans_the_next_look(world, owner):
    starts = []

    class Diary:
        async def look(self, cursor, now):
            items = [Item("1", "dentist", timely=True) for start in starts if now >= start]
            return Look(items, 0, again_at=next((start for start in starts if start > now), None))

    world.core.sources["calendar"] = lambda wanted: Diary()
    await owner.says("/watch calendar")
    starts.append(world.clock.now() + 120)
    await world.cli("cron", "run", "1")
    await world.advance(minutes=2)
    assert owner.new_replies() == ["dentist"]


@pytest.mark.parametrize(
    ("words", "prompt"),
    [
        ("every 5m 30m before", None),
        ("every 5 minutes, 30 minutes before each event", None),
        ("30m before every 5m brief me", "brief me"),
        ("every 5m 30m before brief me", "brief me"),
        ("ogni 5 minuti 30 minuti prima", None),
        ("half an hour before, every 5m", None),
        ("every 5m brief me 30 min before", "brief me"),
    ],
)
async def test_a_calendars_notice_may_follow_its_schedule(world, owner, words, prompt):
    world.core.sources["calendar"] = lambda wanted: Quiet()
    await owner.says(f"/watch calendar {words}")
    job = (await world.cli("cron", "show", "1", "--json")).json
    assert (job["before"], job["prompt"]) == (1800, prompt)
    assert job["schedule"].startswith("every 5 minutes")


class Quiet:
    async def look(self, cursor, now):
        return Look([], 0)


async def test_a_backlog_goes_on_only_after_a_run_that_ended_well(world, owner, site):
    site.files["feed"] = rss()
    await owner.says(f"/watch {site.url}/feed sum up, every 2 hours")
    site.files["feed"] = rss(*map(str, range(60)))
    world.model.will(Fail(400))
    await world.advance(hours=3)
    assert len(world.model.requests) == 1
    await world.advance(minutes=70)
    assert len(world.model.requests) == 3 and "every 2" not in world.model.seen()


async def test_heartbeat_tasks_share_a_turn_and_keep_their_news_if_it_fails(world, owner, site):
    await owner.says("/status")
    site.files |= {"a": rss("Old"), "b": rss("Old")}
    task = "- watch: {0}/{1}\n  name: {1}\n  interval: 1h\n  match: rust|go\n  prompt: Judge.\n"
    world.write("workspace/HEARTBEAT.md", "".join(task.format(site.url, name) for name in "ab"))
    await world.advance(hours=2)
    assert world.model.requests == []
    site.files |= {"a": rss("Old", "Rust 2", "Java 40"), "b": rss("Old", "GO 2")}
    world.model.will(Fail(400), "Two releases.")
    await world.advance(hours=1)
    await owner.says("/heartbeat run")
    await world.advance(hours=2)
    seen = world.model.seen()
    assert "Rust 2" in seen and "GO 2" in seen and "Java" not in seen
    assert len(world.model.requests) == 2 and owner.shown[-1].text == "Two releases."


def test_a_burst_is_dealt_with_in_parts():
    look, cursor, seen, texts = Look([Item(str(n), str(n)) for n in range(120)], 2), 1, [], []
    while cursor == 1:
        news = sift(look, cursor, seen, None, 0)
        cursor, seen, texts = news.cursor, news.seen, [*texts, news.texts]
    assert [*map(len, texts)] == [50, 50, 20] and len({*sum(texts, [])}) == 120  # noqa: RUF017


def test_a_change_deep_in_a_long_line_is_shown_and_a_move_is_none():
    line = "word " * 200
    assert "rose" in page.change([f"{line}fell"], [f"{line}rose"], "", 0).text
    assert page.change(["a", "b"], ["b", "a"], "", 0) is None


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf\r\n" + rss("Café").encode(),
        rss("Café").replace("utf-8", "windows-1252").encode("cp1252"),
        rss("Café").replace("utf-8", "utf-16").encode("utf-16"),
        b'<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Caf&#233;</title></entry></feed>',
        orjson.dumps({"version": "https://jsonfeed.org/version/1", "items": [{"title": "Café"}]}),
    ],
)
def test_feeds_as_they_are_served(body):
    [entry] = feed.read(body, "application/xml")
    assert feed.item(entry, "", str).text.split()[0] == "Café"


def test_names():
    assert names.read("Mail:work") == ("mail", "work")
    assert names.read("example.org:8443/a") == ("web", "https://example.org:8443/a")
    assert names.read("webcal://example.org/a") == ("calendar", "https://example.org/a")
    assert names.shown("https://me:secret@example.org/a?key=secret") == "https://example.org/a"


async def test_the_model_sets_a_watch_but_asks_once_it_has_read_outside_text(world, owner, site):
    site.files |= {"feed": rss("Old"), "shop": shop(30, "a")}
    watch = {"action": "add", "watch": f"{site.url}/feed", "match": "tram"}
    world.model.will(Use("schedule", watch | {"watch": "command:ls"}), Use("schedule", watch), "ok")
    await owner.says("tell me of trams")
    assert "command line" in world.model.tool_results()[0]
    site.files["feed"] = rss("Old", "Buses", "Trams")
    await world.advance(minutes=15)
    [said] = owner.new_replies()
    assert "Trams" in said and "Buses" not in said
    world.model.will(Use("schedule", watch | {"watch": f"{site.url}/shop"}))
    [question] = await owner.says("go on")
    assert "/shop" in question and len(await world.rows(sa.select(jobs))) == 1


def test_a_pages_change_keeps_its_lines():
    item = page.change(["Kettle", "30"], ["Kettle", "24"], "https://shop.example", 0)
    news = sift(Look([item], "new"), "old", [], None, 0)
    assert news.for_chat() == "https://shop.example has changed:\n  Kettle\n+ 24\n- 30"


async def test_a_watchs_receipt_says_when_it_will_speak(site, owner):
    assert "only when there is something new" in (await owner.says(f"/watch {site.url}"))[0]
