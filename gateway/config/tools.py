"""What the agent may reach."""

from gateway.config.values import Section


class ToolsConfig(Section):
    # Owner-only tools to offer elsewhere, by `person:CHANNEL:USER` or `group:CHANNEL:CHAT`.
    grants: dict[str, tuple[str, ...]] = {}  # noqa: RUF012


class McpServer(Section):
    command: tuple[str, ...] = ()


class AcpAgent(Section):
    command: tuple[str, ...]
