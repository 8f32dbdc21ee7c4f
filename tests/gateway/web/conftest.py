import os
import shutil

import aiohttp
import pytest

TOKEN = "a token+with/odd=signs"
BEARER = {"Authorization": f"Bearer {TOKEN}"}

# The browser talks to nothing but the gateway under test.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Client:
    """Calls the gateway that is running now."""

    def __init__(self, world, session):
        self._world, self._session = world, session

    async def call(self, method, path, headers=BEARER, **options):
        url = self._world.core.node.url + path
        response = await self._session.request(method, url, headers=headers, **options)
        await response.read()
        return response

    async def get(self, path):
        response = await self.call("GET", f"/api/{path}")
        assert response.status == 200, await response.text()
        return await response.json()

    async def post(self, path, **fields):
        response = await self.call("POST", f"/api/{path}", json=fields)
        await self._world.settle()
        return await response.json()

    def attach(self, headers=BEARER, **options):
        url = f"{self._world.core.node.url}/api/chat"
        return self._session.ws_connect(url, headers=headers, **options)


@pytest.fixture
async def http(stopped):
    """List it before `world`, so that the gateway starts with this token."""
    stopped.configure(http={"token": TOKEN})
    async with aiohttp.ClientSession() as session:
        yield Client(stopped, session)


@pytest.fixture
async def page(http, world):
    """A Chromium tab. A script error, a broken policy or an outside request fails the test."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no `chromium` on PATH")
    from playwright.async_api import async_playwright

    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        tab = await browser.new_page(locale="en-GB", timezone_id="Europe/Rome")
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        tab.on("request", lambda r: "token" in r.url.partition("#")[0] and faults.append(r.url))
        tab.on("dialog", lambda dialog: dialog.accept())
        yield tab
        await browser.close()
    assert faults == []
