"""The manual's links lead somewhere, and its reference agrees with the code."""

import re

import pytest

from core.exports import EXPORTS
from core.rules.measures import MEASURES
from docs import generate
from tests.manual.pages import FENCED, PAGES, ROOT

SOURCES = ["benchmarks", "core", "migrations", "rulemine", "service", "worker"]


def prose_of(path):
    return FENCED.sub("", path.read_text())


def anchors_of(path):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link within the project, as a file and an anchor."""
    path = ROOT / page
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(path)):
        name, _, anchor = link.partition("#")
        yield (path.parent / name).resolve() if name else path.resolve(), anchor


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors_of(path))


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert [f"{path.name}#{anchor}" for path, anchor in links_of(page) if not resolves(path, anchor)] == []


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / "docker-compose.yml", *(path for name in SOURCES for path in (ROOT / name).rglob("*.py"))]
    named = {link for path in files for link in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text())}
    assert named and [name for name, anchor in named if not resolves(ROOT / name, anchor)] == []


def test_the_index_lists_every_page():
    listed = {path for path, _ in links_of("docs/README.md")}
    assert [page for page in PAGES if not page.endswith("README.md") and (ROOT / page).resolve() not in listed] == []


def test_the_generated_tables_are_up_to_date():
    texts = {page.name: page.read_text() for page in generate.REFERENCE.glob("*.md")}
    assert [name for name, text in texts.items() if generate.refreshed(text) != text] == [], "Run `make docs`."
    assert set(generate.MARKED_SECTION.findall("".join(texts.values()))) == set(generate.SECTIONS)


@pytest.mark.parametrize(("page", "names"), [("measures.md", MEASURES), ("exports.md", EXPORTS)])
def test_each_measure_and_format_is_also_explained_by_hand(page, names):
    by_hand = generate.MARKED_SECTION.sub("", (generate.REFERENCE / page).read_text())
    assert [name for name in names if f"`{name}`" not in by_hand] == []
