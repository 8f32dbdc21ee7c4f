import anthropic
import httpx2
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from gateway.agent.models.client import Client
from gateway.config.models import ModelConfig


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("login", ["", "ana:secret@"])
async def test_each_request_arrives_as_the_sdk_itself_sends_it(provider, login):
    arrived = []

    async def record(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        for name in ("accept-encoding", "connection"):
            headers.pop(name, None)
        arrived.append((request.method, request.path_qs, headers, await request.read()))
        return web.json_response({})

    kind = openai.AsyncOpenAI if provider == "openai" else anthropic.AsyncAnthropic
    async with RawTestServer(record) as server:
        url, headers = f"http://{login}127.0.0.1:{server.port}/a%20b", {"user-AGENT": "ours"}
        config = ModelConfig(provider=provider, api_key="k", base_url=f"{url}?v=1", headers=headers)
        client = Client(kind, config)
        settings = {"default_query": {"v": "1"}, "timeout": config.timeout}
        async with kind(api_key="k", base_url=url, **settings) as sdk:
            for body in (b'"one"', b'"another"'):
                await client.post("/path", body.decode().strip('"'))
                options = {"headers": headers}
                await sdk.post("/path", content=body, cast_to=httpx2.Response, options=options)
        await client.close()
    assert len(arrived) == 4 and arrived[0::2] == arrived[1::2]
