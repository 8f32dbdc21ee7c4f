import asyncio
import math
import zlib
from contextlib import asynccontextmanager, nullcontext
from socket import AF_INET

import anthropic
import httpx2
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from gateway.agent.models.client import Client
from gateway.agent.models.provider import ModelError
from gateway.config.models import ModelConfig
from tests.fakes.certificates import private_authority

SDKS = {"openai": openai.AsyncOpenAI, "anthropic": anthropic.AsyncAnthropic}


@pytest.mark.parametrize("provider", SDKS)
@pytest.mark.parametrize("login", ["", "ana:secret@"])
async def test_each_request_arrives_as_the_sdk_itself_sends_it(provider, login):
    arrived = []

    async def record(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        for name in ("accept-encoding", "connection"):
            headers.pop(name, None)
        arrived.append((request.method, request.path_qs, headers, await request.read()))
        return web.json_response({})

    kind = SDKS[provider]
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


@asynccontextmanager
async def served(handle, provider="openai", **options):
    async with RawTestServer(handle) as server:
        config = ModelConfig(provider=provider, base_url=str(server.make_url("")), **options)
        client = Client(SDKS[provider], config)
        yield client
        await client.close()


async def test_a_list_of_models_may_hold_what_only_a_lenient_reader_takes():
    async def answer(_):
        return web.json_response({"data": [{"id": "a", "about": "cut \ud83d", "cost": math.inf}]})

    async with served(answer) as client:
        assert await client.names("/models") == ["a"]


async def test_a_complaint_that_does_not_end_is_cut_short():
    async def complain(request):
        response = web.StreamResponse(status=429, headers={"Retry-After": "7"})
        await response.prepare(request)
        await response.write(b"slow down " * 300_000)
        await asyncio.Event().wait()

    async with served(complain, timeout="5s") as client:
        with pytest.raises(ModelError, match="429: slow down") as raised:
            await client.post("/path", {})
    assert raised.value.after == 7


async def test_a_compressed_stream_is_read_as_it_arrives():
    async def answer(request):
        response = web.StreamResponse(headers={"Content-Encoding": "gzip"})
        await response.prepare(request)
        packer = zlib.compressobj(wbits=31)
        await response.write(packer.compress(b"data: 1\n\n") + packer.flush(zlib.Z_SYNC_FLUSH))
        await asyncio.Event().wait()

    async with served(answer) as client, client.stream("/path", b"{}") as batches:
        assert await anext(batches) == [1]


@pytest.mark.parametrize("provider", SDKS)
async def test_a_variable_that_is_no_address_is_a_models_error(provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", "/v1")
    client = Client(SDKS[provider], ModelConfig(provider=provider))
    with pytest.raises(ModelError):
        await client.post("/path", {})
    await client.close()


@pytest.mark.parametrize(
    ("location", "key"),
    [
        ("https://127.0.0.1/path", "Bearer k"),
        ("http://127.0.0.1/other", "Bearer k"),
        ("https://127.0.0.1:8443/path", None),
    ],
)
async def test_the_key_follows_a_redirect_only_on_its_server_or_to_its_https(
    location, key, monkeypatch, tmp_path
):
    async def answer(request):
        if not request.secure and request.path == "/path":
            return web.Response(status=308, headers={"Location": location})
        arrived.append((request.headers.get("Authorization"), await request.read()))
        return web.json_response({}, status=200 if arrived[-1][0] else 401)

    async def resolve(_, host, port, traces=None):
        """The usual ports are not ours to listen on."""
        ours = plain.port if port == 80 else secure.port
        kind = {"family": AF_INET, "proto": 0, "flags": 0}
        return [{"hostname": host, "host": host, "port": ours} | kind]

    arrived, (authority, tls) = [], private_authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    monkeypatch.setattr("aiohttp.TCPConnector._resolve_host", resolve)
    await (secure := RawTestServer(answer)).start_server(ssl=tls)
    async with RawTestServer(answer) as plain, secure:
        client = Client(openai.AsyncOpenAI, ModelConfig(base_url="http://127.0.0.1", api_key="k"))
        with nullcontext() if key else pytest.raises(ModelError, match="401"):
            await client.post("/path", 1)
        await client.close()
    assert arrived[-1] == (key, b"1")
