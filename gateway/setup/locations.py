"""Where a home keeps its data, read even if the rest of its config is wrong."""

import os
from typing import Any

from automation.refusal import Refusal
from gateway.config import source
from gateway.config.load import parse_config
from gateway.config.schema import Config
from gateway.home import Home


def locations(home: Home) -> Config:
    """Only the database and the folders: a nightly backup has none of the service's secrets."""
    return source.read(home.config, _places)


def _places(data: dict[str, Any]) -> Config:
    match data.get("agents", {}), data.get("hooks", {}):
        case dict(agents), dict(hooks):
            tables = {name: table for name, table in agents.items() if isinstance(table, dict)}
            places = {
                "database": data.get("database"),
                "agents": {name: {"workspace": t.get("workspace")} for name, t in tables.items()},
                "hooks": {"extra_dirs": hooks.get("extra_dirs", ())},
            }
            return parse_config(places, os.environ)
    raise Refusal("`agents` and `hooks` must be tables.")


def configured_folders(config: Config) -> list[str]:
    workspaces = (agent.workspace for agent in config.agents.values() if agent.workspace)
    return [*dict.fromkeys([*workspaces, *config.hooks.extra_dirs])]
