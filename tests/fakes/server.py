"""A loopback HTTP server to build fakes on."""

import asyncio

from aiohttp import web

PATIENCE, POLL = 60, 0.002  # seconds


class Server:
    """Serves `handle` on a free port. A handler is cancelled when its client hangs up."""

    tls = None  # Set a server's context before entering, to serve HTTPS.

    async def __aenter__(self):
        app = web.Application(client_max_size=100 << 20)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self.tls).start()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()


async def until(condition, patience=PATIENCE):
    """Wait for `condition()` and return it. The limit only turns a hang into a failure."""
    async with asyncio.timeout(patience):
        while not (result := condition()):
            await asyncio.sleep(POLL)
    return result
