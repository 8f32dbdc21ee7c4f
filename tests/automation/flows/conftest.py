import re

import pytest
import tomlkit

from automation.flows import views
from tests.world import ROOT

PAGE = (ROOT / "docs" / "flows.md").read_text()


def save_examples(world):
    """Write each of the page's examples to the file that its comment names."""
    for text, name in re.findall(r"```\w+\n((?:#!.*\n)?# (flows/\S+)\n[^`]*)```", PAGE):
        world.write(name, text)


class Desk:
    """Writes flow files, and looks at what became of them."""

    def __init__(self, world):
        self._world = world

    def write(self, name, *steps):
        self._world.write(f"flows/{name}.toml", tomlkit.dumps({"steps": list(steps)}))

    def path(self, name):
        return self._world.home.root / "flows" / name

    def effects(self):
        """What the commands made by `effect` have done."""
        return self.path("effects").read_text().split() if self.path("effects").exists() else []

    async def show(self, flow=1):
        return await self._world.core.store.run(views.show, flow)

    async def states(self, flow=1):
        shown = await self.show(flow)
        return shown["status"], [step["status"] for step in shown["steps"]]


def effect(name, then="true", **options):
    return {"id": name, "command": ["sh", "-c", f"echo {name} >> effects; {then}"], **options}


@pytest.fixture
def desk(stopped):
    return Desk(stopped)
