"""The manual's examples run as they are written, and print what it shows."""

import json
import re
import shutil

import pytest

from core.jobs import KINDS
from core.jobs.examples import FILES
from core.jobs.requests import parse_request
from service.cli.operating import write_examples
from tests.manual.pages import NOT_RUN, PAGES, blocks_of, run_page, shows

ALIASES = ("shop", "churn")  # that the pages use
PUBLIC_DATA = {"docs/explanation/clusters-and-weka.md": ["real/iris.arff", "tables/monk1-train.csv"]}
WRITES_THE_EXAMPLE_FILES = "docs/tutorial.md"


@pytest.fixture
def server(embedded):
    """The shared server, on which the manual's aliases are free, as they are on a reader's."""

    def remove_aliases():
        for alias in ALIASES:
            embedded.api.delete(f"/v1/aliases/{alias}")

    remove_aliases()
    yield embedded
    remove_aliases()


@pytest.fixture
def restored_kinds():
    """The page on the architecture adds a kind."""
    before = dict(KINDS)
    yield
    KINDS.clear()
    KINDS.update(before)


@pytest.mark.usefixtures("restored_kinds")
@pytest.mark.parametrize("page", [page for page in PAGES if any(block.runs for block in blocks_of(page))])
def test_the_examples_print_what_the_page_shows(page, server, tmp_path, request):
    if page != WRITES_THE_EXAMPLE_FILES:
        for name, (make_text, _) in FILES.items():
            (tmp_path / f"{name}.csv").write_text(make_text())
    for name in PUBLIC_DATA.get(page, ()):
        shutil.copy(request.getfixturevalue("shared") / "data" / name, tmp_path)

    for block, output in run_page(page, tmp_path, server.url):
        assert not block.shown_output or shows(block.shown_output, output), f"{block.code}printed:\n{output}"


@pytest.mark.parametrize("page", PAGES)
def test_a_json_block_is_a_valid_request_for_a_job(page):
    for block in blocks_of(page):
        if block.language == "json":
            parse_request(json.loads(block.code))


def test_writing_the_example_files_keeps_the_readers_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text("mine")
    write_examples()
    assert (tmp_path / "orders.csv").read_text() == "mine"
    assert {path.stem for path in tmp_path.iterdir()} == set(FILES)


def test_every_exception_is_still_needed():
    codes = [block.code for page in PAGES for block in blocks_of(page)]
    assert [start for start in NOT_RUN if not any(code.startswith(start) for code in codes)] == []


def test_no_example_hides_in_a_block_of_another_language():
    for page in PAGES:
        for block in blocks_of(page):
            if block.language not in ("sh", "python", "json"):
                assert not re.search(r"^(curl|rulemine|import) ", block.code, re.MULTILINE), page


def test_shown_output_must_be_whole_except_at_dots():
    assert shows("id: rs_...\nrules: 3\n", "id:  rs_17\nrules: 3")
    assert not shows("rules: 3\n", "rules: 30")
    assert not shows("rules: 3\n", "A warning\nrules: 3")
