import re

import pytest

from tests.world import ROOT


@pytest.fixture
def documented(stopped):
    """Write the manual's example files whose names start so."""

    def write(prefix):
        manual = (ROOT / "docs" / "hooks.md").read_text()
        for name, text in re.findall(rf"^`({prefix}\S+)`\n\n```\w+\n(.*?)```", manual, re.S | re.M):
            stopped.write(name, text)

    return write
