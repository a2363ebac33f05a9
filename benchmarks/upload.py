"""An upload of ten million order lines, beside polars reading the same file and grouping it by order."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import best_time, print_table
from benchmarks.deployed import cost_of, deployed, wait_until_idle

N_LINES = int(os.environ.get("RULEMINE_BENCH_LINES", 10_000_000))
N_PRODUCTS = 20_000
N_CUSTOMERS = 200_000
MEAN_LINES_PER_ORDER = 8
N_DAYS = 365
FIRST_ORDER = 10_000_000
BLOCK_BYTES = 2**20

COLUMNS = {
    "2 columns": ["order", "product"],
    "6 columns": ["order", "product", "quantity", "price", "day", "customer"],
}


def generate_order_lines(n_lines: int) -> pl.DataFrame:
    """A year's orders in the order of time, whose products follow Zipf's law."""
    rng = np.random.default_rng(0)
    orders = np.cumsum(rng.random(n_lines) < 1 / MEAN_LINES_PER_ORDER)
    n_orders = orders[-1] + 1
    popularity = 1 / np.arange(10, N_PRODUCTS + 10)
    products = rng.choice(N_PRODUCTS, n_lines, p=popularity / popularity.sum())
    lines = pl.DataFrame(
        {
            "order": FIRST_ORDER + orders,
            "product": products,
            "quantity": rng.geometric(0.6, n_lines),
            "price": rng.integers(50, 10_000, N_PRODUCTS)[products] / 100,
            "day": np.datetime64("2024-01-01") + orders * N_DAYS // n_orders,
            "customer": rng.integers(N_CUSTOMERS, size=n_orders)[orders],
        }
    )
    return lines.with_columns(product=pl.format("SKU-{}", "product"), customer=pl.format("C{}", "customer"))


def _read_and_group(path: Path) -> int:
    """The peer's work. Returns the number of orders."""
    return pl.read_csv(path, infer_schema=False).group_by("order").agg("product").height


def _upload(deployment: Any, path: Path) -> Any:
    """Send the file in blocks, as curl does. The HTTP client would copy one large body over and over."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        return deployment.api.upload(blocks, basket_column="order", item_column="product")


def _compare(deployment: Any, path: Path) -> list[Any]:
    ours = cost_of(deployment, partial(_upload, deployment, path), repeats=2)
    wait_until_idle()
    peer_seconds, n_orders = best_time(partial(_read_and_group, path), repeats=2)
    assert ours.result["n_rows"] == n_orders, ours.result
    megabytes = path.stat().st_size / 2**20
    return [megabytes, peer_seconds, ours.seconds, ours.seconds / peer_seconds, ours.megabytes]


def main() -> None:
    contiguous = generate_order_lines(N_LINES)
    arrangements = {"contiguous": contiguous, "shuffled": contiguous.sample(fraction=1, shuffle=True, seed=0)}
    rows = []
    with TemporaryDirectory() as folder, deployed() as deployment:
        path = Path(folder, "orders.csv")
        for width, names in COLUMNS.items():
            for arrangement, lines in arrangements.items():
                lines.select(names).write_csv(path)
                rows.append([f"{width}, {arrangement}", *_compare(deployment, path)])
    header = ["File", "MB", "polars, s", "rulemine, s", "Ratio", "Runner's peak, MB"]
    print_table(f"Uploading {N_LINES:,} order lines", header, rows)
