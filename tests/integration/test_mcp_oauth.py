"""`gateway mcp login` against the SDK's own authorization server."""

import asyncio
import socket
import time
from secrets import token_hex
from urllib.request import ProxyHandler, build_opener

import httpx2
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tests.fakes.model import Use
from tests.fakes.server import until
from tests.gateway.tools.helpers import use


class Accounts:
    """The storage behind the SDK's handlers. Its user agrees to everything."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code, facts = token_hex(), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = provider.AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **facts
        )
        back = str(params.redirect_uri)
        return provider.construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_, **__):
        access, refresh, facts = token_hex(), token_hex(), {"client_id": client.client_id}
        self.access[access] = provider.AccessToken(token=access, scopes=[], **facts)
        self.refresh[refresh] = provider.RefreshToken(token=refresh, scopes=[], **facts)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


@pytest.fixture
async def accounts():
    listener, accounts = socket.create_server(("127.0.0.1", 0)), Accounts()
    base = f"http://127.0.0.1:{listener.getsockname()[1]}"
    accounts.url = f"{base}/mcp"
    settings = AuthSettings(
        issuer_url=base,
        resource_server_url=accounts.url,
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    notes = MCPServer("notes", auth_server_provider=accounts, auth=settings, log_level="CRITICAL")
    notes.tool(name="read")(lambda: "milk")
    config = uvicorn.Config(
        notes.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1
    )
    serving = asyncio.create_task((server := uvicorn.Server(config)).serve([listener]))
    await until(lambda: server.started)
    yield accounts
    server.should_exit = True
    await serving


@pytest.mark.databases
async def test_a_login_is_used_refreshed_and_asked_for_again(stopped, owner, accounts, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: build_opener(ProxyHandler({})).open(url))
    world = await stopped.start(mcp={"notes": {"url": accounts.url}})
    assert "gateway mcp login notes" in (await owner.next_replies())[0]
    done = await world.cli("mcp", "login", "notes")
    assert done.code == 0, done.err
    await world.advance(seconds=2)
    await until(lambda: "notes_read" in world.core.toolbox.tools)
    assert await use(world, owner, "notes_read") == "milk"

    await world.restart()
    accounts.access.clear()
    assert await use(world, owner, "notes_read") == "milk"
    accounts.access.clear()
    accounts.refresh.clear()
    world.model.will(Use("notes_read", {}), "ok")
    assert "ok" in await owner.says("go")  # The notice that it is down comes before or after.
    assert "log in again" in world.model.tool_results()[-1]
    await until(lambda: "its login has ended" in " ".join(shown.text for shown in owner.shown))

    def elsewhere(url):
        return httpx2.get(url, trust_env=False).headers["Location"]

    monkeypatch.setattr("gateway.cli.mcp._ask", lambda _: "oops")
    assert "Could not log in" in (await world.cli("mcp", "login", "notes", "--paste")).err
    monkeypatch.setattr("gateway.cli.mcp._ask", elsewhere)
    done = await world.cli("mcp", "login", "notes", "--paste")
    assert done.code == 0, done.err
    assert await use(world, owner, "notes_read") == "milk"
    await world.stop()
