"""What the benchmarks share: where the data are, how time is taken, and how a table is printed."""

import multiprocessing
import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from core.budget import Budget, available_threads
from core.data.dataset import Dataset
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_file
from core.jobs import KINDS
from core.jobs.examples import run_in_memory
from core.jobs.kind import Outcome
from core.kernels import Array

Result = TypeVar("Result")

DATA = Path(os.environ.get("RULEMINE_BENCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
RETAIL = "real/online-retail.csv.gz"
ORDERS = {"basket_column": "InvoiceNo", "item_column": "StockCode"}


def data_file(name: str) -> Path:
    if not (DATA / name).exists():
        raise SystemExit(f"{DATA / name} is missing. Set RULEMINE_BENCH_DATA; docs/benchmarks.md lists the files.")
    return DATA / name


def read(path: Path, **options: Any) -> Dataset:
    with TemporaryDirectory() as folder:  # reading needs a scratch folder beside the file
        return read_file(Path(shutil.copy(path, folder)), ReadOptions(**options), ReadLimits())[0]


def read_table(name: str) -> Dataset:
    return read(data_file(f"tables/{name}.csv"))


def as_matrix(dataset: Dataset) -> tuple[Array, Array]:
    """A table for scikit-learn: indicators for categories, medians for gaps; and its classes."""
    parts = []
    for column in (column for column in dataset.table.columns if column.name != "class" and len(column.values)):
        if column.numbers is None:
            parts.append(column.codes[:, None] == np.arange(len(column.values)))
        else:
            parts.append(np.nan_to_num(column.floats(), nan=np.nanmedian(column.floats())))
    return np.column_stack(parts).astype(np.float32), dataset.table.column("class", "target").codes


def run_job(kind: str, dataset: Dataset, threads: int | None = None, ruleset: Any = None, **params: Any) -> Outcome:
    return run_in_memory(KINDS[kind], dataset, params, Budget(threads or available_threads()), lambda: ruleset)


def fimi(name: str) -> list[list[int]]:
    return [list(map(int, line.split())) for line in data_file(f"fimi/{name}.dat").read_text().splitlines()]


def generated(kind: str, n_baskets: int) -> list[list[int]]:
    """Baskets that mix a few hidden patterns with noise: `dense` over 60 items, or `sparse` over 20,000."""
    rng = np.random.default_rng(0)
    n_items, n_patterns, length, n_mixed = (60, 12, 9, 3) if kind == "dense" else (20_000, 3000, 5, 2)
    patterns = [rng.choice(n_items, 2 + rng.poisson(length), replace=False) for _ in range(n_patterns)]
    shares = 1 / np.arange(3, n_patterns + 3)
    baskets = []
    for mixed in rng.choice(n_patterns, (n_baskets, n_mixed), p=shares / shares.sum()):
        items = np.concatenate([*(patterns[number] for number in mixed), rng.integers(n_items, size=4)])
        baskets.append(np.unique(items[rng.random(len(items)) < 0.8]).tolist())
    return baskets


def best_time(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The least time of a few runs, and the last run's result."""
    times: list[float] = []
    results: list[Result] = []
    for _ in range(repeats):
        results.clear()  # freeing a peer's million tuples is not its work
        start = time.perf_counter()
        results.append(work())
        times.append(time.perf_counter() - start)
    return min(times), results[0]


def isolated(work: Callable[..., Result], *args: Any, seconds: float | None = None) -> Result | None:
    """Call a function in a new process, which is ended if it takes too long."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work, args).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print Markdown, ready for the docs."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
