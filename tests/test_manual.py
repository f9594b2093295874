"""The manual must name everything that a user can type."""

import re

import pytest
import typer

from navmcp_edge.agent.tools.schemas import TOOLS
from navmcp_edge.core.settings import setting_names
from navmcp_edge.interfaces.cli.main import app
from tests.support.checkout import ROOT

PAGES = {page: page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
MANUAL = "\n".join(PAGES.values())


def commands(command, words):
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{words} {name}")


def test_every_command_setting_and_tool_is_named():
    names = [*commands(typer.main.get_command(app), "navmcp"), *setting_names(), *TOOLS]
    assert [name for name in names if not re.search(rf"{re.escape(name)}\b", MANUAL)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)[#)]", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []
