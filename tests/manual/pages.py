"""Reading the manual's pages, and running their examples.

A page's `sh` blocks run as one script, and then its `python` blocks as one program, in a folder that holds the example
files. A `text` block right after one of them shows what it prints, and `...` there stands for anything.
"""

import io
import os
import re
import subprocess
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from tests.servers import RULEMINE, clean_environment, program

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]
SHOWN_URL = "http://127.0.0.1:8000"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
END_OF_BLOCK = "--- end of block ---"

# The examples that are not run, by their first words.
NOT_RUN = {
    "make run": "It installs the project, and then serves until it is stopped.",
    "source .venv/bin/activate": "The tests put the installed command on the path themselves.",
    "export RULEMINE_DATABASE_URL=": "It needs the reader's servers. The fixture `distributed` is such a deployment.",
    'echo "POSTGRES_PASSWORD=': "It needs Docker. test_packaging.py runs the same commands natively.",
}


@dataclass
class Block:
    language: str
    code: str
    shown_output: str

    @property
    def runs(self):
        return self.language in ("sh", "python") and not self.code.startswith(tuple(NOT_RUN))


def blocks_of(page):
    return [Block(*groups) for groups in FENCED.findall((ROOT / page).read_text())]


def run_shell(blocks, folder, url):
    """Return what each block prints, on standard output and standard error together."""
    if not blocks:
        return []
    program("curl"), program("jq")
    script = "".join(f"{block.code}echo '{END_OF_BLOCK}'\n" for block in blocks).replace(SHOWN_URL, url)
    path = f"{Path(RULEMINE).parent}:{os.environ['PATH']}"
    environment = clean_environment(url=url) | {"API": f"{url}/v1", "no_proxy": "*", "PATH": path}
    # A request that the server refuses must fail the page, even if its answer is not shown.
    prelude = 'curl() { command curl --fail-with-body "$@"; }\n'
    command = [program("bash"), "-euo", "pipefail", "-c", prelude + script]
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout.split(END_OF_BLOCK + "\n")[:-1]


def run_python(blocks, folder, url):
    """Return what each block prints."""
    namespace = {"__name__": __name__}
    outputs = []
    for block in blocks:
        with chdir(folder), redirect_stdout(io.StringIO()) as output:
            exec(block.code.replace(SHOWN_URL, url), namespace)
        outputs.append(output.getvalue())
    return outputs


def run_page(page, folder, url):
    """Return each block that runs, with what it printed."""
    shell = [block for block in blocks_of(page) if block.runs and block.language == "sh"]
    python = [block for block in blocks_of(page) if block.runs and block.language == "python"]
    outputs = run_shell(shell, folder, url) + run_python(python, folder, url)
    return list(zip(shell + python, outputs, strict=True))


def shows(shown_output, output):
    """Whether the output is what the page shows. White space does not count, and `...` stands for anything."""
    parts = "".join(shown_output.split()).split("...")
    return re.fullmatch(".*".join(map(re.escape, parts)), "".join(output.split())) is not None
