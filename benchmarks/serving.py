"""One-row predictions and one-cart recommendations over HTTP with a key, beside GET /healthz. Needs wrk."""

import csv
import json
import random
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import data_file, fimi, print_table
from benchmarks.deployed import deployed, wait_until_idle
from tests.client import Api, endless_baskets, ok
from tests.servers import eventually, program

# A script for wrk. Its arguments are a file with one body a line, and the line after which to start.
WRK_SCRIPT = """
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
N_ROUNDS = 5  # in which the requests take turns, since a machine's speed drifts
ROUND_SECONDS = 2
N_ROWS = 1000
N_CARTS = 88_000
CARTS_PER_ROUND = 7000  # Each round starts this far on, so that its carts have not been seen.


class Load(NamedTuple):
    name: str
    path: str
    bodies: list[Any]  # none for a GET


class Speed(NamedTuple):
    requests_per_second: float
    p50_ms: float
    p99_ms: float


def _measure(folder: Path, address: str, key: str, load: Load, round_number: int) -> Speed:
    url = f"{address}/{load.path}"
    (folder / "script.lua").write_text(WRK_SCRIPT)
    (folder / "bodies").write_text("\n".join(json.dumps(body) for body in load.bodies) + "\n")
    command = [program("wrk"), "-t1", f"-c{CONNECTIONS}", "-s", "script.lua", "-H", f"Authorization: Bearer {key}"]
    command += [f"-d{ROUND_SECONDS}s", url, "--", "bodies", str(round_number * CARTS_PER_ROUND)]
    last_line = subprocess.check_output(command, cwd=folder, text=True).splitlines()[-1]
    n_failed, requests_per_second, p50_ms, p99_ms = map(float, last_line.split())
    if n_failed:
        raise SystemExit(f"{n_failed:.0f} requests to {url} failed")
    return Speed(requests_per_second, p50_ms, p99_ms)


def _prepare_loads(api: Any) -> list[Load]:
    """Mine the rule sets, and return the requests to measure. The first is the baseline."""
    rng = random.Random(0)
    adult = data_file("tables/adult.csv")
    classifier = api.run("train", api.upload(adult), target="class")
    rules = api.run("apriori", api.upload(data_file("fimi/retail.dat")), min_count=7, min_confidence=0.3)
    recommender = api.run("recommender", api.upload(data_file("fimi/retail.dat")))
    for ruleset in (rules, recommender):
        api.recommend(ruleset, [])  # which builds the index
    rows = rng.sample(list(csv.DictReader(adult.read_text().splitlines())), N_ROWS)
    carts = rng.sample(fimi("retail"), N_CARTS)
    return [
        Load("`GET /healthz`", "healthz", bodies=[]),
        Load(
            "`predict`, a scorecard",
            f"v1/rulesets/{classifier['ruleset_id']}/predict",
            bodies=[{"rows": [row]} for row in rows],
        ),
        Load(
            f"`recommend`, {rules['n_rules']:,} rules",
            f"v1/rulesets/{rules['ruleset_id']}/recommend",
            bodies=[{"baskets": [cart]} for cart in carts],
        ),
        Load(
            f"`recommend`, a recommender of {recommender['n_rules']:,} rules",
            f"v1/rulesets/{recommender['ruleset_id']}/recommend",
            bodies=[{"baskets": [cart]} for cart in carts],
        ),
    ]


def _table_rows(
    deployment: Any, key: str, loads: list[Load], round_numbers: Iterator[int], worker_state: str
) -> list[list[Any]]:
    def one_round() -> list[Speed]:
        round_number = next(round_numbers)
        return [_measure(deployment.folder, deployment.url, key, load, round_number) for load in loads]

    one_round()  # to warm up
    rounds = [one_round() for _ in range(N_ROUNDS)]
    speeds = [Speed(*medians) for medians in np.median(rounds, axis=0).tolist()]
    baseline_rate = speeds[0].requests_per_second
    rows = []
    for load, speed in zip(loads, speeds, strict=True):
        rate = speed.requests_per_second
        rows.append([load.name, worker_state, rate, rate / baseline_rate, speed.p50_ms, speed.p99_ms])
    return rows


def main() -> None:
    with deployed() as deployment:
        key = deployment.run("keys", "create", "benchmark", "--scope", "write").stdout.strip()
        api = Api(deployment.url, key)
        loads = _prepare_loads(api)
        dense_dataset = api.upload(endless_baskets())
        wait_until_idle()
        round_numbers = count()
        table = _table_rows(deployment, key, loads, round_numbers, worker_state="idle")

        job = ok(api.submit("itemsets", dense_dataset, min_support=0.3, keep="maximal", max_length=9))
        eventually(lambda: ok(api.get(f"/v1/jobs/{job['id']}"))["progress"])
        table += _table_rows(deployment, key, loads, round_numbers, worker_state="a job runs")
    print_table("Serving", ["Request", "Worker", "A second", "Of /healthz", "p50, ms", "p99, ms"], table)
