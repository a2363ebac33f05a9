"""The manual's commands, run as they are written."""

import os
import re
import shutil
import subprocess
from pathlib import Path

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


def test_both_weka_labs(embedded, shared, tmp_path):
    program("curl"), program("jq")
    for name in ("real/iris.arff", "tables/monk1-train.csv"):
        shutil.copy(shared / "data" / name, tmp_path)
    run_page("docs/clusters-and-weka.md", tmp_path, API=f"{embedded.url}/v1")
