"""Running core without a server, and the slow, obvious answers that its fast paths are checked against."""

import json
import random
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core.budget import Budget
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_file
from core.jobs import KINDS
from core.jobs.examples import run_in_memory
from core.rules.views import as_objects


def read(data, limits=None, **options):
    """A data set and its warnings by code, from a path, text, bytes, or a list to send as JSON."""
    data = data.read_bytes() if isinstance(data, Path) else json.dumps(data) if isinstance(data, list) else data
    with TemporaryDirectory() as folder:
        Path(folder, "file").write_bytes(data.encode() if isinstance(data, str) else data)
        dataset, notices = read_file(Path(folder, "file"), ReadOptions(**options), limits or ReadLimits())
    return dataset, {notice.code: notice for notice in notices}


def run(kind, dataset, threads=2, ruleset=None, **params):
    return run_in_memory(KINDS[kind], dataset, params, Budget(threads), lambda: ruleset)


def rules_of(outcome, **options):
    return as_objects(outcome.ruleset, np.arange(outcome.ruleset.info.n_rules), **options)


def random_baskets(seed, n_items=8):
    """Sizes around a word and a block of bits; with twins, and with items that imply others."""
    rng = random.Random(seed)
    shares = {chr(ord("a") + item): rng.choice([0.05, 0.3, 0.6, 0.9, 1.0]) for item in range(n_items)}
    baskets = []
    for _ in range(rng.choice([1, 5, 20, 64, 65, 200, 700])):
        basket = {item for item, share in shares.items() if rng.random() < share}
        baskets.append(sorted(basket | {"b"} if "c" in basket and seed % 2 else basket))
    return [*baskets, ["a"]]


def count_every_subset(baskets, weights=None):
    distinct = Counter()
    for basket, weight in zip(baskets, weights or [1] * len(baskets), strict=True):
        distinct[tuple(sorted(set(basket)))] += weight
    counts = Counter()
    for basket, weight in distinct.items():
        for length in range(len(basket) + 1):
            for subset in combinations(basket, length):
                counts[subset] += weight
    return counts


def subsets(items, least=1):
    """The proper ones."""
    return [subset for length in range(least, len(items)) for subset in combinations(items, length)]


def union(*itemsets):
    return tuple(sorted({item for itemset in itemsets for item in itemset}))


# Quinlan's weather data.
WEATHER = "outlook,temperature,humidity,windy,play\n" + (
    "sunny hot high FALSE no;sunny hot high TRUE no;overcast hot high FALSE yes;rainy mild high FALSE yes;"
    "rainy cool normal FALSE yes;rainy cool normal TRUE no;overcast cool normal TRUE yes;sunny mild high FALSE no;"
    "sunny cool normal FALSE yes;rainy mild normal FALSE yes;sunny mild normal TRUE yes;overcast mild high TRUE yes;"
    "overcast hot normal FALSE yes;rainy mild high TRUE no"
).replace(" ", ",").replace(";", "\n")
