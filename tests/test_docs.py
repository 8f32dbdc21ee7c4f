"""The manual leads somewhere, and leaves no command out."""

import re

from typer.main import get_command

from gateway.cli.main import command_line
from gateway.features.manual import tool as manual
from tests.world import ROOT


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_relative_link_resolves():
    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def leaves(command, path):
    if not hasattr(command, "commands"):
        return {path}
    return set().union(*(leaves(c, f"{path} {name}") for name, c in command.commands.items()))


async def test_the_reference_names_every_command_and_no_other(world):
    page = (ROOT / "docs/commands.md").read_text()
    cells = " ".join(re.findall(r"(?m)^\| (`.+?`) \|", page))
    assert set(re.findall(r"`/(\w+)", cells)) == set(world.core.commands._known)
    named = re.findall(r"`(gateway(?: [a-z]+)*) ([a-z\\|]+)", cells)
    documented = {f"{group} {name}" for group, names in named for name in names.split("\\|")}
    assert documented == leaves(get_command(command_line([])), "gateway")


def test_the_manual_tool_can_reach_every_line_of_a_long_section():
    pieces = [text for _, text in manual._sections()]
    assert max(map(len, pieces)) <= manual.LONGEST_SECTION
    reachable = {line.strip() for piece in pieces for line in piece.splitlines()}
    lines = (manual.PAGES / "commands.md").read_text().splitlines()
    assert {line for line in lines if line.startswith("|")} <= reachable
