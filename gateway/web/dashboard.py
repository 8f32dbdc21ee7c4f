"""The dashboard's files and routes. An open page asks for its data; a closed one costs nothing."""

from functools import partial
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web

from automation.refusal import Refusal
from gateway.core import Core
from gateway.web.guard import refused

STATIC = Path(__file__).with_name("static")
NUMBER = "{number:[0-9]{1,15}}"


def add_routes(app: web.Application, core: Core) -> None:
    app.router.add_get("/", _index)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/api/{page}", partial(_read, core))
    app.router.add_get(f"/api/{{page}}/{NUMBER}", partial(_read, core))
    app.router.add_post("/api/{kind}/{verb}", partial(_act, core))
    app.router.add_post(f"/api/{{kind}}/{NUMBER}/{{verb}}", partial(_act, core))


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _read(core: Core, request: web.Request) -> web.Response:
    from gateway.web import pages

    name, number = request.match_info["page"], request.match_info.get("number")
    if name not in (pages.DETAILS if number else pages.PAGES):
        return refused(404, "There is no such page.")
    try:
        if number:
            return _json(await core.store.read(pages.DETAILS[name], core, int(number)))
        return _json(await core.store.read(pages.PAGES[name], core, request.query))
    except Refusal as refusal:
        return refused(400, str(refusal))


async def _act(core: Core, request: web.Request) -> web.Response:
    from gateway.web import actions

    kind, verb, number = map(request.match_info.get, ("kind", "verb", "number"))
    try:
        fields = orjson.loads(await request.read() or b"{}")
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict) or not all(isinstance(v, str) for v in fields.values()):
        return refused(400, "Send a JSON object whose values are strings.")
    name = f"{kind}/{verb}"
    if name not in (actions.ON_ROW if number else actions.ON_FORM):
        return refused(404, "There is no such action.")
    try:
        if number:
            await core.store.run(actions.ON_ROW[name], core, int(number))
            return _json({"ok": True})
        receipt = await core.store.run(actions.ON_FORM[name], core, fields)
        return _json({"ok": True, "receipt": receipt})
    except Refusal as refusal:
        return refused(400, str(refusal))


def _json(value: Any) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")
