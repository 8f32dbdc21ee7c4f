"""Inbound webhooks."""

from aiohttp import web

from gateway.core import Core


def add_routes(app: web.Application, core: Core) -> None:
    pass
