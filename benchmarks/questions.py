"""A shop's questions over HTTP: `findings` beside `significant`, the cost of money, and ten times the orders."""

import io
from functools import partial
from typing import Any

import polars as pl

from benchmarks.common import JOURNEY_ORDERS, ORDERS, RETAIL, complete_journey, data_file, print_table
from benchmarks.deployed import cost_of, deployed

TIME = "transaction_timestamp"
JOURNEY_JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "`compare`, November and March": ("compare", {"a": {TIME: {"month": 11}}, "b": {TIME: {"month": 3}}}),
    "`compare`, weekends and the rest": ("compare", {"a": {TIME: {"weekday": [6, 7]}}}),
    "`sequences`": ("sequences", {"customer_column": "household_id", "time_column": TIME}),
}


def compare_on_retail(deployment: Any) -> None:
    api = deployment.api
    orders = api.upload(data_file(RETAIL), quantity_column="Quantity", **ORDERS)

    def seconds(kind: str, **params: Any) -> float:
        return cost_of(deployment, partial(api.run, kind, orders, **params)).seconds

    rows = []
    significant = seconds("significant")
    for work, params in (("`findings`", {}), ("`findings` with money", {"price_column": "UnitPrice"})):
        findings = seconds("findings", **params)
        rows.append([work, "`significant`", findings, significant, findings / significant])
    for support in (0.02, 0.005, 0.004):
        plain = seconds("apriori", min_support=support)
        with_money = seconds("apriori", min_support=support, price_column="UnitPrice")
        rows.append([f"`apriori` at {support}, with money", "Without", with_money, plain, with_money / plain])
    print_table("online-retail", ["Work", "Beside", "Seconds", "Its seconds", "Ratio"], rows)


def _journey(n_copies: int) -> bytes:
    """The order lines, repeated with new baskets and households."""
    lines = pl.read_parquet(complete_journey("transactions")).select(*JOURNEY_ORDERS.values(), "household_id", TIME)
    ids = pl.col("basket_id", "household_id").cast(pl.Int64)
    file = io.BytesIO()
    pl.concat(lines.with_columns(ids * n_copies + copy) for copy in range(n_copies)).write_parquet(file)
    return file.getvalue()


def compare_sizes(deployment: Any) -> None:
    api = deployment.api
    costs = []
    for n_copies in (1, 10):
        orders = api.upload(_journey(n_copies), **JOURNEY_ORDERS)
        jobs = [partial(api.run, kind, orders, **params) for kind, params in JOURNEY_JOBS.values()]
        costs.append([cost_of(deployment, job, repeats=2) for job in jobs])
    rows = [
        [work, usual.seconds, usual.megabytes, tenfold.seconds, tenfold.megabytes, tenfold.seconds / usual.seconds]
        for work, usual, tenfold in zip(JOURNEY_JOBS, *costs, strict=True)
    ]
    print_table("Complete Journey", ["Work", "Seconds", "MB", "Ten times, s", "Ten times, MB", "Ratio of times"], rows)


def main() -> None:
    with deployed() as deployment:
        compare_on_retail(deployment)
        compare_sizes(deployment)
