"""The manual's commands, run as they are written."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from core.jobs.examples import customers_csv, orders_csv, products_csv, sales_csv
from tests.servers import RULEMINE, clean_environment, program

ROOT = Path(__file__).parents[2]


def run_page(page, folder, **variables):
    """Run a page's shell blocks. A line that is only a comment shows a part of what they print."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S))
    environment = (
        clean_environment() | {"no_proxy": "*", "PATH": f"{Path(RULEMINE).parent}:{os.environ['PATH']}"} | variables
    )
    done = subprocess.run(
        [program("bash"), "-euo", "pipefail", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    expected = re.findall(r"^# (.*)", script, re.M)
    assert expected and [line for line in expected if line not in done.stdout] == [], done.stdout


def test_the_librarys_page(embedded, tmp_path, monkeypatch, capsys):
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/library.md").read_text(), re.S))
    (tmp_path / "orders.csv").write_text(orders_csv())
    (tmp_path / "customers.csv").write_text(customers_csv())
    monkeypatch.chdir(tmp_path)
    exec(code.replace("http://127.0.0.1:8000", embedded.url), {})
    assert "tomato sauce" in capsys.readouterr().out


def test_both_weka_labs(embedded, shared, tmp_path):
    program("curl"), program("jq")
    for name in ("real/iris.arff", "tables/monk1-train.csv"):
        shutil.copy(shared / "data" / name, tmp_path)
    run_page("docs/explanation/clusters-and-weka.md", tmp_path, API=f"{embedded.url}/v1")


def test_correcting_a_scorecard(embedded, tmp_path):
    program("curl"), program("jq")
    (tmp_path / "customers.csv").write_text(customers_csv())
    run_page("docs/explanation/correcting.md", tmp_path, API=f"{embedded.url}/v1")


@pytest.mark.parametrize("page", ["findings", "questions", "recommending"])
def test_a_shops_questions(embedded, tmp_path, page):
    program("curl"), program("jq")
    for name, text in {"sales": sales_csv(), "products": products_csv(), "customers": customers_csv()}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    run_page(f"docs/{page}.md", tmp_path, RULEMINE_URL=embedded.url, API=f"{embedded.url}/v1")
