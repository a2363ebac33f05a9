"""Seeded data whose segments differ as seasons do, and running a job on it in partitions."""

import random
from datetime import date, timedelta

import numpy as np
import polars as pl

from core.budget import Budget
from core.data.options import ReadOptions
from core.data.partitioning import PartitionLoader
from core.data.partitions import LocalPasses, Partitions
from core.data.schema import Schema
from core.data.segments import SegmentedBuilder
from core.jobs import KINDS
from core.jobs.examples import run_in_memory
from tests.support import read

ORDER_HEADER = "order,day,country,product,name,aisle,quantity,price,copies"
ORDER_OPTIONS = {
    "basket_column": "order",
    "item_column": "product",
    "label_column": "name",
    "quantity_column": "quantity",
}


def order_lines(seed, first_order, n_orders, season, n_products=30):
    """Each season has favourites of its own, and some products that no other has."""
    rng = random.Random(f"{seed} {season}")
    lines = []
    for order in range(first_order, first_order + n_orders):
        products = {int(n_products * rng.random() ** 2) for _ in range(rng.choice([1, 2, 3, 5, 8]))}
        products |= {product + 1 for product in products if product % 4 == 0 and rng.random() < 0.6}
        if rng.random() < 0.3:
            products |= {n_products + 3 * season + extra for extra in range(3)}
        day = date(2025, 1, 1) + timedelta(days=30 * season + rng.randrange(30))
        country = rng.choice(["FR", "DE", "IT" if season else "", "FR"])
        copies = rng.choice([1, 1, 1, 4])
        for product in sorted(products):
            aisle = "" if product == 7 else f"aisle {product % 5}"
            price = rng.choice(["1.25", "3.1", "", "0.4"]) if product == 2 else f"{1 + product / 4}"
            lines.append(
                f"{order},{day},{country},p{product},Product {product},{aisle},{rng.randint(1, 3)},{price},{copies}"
            )
    return lines


def order_files(seed, sizes=(400, 3, 250, 300), n_products=30):
    starts = np.cumsum([1, *sizes]).tolist()
    return [
        [ORDER_HEADER, *order_lines(seed, start, size, season, n_products)]
        for season, (start, size) in enumerate(zip(starts, sizes, strict=False))
    ]


def table_files(seed, sizes=(300, 2, 200, 250)):
    files = []
    for season, size in enumerate(sizes):
        rng = random.Random(f"{seed} {season}")
        rows = ["ticket,plan,calls,spend,region,churned,lost"]
        for number in range(size):
            plan = rng.choice(["monthly", "yearly", "trial" if season > 1 else ""])
            calls = rng.randrange(4)
            spend = round(rng.gauss(50 + 10 * season, 15), 2)
            churned = rng.choice(["yes", "no"]) if spend > 65 or calls == 3 else rng.choice(["no"] * 15 + ["", "yes"])
            rows.append(f"t{season}-{number},{plan},{calls},{spend},r{rng.randrange(3 + season)},{churned},{churned}")
        files.append(rows)
    return files


def as_one_file(files):
    return "\n".join([files[0][0], *(line for lines in files for line in lines[1:])])


def segmented(files, first_id=0, **options):
    segments = {str(number): read("\n".join(lines), **options)[0] for number, lines in enumerate(files, first_id)}
    builder = SegmentedBuilder(Schema.of(segments[str(first_id)], options.get("label_column")))
    for segment_id, segment in segments.items():
        builder.add(segment_id, segment)
    return builder.build(lambda segment_id, _names: segments[segment_id])


class Data:
    """The same records as one file, and as segments. The partitions split some segments, and join others."""

    def __init__(self, files, max_lines, **options):
        self.options = ReadOptions(**options)
        self.whole, _ = read(as_one_file(files), **options)
        loader = PartitionLoader(segmented(files, **options), None, max_lines)
        loaded = [loader.load(number) for number in range(len(loader.partitions))]
        assert len(loaded) >= 3
        # So little memory that pairs and columns are counted in several blocks.
        self.partitions = Partitions(loaded.__getitem__, LocalPasses(len(loaded), max_bytes=30_000))

    def run(self, kind, by_segment=False, ruleset=None, **params):
        partitions = self.partitions if by_segment else None
        return run_in_memory(KINDS[kind], self.whole, params, Budget(2), lambda: ruleset, self.options, partitions)


def everything_of(outcome):
    """All that a user can see of a job, for comparing."""
    seen = {"result": outcome.result.model_dump()}
    if outcome.ruleset:
        rules = outcome.ruleset.take(np.arange(outcome.ruleset.info.n_rules))
        seen["info"] = outcome.ruleset.info.model_dump()
        seen["items"] = list(outcome.ruleset.vocabulary.items), list(outcome.ruleset.vocabulary.features)
        seen["rules"] = {name: side.to_lists() for name, side in rules.sides.items()}
        seen["rules"] |= {
            name: pl.Series(column).fill_nan(None).to_list() if column.dtype.kind == "f" else column.tolist()
            for name, column in rules.columns.items()
        }
    if outcome.output:
        seen["output"] = pl.concat(outcome.output).to_dicts()
    return seen
