"""What a request must show before it reaches a route. A route is private unless listed here."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gateway.config.schema import HttpConfig
from gateway.web.auth import is_bearer

# Proxies and probes call these under any name. Webhooks check their own secrets.
OPEN_ROUTES = ("/healthz", "/readyz", "/hooks/{name}")
PAGE_ROUTES = ("/", "/static")  # They hold no data, and the page asks for the token.

# A browser cannot give a WebSocket a header, so it offers the token, in hex, as a subprotocol.
TOKEN_PROTOCOL = "token."

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def guard(settings: HttpConfig, token: str) -> Middleware:
    listed = _host_names(settings.allowed_hosts)
    names = listed | _host_names(("localhost", settings.host))

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource
        if resource is None or resource.canonical in OPEN_ROUTES:
            return await handler(request)
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if not _is_ours(_host_name(host), names):
            return refused(403, "Unknown Host. Add this name to `allowed_hosts` under [http].")
        # A proxy may rewrite Host, and then only Origin has the listed name.
        if origin and origin.partition("://")[2] != host and _host_name(origin) not in listed:
            return refused(403, "Requests from another site are not allowed.")
        if resource.canonical not in PAGE_ROUTES and not is_bearer(_credentials(request), token):
            response = refused(401, "Send the token from `gateway status --token` as a bearer.")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def refused(status: int, reason: str) -> web.Response:
    return web.json_response({"ok": False, "error": reason}, status=status)


def _credentials(request: web.Request) -> str | None:
    _, offered, digits = request.headers.get("Sec-WebSocket-Protocol", "").partition(TOKEN_PROTOCOL)
    if offered:
        with suppress(ValueError):
            return f"Bearer {bytes.fromhex(digits).decode()}"
    return request.headers.get("Authorization")


def _host_names(entries: Iterable[str]) -> set[str]:
    return set(map(_host_name, entries)) - {""}


def _host_name(text: str) -> str:
    """Of `name`, `name:port` or a URL."""
    try:
        return urlsplit(text.strip() if "//" in text else f"//{text.strip()}").hostname or ""
    except ValueError:
        return ""


def _is_ours(host: str, names: set[str]) -> bool:
    """An IP address always is: only a name can be pointed at us by someone else's DNS."""
    try:
        return host in names or bool(ip_address(host))
    except ValueError:
        return False
