"""How long a single prediction takes while other clients do something heavy."""

import asyncio
import gc
import json
import multiprocessing
import random
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import numpy as np

from benchmarks.common import data_file, fimi, print_table
from benchmarks.deployed import deployed, wait_until_idle
from core.jobs.examples import customers_csv
from tests.client import endless_baskets, ok
from tests.servers import Deployment

MEASURED_SECONDS = 12
PAUSE_SECONDS = 0.01  # between two predictions
ROW = {"plan": "monthly", "months": 3, "calls": 9, "region": "east"}
N_WAITING_CLIENTS = 200
N_WRITERS = 60
Round = Callable[[httpx.AsyncClient], Awaitable[Any]]


class Trigger(NamedTuple):
    name: str
    one_round: Round  # which is repeated while the predictions are timed


def _posting(path: str, body: Any, status: int) -> Round:
    content = json.dumps(body, separators=(",", ":")).encode()

    async def post(client: httpx.AsyncClient) -> None:
        answer = await client.post(path, content=content)
        assert answer.status_code == status, answer.text[:500]

    return post


def _leaving(path: str, n_clients: int, after_seconds: float) -> Round:
    async def ask_and_leave(client: httpx.AsyncClient) -> None:
        _, writer = await asyncio.open_connection(client.base_url.host, client.base_url.port)
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        await asyncio.sleep(after_seconds)
        writer.close()

    return lambda client: asyncio.gather(*(ask_and_leave(client) for _ in range(n_clients)))


async def _write_behind_a_lock(database: str, path: str, client: httpx.AsyncClient) -> None:
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN IMMEDIATE")
        writes = asyncio.gather(*(client.patch(path, json={"name": "new"}) for _ in range(N_WRITERS)))
        await asyncio.sleep(4)
    for answer in await writes:
        ok(answer)


def _repeat(url: str, one_round: Round) -> None:
    async def repeat() -> None:
        async with httpx.AsyncClient(base_url=url, timeout=90, trust_env=False) as client:
            while True:
                await one_round(client)

    with suppress(KeyboardInterrupt):
        asyncio.run(repeat())


def _measure(deployment: Any, model: dict[str, Any], trigger: Trigger) -> list[Any]:
    """The trigger has a process of its own, so that it does not hold up the timing of the predictions."""
    gc.freeze()  # or a collection in this process would be timed as the server's
    other_clients = multiprocessing.get_context("fork").Process(
        target=_repeat, args=(deployment.url, trigger.one_round)
    )
    other_clients.start()
    milliseconds = []
    end = time.monotonic() + MEASURED_SECONDS
    while time.monotonic() < end:
        start = time.perf_counter()
        deployment.api.predict(model, ROW)
        milliseconds.append(1000 * (time.perf_counter() - start))
        time.sleep(PAUSE_SECONDS)
    if not other_clients.is_alive():
        raise SystemExit(f"The trigger failed: {trigger.name}")
    other_clients.kill()
    other_clients.join()
    return [trigger.name, *np.percentile(milliseconds, [50, 99, 100]).tolist()]


def _train(api: Any) -> dict[str, Any]:
    model = api.run("train", api.upload(customers_csv()), target="churned")
    api.predict(model, ROW)
    return model


def _triggers(api: Any, model: dict[str, Any]) -> list[Trigger]:
    rng = random.Random(0)
    chess = api.upload(data_file("fimi/chess.dat"))
    dense = api.run("apriori", chess, min_support=0.23, min_confidence=0.5, max_length=5)
    sparse = api.run("apriori", api.upload(data_file("fimi/retail.dat")), min_count=7, min_confidence=0.1)
    predict = f"/v1/rulesets/{model['ruleset_id']}/predict"
    dense_path, sparse_path = (f"/v1/rulesets/{rules['ruleset_id']}" for rules in (dense, sparse))
    whole_carts = {"baskets": [list(api.items(chess))] * 4}
    carts = rng.sample(fimi("retail"), 2000)
    wide_rows = [ROW | {f"c{column}": "text" for column in range(100)}] * 10_000
    api.recommend(sparse, [])
    return [
        Trigger("Nothing", lambda _: asyncio.sleep(1)),
        Trigger("2 MB of rows of the wrong type", _posting(predict, {"rows": [1] * 10**6}, 413)),
        Trigger("10,000 rows of 104 columns", _posting(predict, {"rows": wide_rows}, 200)),
        Trigger(
            f"Four carts of 75 items, on {dense['n_rules']:,} rules",
            _posting(f"{dense_path}/recommend", whole_carts, 200),
        ),
        Trigger(
            "2,000 baskets with a `limit` of 1,000",
            _posting(f"{sparse_path}/recommend", {"baskets": carts, "limit": 1000}, 413),
        ),
        Trigger(
            "2,000 baskets with a `limit` of 50",
            _posting(f"{sparse_path}/recommend", {"baskets": carts, "limit": 50}, 200),
        ),
        Trigger("A Parquet export whose client leaves", _leaving(f"{dense_path}/export?format=parquet", 1, 0.5)),
        Trigger("An xlsx export whose client leaves", _leaving(f"{sparse_path}/export?format=xlsx", 1, 0.5)),
    ]


def _on_postgres() -> list[list[Any]]:
    with deployed() as deployment:
        api = deployment.api
        model = _train(api)
        rows = []
        for trigger in _triggers(api, model):
            wait_until_idle()
            rows.append(_measure(deployment, model, trigger))
        job = ok(api.submit("itemsets", api.upload(endless_baskets()), min_support=0.3, keep="maximal", max_length=9))
        waiting = _leaving(f"/v1/jobs/{job['id']}?wait=60", N_WAITING_CLIENTS, 5)
        name = f"{N_WAITING_CLIENTS} clients that wait for a running job, and leave"
        return [*rows, _measure(deployment, model, Trigger(name, waiting))]


def _on_sqlite() -> list[list[Any]]:
    with TemporaryDirectory() as folder, Deployment(folder, cache_mb=16) as deployment:
        api = deployment.api
        model = _train(api)
        rules = api.run("apriori", api.upload(data_file("fimi/retail.dat")), min_count=5, min_confidence=0.1)
        one_cart = _posting(f"/v1/rulesets/{rules['ruleset_id']}/recommend", {"baskets": [["39", "48"]]}, 200)
        database = deployment.database_url.removeprefix("sqlite:///")
        writers = partial(_write_behind_a_lock, database, f"/v1/rulesets/{model['ruleset_id']}")
        rows = []
        for trigger in [
            Trigger(f"Carts on {rules['n_rules']:,} rules, with a `cache_mb` of 16", one_cart),
            Trigger(f"{N_WRITERS} writers that wait for SQLite's lock", writers),
        ]:
            wait_until_idle()
            rows.append(_measure(deployment, model, trigger))
        return rows


def main() -> None:
    print_table("A single prediction, ms", ["Beside it", "Median", "p99", "Longest"], _on_postgres() + _on_sqlite())
