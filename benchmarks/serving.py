"""One-row predictions and one-cart recommendations over HTTP with a key, beside GET /healthz. Needs wrk."""

import csv
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.common import data_file, fimi, print_table
from benchmarks.deployed import deployed, settle
from tests.client import Api, endless_baskets, ok
from tests.servers import eventually, program

SCRIPT = """
local requests, turn = {}, 0
function init(args)
  turn = tonumber(args[2])
  for body in io.lines(args[1]) do
    requests[#requests + 1] = body == "" and wrk.format() or wrk.format("POST", nil, nil, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.timeout + summary.errors.read
  print(failed, summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3)
end
"""
CONNECTIONS = 8


def _load(folder: Path, url: str, key: str, bodies: list[Any]) -> list[float]:
    """Requests a second, and the 50th and 99th percentile in milliseconds."""
    (folder / "script.lua").write_text(SCRIPT)
    (folder / "bodies").write_text("\n".join(map(json.dumps, bodies)) + "\n")
    command = [program("wrk"), "-t1", f"-c{CONNECTIONS}", "-s", "script.lua", "-H", f"Authorization: Bearer {key}"]
    for seconds, first_body in ((1, 70_000), (5, 0)):  # to warm up, and then with other bodies
        arguments = [f"-d{seconds}s", url, "--", "bodies", str(first_body)]
        printed = subprocess.check_output(command + arguments, cwd=folder, text=True)
    failed, *figures = map(float, printed.splitlines()[-1].split())
    if failed:
        raise SystemExit(f"{failed:.0f} requests to {url} failed")
    return figures


def main() -> None:
    with deployed() as deployment:
        key = deployment.run("keys", "create", "benchmark", "--scope", "write").stdout.strip()
        api, rng, adult = Api(deployment.url, key), random.Random(0), data_file("tables/adult.csv")
        model = api.run("train", api.upload(adult), target="class")
        rules = api.run("apriori", api.upload(data_file("fimi/retail.dat")), min_count=7, min_confidence=0.3)
        rows = rng.sample(list(csv.DictReader(adult.read_text().splitlines())), 1000)
        loads: dict[str, tuple[str, list[Any]]] = {
            "`GET /healthz`": ("healthz", []),
            "`predict`, a scorecard": (f"v1/rulesets/{model['ruleset_id']}/predict", [{"rows": [r]} for r in rows]),
            f"`recommend`, {rules['n_rules']:,} rules": (
                f"v1/rulesets/{rules['ruleset_id']}/recommend",
                [{"baskets": [cart]} for cart in rng.sample(fimi("retail"), 80_000)],
            ),
        }
        api.recommend(rules, [])  # which builds the index
        dense, table = api.upload(endless_baskets()), []
        settle()
        for state in ("idle", "a job runs"):
            if state != "idle":
                job = ok(api.submit("itemsets", dense, min_support=0.3, keep="maximal", max_length=9))
                eventually(lambda job=job: ok(api.get(f"/v1/jobs/{job['id']}"))["progress"])
            found = [_load(deployment.folder, f"{deployment.url}/{path}", key, body) for path, body in loads.values()]
            table += [[name, state, f[0], f[0] / found[0][0], *f[1:]] for name, f in zip(loads, found, strict=True)]
    print_table("Serving", ["Request", "Worker", "A second", "Of /healthz", "p50, ms", "p99, ms"], table)
