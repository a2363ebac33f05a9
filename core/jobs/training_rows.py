"""Recognising the rows that a rule set was found in, whichever upload they come from.

A rule set keeps no rows, but it keeps many counts of them. Rows that give all the same counts are taken to be the same.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from pydantic import ValidationError

from core.budget import Budget
from core.data.dataset import Dataset
from core.errors import InvalidInput
from core.jobs.params import SelectionParams
from core.jobs.selection import select_records
from core.jobs.target import labelled_only
from core.kernels import Array
from core.mining.counting import count_rules
from core.model import Notices
from core.rules.drift.histograms import histograms
from core.rules.ruleset import COUNTS, RuleSet

_MAX_RULES_COMPARED = 1000


def count_training_rows(ruleset: RuleSet, whole: Dataset, selected: Dataset, budget: Budget) -> int:
    """Return how many of the rows that were selected from a data set are known to be the rule set's training rows."""
    for candidate in _candidates(ruleset, whole, selected):
        if _gives_the_stored_counts(ruleset, candidate, budget):
            is_training_record = np.isin(_positions(selected), _positions(candidate))
            return int(_weights(selected)[is_training_record].sum())
    return 0


def _candidates(ruleset: RuleSet, whole: Dataset, selected: Dataset) -> Iterator[Dataset]:
    """Yield the likely places of the training rows. A file that has grown has them at its start or at its end."""
    n_rows = ruleset.info.n_rows
    if selected.n_rows == n_rows:
        yield selected
    eligible = _selected_as_in_training(ruleset, whole)
    if eligible.n_rows == n_rows:
        yield eligible
    elif eligible.n_rows > n_rows:
        weights = _weights(eligible)
        yield eligible.keep_records(weights.cumsum() <= n_rows)
        yield eligible.keep_records(weights[::-1].cumsum()[::-1] <= n_rows)


def _selected_as_in_training(ruleset: RuleSet, dataset: Dataset) -> Dataset:
    info = ruleset.info
    selection = {name: value for name, value in info.params.items() if name in SelectionParams.model_fields}
    # This data may lack a column that `where` named, and an imported rule set may have any parameters.
    with suppress(InvalidInput, ValidationError):
        dataset = select_records(dataset, SelectionParams.model_validate(selection), Notices())
    dataset = dataset.at_levels(info.levels)
    return labelled_only(dataset, info.target, Notices()) if info.target else dataset


def _gives_the_stored_counts(ruleset: RuleSet, dataset: Dataset, budget: Budget) -> bool:
    info = ruleset.info
    # The classes' counts alone are too little to go by.
    has_evidence = info.n_rules > 0 or len(info.distributions) > 1
    if dataset.n_rows != info.n_rows or not has_evidence:
        return False
    if any((histogram.old_counts != histogram.new_counts).any() for histogram in histograms(ruleset, dataset)):
        return False
    rules = ruleset.take(np.arange(min(info.n_rules, _MAX_RULES_COMPARED)))
    recounted = count_rules(rules, ruleset.vocabulary.encode(dataset), budget)
    return all(np.array_equal(rules.columns[name], recounted.columns[name]) for name in COUNTS)


def _positions(dataset: Dataset) -> Array:
    return dataset.positions(np.arange(dataset.n_records))


def _weights(dataset: Dataset) -> Array:
    return np.ones(dataset.n_records, np.int64) if dataset.weights is None else dataset.weights.astype(np.int64)
