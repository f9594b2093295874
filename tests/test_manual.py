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
    for target, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", PAGES[page]):
        headings = re.findall(r"^#+ (.*)", PAGES[page.parent / target if target else page], re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], target


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]] == ["README.md"]


def test_the_walk_through_the_code_names_files_that_exist():
    files = re.findall(r"^\| \d+ \| `(.*?)`", PAGES[ROOT / "docs/architecture.md"], re.MULTILINE)
    assert 0 < len(files) <= 15 and [file for file in files if not (ROOT / "navmcp_edge" / file).is_file()] == []
