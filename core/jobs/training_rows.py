"""Recognising the rows that a rule set was found in, whichever upload they come from.

A rule set keeps no rows, but it keeps many counts of them. Rows that give all the same counts are taken to be the same.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from pydantic import ValidationError

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.itemise_partitions import encoded_with
from core.data.partitioned_baskets import AnyBaskets
from core.data.partitions import Partitions
from core.errors import InvalidInput
from core.jobs.params import SelectionParams
from core.jobs.selection import select_records
from core.jobs.target import labelled_only
from core.kernels import Array
from core.mining.counting import count_rules
from core.model import Notices
from core.rules.drift.histograms import histograms
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo

_MAX_RULES_COMPARED = 1000
_STAGE = "looking for training rows"


class _Candidate(NamedTuple):
    """A partition's records that the job has selected, and those that may be training rows."""

    selected: Dataset
    suspected: Dataset


def count_training_rows(
    ruleset: RuleSet, everything: Partitions[Dataset], select: Callable[[Dataset], Dataset], budget: Budget
) -> int:
    """Return how many of the rows that `select` takes from the data are known to be the rule set's training rows."""
    info = ruleset.info
    if not info.n_rules and len(info.distributions) <= 1:
        return 0  # The classes' counts alone are too little to go by.

    def count_selected(candidate: _Candidate) -> int:
        is_training_record = np.isin(_positions(candidate.selected), _positions(candidate.suspected))
        return int(_weights(candidate.selected)[is_training_record].sum())

    eligible = everything.map(lambda dataset: _Candidate(select(dataset), _selected_as_in_training(ruleset, dataset)))
    for candidates in _candidates(eligible, info.n_rows):
        if _gives_the_stored_counts(ruleset, candidates.map(lambda candidate: candidate.suspected), budget):
            return candidates.total(_STAGE, count_selected)
    return 0


def describe_basis(
    n_training_rows: int, n_rows: int, origin: str, records: str
) -> tuple[Literal["training_rows", "other_data"], str]:
    """Return the `basis` and the `basis_detail` of an evaluation of stored rules.

    >>> describe_basis(30, 100, origin="the rules were found in", records="baskets")[1]
    'The rules were found in 30 of these 100 baskets, so new baskets will give worse figures.'
    """
    if n_training_rows:
        overlap = f"{origin.capitalize()} {n_training_rows:,} of these {n_rows:,} {records}"
        return "training_rows", f"{overlap}, so new {records} will give worse figures."
    source = f"These figures come from other data than {origin}."
    return "other_data", f"{source} Any {records} that the two share make them too good."


def columns_of_training(info: RuleSetInfo) -> list[str]:
    """Return the columns by which the training rows were selected."""
    where = info.params.get("where")
    return list(where) if isinstance(where, dict) else []


def _candidates(eligible: Partitions[_Candidate], n_rows: int) -> Iterator[Partitions[_Candidate]]:
    """Yield the likely places of the training rows. A file that has grown has them at its start or at its end."""
    n_selected, n_eligible = eligible.total(_STAGE, lambda each: (each.selected.n_rows, each.suspected.n_rows))
    if n_selected == n_rows:
        yield eligible.map(lambda each: each._replace(suspected=each.selected))
    if n_eligible == n_rows:
        yield eligible
    elif n_eligible > n_rows:
        with_offsets, _ = eligible.with_offsets(lambda each: each.suspected.n_rows)
        yield with_offsets.map(partial(_between, 0, n_rows))
        yield with_offsets.map(partial(_between, n_eligible - n_rows, n_eligible))


def _between(start: int, stop: int, partition: tuple[_Candidate, int]) -> _Candidate:
    """Suspect only the records that lie wholly within the rows start:stop of all the partitions."""
    candidate, offset = partition
    weights = _weights(candidate.suspected)
    ends = offset + weights.cumsum()
    return candidate._replace(suspected=candidate.suspected.keep_records((ends - weights >= start) & (ends <= stop)))


def _selected_as_in_training(ruleset: RuleSet, dataset: Dataset) -> Dataset:
    info = ruleset.info
    selection = {name: value for name, value in info.params.items() if name in SelectionParams.model_fields}
    # This data may lack a column that `where` named, and an imported rule set may have any parameters.
    with suppress(InvalidInput, ValidationError):
        dataset = select_records(dataset, SelectionParams.model_validate(selection), Notices())
    dataset = dataset.at_levels(info.levels)
    return labelled_only(dataset, info.target, Notices()) if info.target else dataset


def _gives_the_stored_counts(ruleset: RuleSet, records: Partitions[Dataset], budget: Budget) -> bool:
    info = ruleset.info
    if any((histogram.old_counts != histogram.new_counts).any() for histogram in histograms(ruleset, records)):
        return False
    baskets = encoded_with(ruleset.vocabulary, records, info.target).baskets
    if len(baskets) != info.n_rows:
        return False
    rules = ruleset.take(np.arange(min(info.n_rules, _MAX_RULES_COMPARED)))
    return has_same_counts(rules, baskets, budget)


def has_same_counts(rules: Rules, baskets: AnyBaskets, budget: Budget) -> bool:
    """Return whether these baskets give the counts that the rules have stored."""
    recounted = count_rules(rules, baskets, budget)
    return all(np.array_equal(rules.columns[name], recounted.columns[name]) for name in COUNTS)


def _positions(dataset: Dataset) -> Array:
    return dataset.positions(np.arange(dataset.n_records))


def _weights(dataset: Dataset) -> Array:
    return dataset.record_weights.astype(np.int64)
