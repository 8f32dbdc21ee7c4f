"""A real MCP server, to run as a child process. With `http` it prints its port first."""

import os
import socket
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("mail", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def variable(name: str) -> str:
    """Read the environment."""
    return os.environ.get(name, "unset")


@server.tool()
def send(to: str) -> str:
    """Send a mail."""
    raise ToolError(f"no mailbox {to}")


@server.tool()
def crash() -> str:
    """Die in the middle of a call."""
    print("out of memory", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__" and sys.argv[1:] == ["http"]:
    import uvicorn

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http":
            assert (b"authorization", b"Bearer mail-secret") in scope["headers"]
        await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])
elif __name__ == "__main__":
    server.run()
