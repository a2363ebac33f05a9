"""A rule set: rules in columns, in rank order, with the vocabulary that gives their item ids a meaning."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.model import OutputModel
from core.rules.columns import declaration_of, derived_columns
from core.rules.decision import Classifier
from core.rules.distributions import ColumnDistribution
from core.rules.evaluation import Evaluation
from core.rules.findings import Finding
from core.rules.measures import LOG10_MEASURES, MEASURES, Counts, measure
from core.rules.recommender_evaluation import RecommenderEvaluation

FORMAT_VERSION = 2  # the latest that can be read. Rule sets that neither classify nor have weights are written as 1.
CHUNK_RULES = 1 << 17
SEQUENCES = "sequences"  # the kind whose rules count customers, and whose consequents come later than their antecedents
RECOMMENDER = "recommender"  # the kind whose rules' weights are added up to rank items
HAS_ITEMSETS = "has_itemsets"  # the key in `details` that is true if there is a section `itemsets`

# The columns that `Rules` itself computes with. `core.rules.columns` declares these and all the others.
COUNTS = ("count", "antecedent_count", "consequent_count")
NEGATIONS = ("antecedent_negated", "consequent_negated")  # A negated side says "not all of these items".

# Rough sizes in memory, for the cache's accounts.
_BYTES_PER_RULESET = 4096
_BYTES_PER_ITEM = 600


@dataclass(frozen=True, eq=False)
class Rules:
    """Some rules, held as arrays with an entry for each rule.

    Each side is a list of ascending item ids. `columns` holds the COUNTS, and whatever the rule set's kind adds.
    """

    antecedents: Ragged
    consequents: Ragged
    columns: dict[str, Array]

    @staticmethod
    def concat(chunks: Sequence["Rules"]) -> "Rules":
        """Join chunks that have the same columns. There must be at least one."""
        return Rules(
            Ragged.concat([chunk.antecedents for chunk in chunks]),
            Ragged.concat([chunk.consequents for chunk in chunks]),
            {name: np.concatenate([chunk.columns[name] for chunk in chunks]) for name in chunks[0].columns},
        )

    def __len__(self) -> int:
        return self.antecedents.size

    @property
    def nbytes(self) -> int:
        arrays = [*self.antecedents, *self.consequents, *self.columns.values()]
        return sum(array.nbytes for array in arrays)

    @property
    def sides(self) -> dict[str, Ragged]:
        """The two sides, by the names under which they are shown and stored."""
        return {"antecedent": self.antecedents, "consequent": self.consequents}

    @property
    def lengths(self) -> Array:
        """The number of items in each rule, on both sides together."""
        return self.antecedents.lengths + self.consequents.lengths

    @property
    def has_negations(self) -> bool:
        """Whether these rules are of a kind whose sides can be negated."""
        return any(name in self.columns for name in NEGATIONS)

    @cached_property
    def derived_columns(self) -> dict[str, str]:
        """The columns that are shown but not stored, each with the stored column that is its logarithm."""
        return derived_columns(self.columns)

    def counts(self, n_rows: int, n_classes: int = 2) -> Counts:
        both, antecedent, consequent = (self.columns[name].astype(np.int64) for name in COUNTS)
        return Counts(both, antecedent, consequent, n_rows, n_classes)

    def item_mask(self, n_items: int) -> Array:
        """Return a mask of the items that are in some rule."""
        is_used = np.zeros(n_items, bool)
        is_used[self.antecedents.values] = True
        is_used[self.consequents.values] = True
        return is_used

    def take(self, rows: Array) -> "Rules":
        """Return the rules at these positions."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rules(self.antecedents.take(rows), self.consequents.take(rows), columns)

    def with_columns(self, **columns: Array) -> "Rules":
        """Return the same rules with these columns added or replaced."""
        return Rules(self.antecedents, self.consequents, self.columns | columns)

    def without(self, name: str) -> "Rules":
        """Return the same rules without this column."""
        columns = {other: column for other, column in self.columns.items() if other != name}
        return Rules(self.antecedents, self.consequents, columns)

    def negated(self, antecedents: Array, consequents: Array, n_rows: int) -> "Rules":
        """Negate the sides that the two boolean masks select, and give the counts of what the rules then say."""
        both, antecedent_count, consequent_count = (self.columns[name] for name in COUNTS)

        # The rows with "not X" and Y are those with Y, less those with X and Y.
        both = np.where(antecedents, consequent_count - both, both)
        antecedent_count = np.where(antecedents, n_rows - antecedent_count, antecedent_count)

        # The same holds for "not Y", with the antecedent as it stands after the first step.
        both = np.where(consequents, antecedent_count - both, both)
        consequent_count = np.where(consequents, n_rows - consequent_count, consequent_count)

        return self.with_columns(
            count=both,
            antecedent_count=antecedent_count,
            consequent_count=consequent_count,
            antecedent_negated=antecedents,
            consequent_negated=consequents,
        )

    def order_by(self, *keys: Array) -> Array:
        """Return the positions that sort the rules by the keys, ascending.

        Ties go to the shorter rule, then to the shorter antecedent, and then by the items' names.
        """
        # A key for the first item of each side, one for the second, and so on. Item ids are in the order of the names.
        item_keys = [*self.antecedents.to_matrix().T, *self.consequents.to_matrix().T]
        all_keys = [*keys, self.lengths, self.antecedents.lengths, *item_keys]
        frame = pl.DataFrame({str(i): key for i, key in enumerate(all_keys)})
        return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()


LENGTHS: dict[str, Callable[[Rules], Array]] = {
    "length": lambda rules: rules.lengths,
    "antecedent_length": lambda rules: rules.antecedents.lengths,
    "consequent_length": lambda rules: rules.consequents.lengths,
}


class RuleSetInfo(OutputModel):
    """What is known of a rule set without reading its rules."""

    format_version: int = 1
    """The version of the format that it is stored in."""
    kind: str
    """The kind of job that made it."""
    params: dict[str, Any]
    """That job's parameters."""
    n_rows: int
    """The baskets or rows that the counts are out of."""
    n_rules: int
    """The number of its rules."""
    n_items: int
    """The number of items that it knows."""
    target: str | None = None
    """The column that its rules are about, if they have one."""
    classes: list[str] | None = None
    """The values of that column."""
    fold_case: bool = False
    """Whether values that differ only in case count as the same."""
    takes_baskets: bool = True
    """Whether it was found in baskets, and not in a table."""
    columns: list[str] = []
    """The columns that the rules need, besides the target."""
    levels: list[str] = []
    """The columns of the order lines whose values are the items, if those are not simply the products."""
    correction: str | None = None
    """Of significant rules' p-values, for `n_hypotheses` tests."""
    n_hypotheses: int | None = None
    """The rules that were allowed for, in the correction for multiple tests."""
    classifier: Classifier | None = None
    """How it decides, if it is a classifier."""
    evaluation: Evaluation | RecommenderEvaluation | None = None
    """How well a classifier or a recommender did when it was trained."""
    distributions: list[ColumnDistribution] = []
    """Of the columns in a classifier's training rows."""
    findings: list[Finding] | None = None
    """Of the kind findings. A rule's `finding` is a position here, from 1."""
    measures: list[str] = []
    """Those that are shown besides the usual ones."""
    details: dict[str, Any] = {}
    """What the kind adds: Weka's figures, or the clusters."""

    @staticmethod
    def of(vocabulary: Vocabulary, target: str | None, **fields: Any) -> "RuleSetInfo":
        """Fill in the fields that follow from the vocabulary."""
        used_columns = {item.column for item in vocabulary.items} - {target}
        classes = None
        if target:
            classes = [item.class_name for item in vocabulary.items if item.column == target]
        return RuleSetInfo(
            format_version=FORMAT_VERSION if fields.get("classifier") or fields["kind"] == RECOMMENDER else 1,
            n_items=len(vocabulary.items),
            target=target,
            classes=classes,
            fold_case=vocabulary.fold_case,
            takes_baskets=vocabulary.has_products,
            columns=[feature.name for feature in vocabulary.features if feature.name in used_columns],
            **fields,
        )


class Sized(Protocol):
    """Something that knows how many bytes of memory it takes."""

    @property
    def nbytes(self) -> int: ...


Cached = TypeVar("Cached", bound=Sized)


class Cache:
    """Keeps what is derived from a rule set, which never changes. A server has one that is bounded in bytes."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        """Return the value under this key, which is made if it is not there."""
        if key not in self._values:
            self._values[key] = make()
        return self._values[key]


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules in rank order, in chunks of CHUNK_RULES that are loaded when they are needed.

    A rule's position counts from 0 through the whole set, and its row counts from 0 within its chunk. There is always
    a chunk 0, so that even an empty rule set shows its columns.
    """

    info: RuleSetInfo
    vocabulary: Vocabulary
    load_chunk: Callable[[int], Rules]
    cache: Cache = field(default_factory=Cache)
    id: str = ""
    load_itemsets: Callable[[], bytes] | None = None  # the section `itemsets`, which Weka's -I adds

    @staticmethod
    def of(info: RuleSetInfo, vocabulary: Vocabulary, rules: Rules) -> "RuleSet":
        """Make a rule set of rules that are in memory."""
        return RuleSet(info, vocabulary, lambda number: rules.take(chunk_rows(number, len(rules))))

    @property
    def n_chunks(self) -> int:
        return count_chunks(self.info.n_rules)

    @property
    def n_classes(self) -> int:
        """The number of classes for the Laplace measure, which is 2 without a target."""
        return max(2, len(self.info.classes or ()))

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that it takes, without the chunks."""
        return _BYTES_PER_RULESET + _BYTES_PER_ITEM * len(self.vocabulary.items)

    def chunk(self, number: int) -> Rules:
        """Return a chunk, through the cache."""
        return self.cache.get((self.id, "rules", number), lambda: self.load_chunk(number))

    def scan(self) -> Iterator[tuple[int, Rules]]:
        """Yield the position of each chunk's first rule, and the chunk. A single pass should not fill the cache."""
        for number in range(self.n_chunks):
            yield chunk_start(number), self.load_chunk(number)

    def locate(self, position: int) -> tuple[Rules, int]:
        """Return the chunk that holds the rule at this position, and the rule's row there."""
        number, row = divmod(position, CHUNK_RULES)
        return self.chunk(number), row

    def take(self, positions: Array) -> Rules:
        """Return the rules at these positions, in the same order."""
        chunk_numbers, rows = np.divmod(positions, CHUNK_RULES)
        needed = sorted(set(chunk_numbers.tolist())) or [0]
        if len(needed) == 1:
            return self.chunk(needed[0]).take(rows)
        by_chunk = Rules.concat([self.chunk(number).take(rows[chunk_numbers == number]) for number in needed])
        order_by_chunk = np.argsort(chunk_numbers, kind="stable")
        original_order = np.argsort(order_by_chunk)
        return by_chunk.take(original_order)

    def all_rules(self) -> Rules:
        """Return all the rules at once. This is for a small rule set, such as a classifier."""
        return self.take(np.arange(self.info.n_rules))

    def counts(self, rules: Rules) -> Counts:
        return rules.counts(self.info.n_rows, self.n_classes)

    def values(self, rules: Rules, name: str) -> Array:
        """Return a number for each rule: those of a stored or derived column, a length or a measure."""
        if name in rules.columns and rules.columns[name].ndim == 1:
            return rules.columns[name]
        if name in rules.derived_columns:
            return 10 ** rules.columns[rules.derived_columns[name]]
        if name in LENGTHS:
            return LENGTHS[name](rules)
        if name in MEASURES:
            return measure(name, self.counts(rules))
        raise _unknown_measure(rules, name)

    def sort_keys(self, rules: Rules, name: str) -> Array:
        """Return floats in the order of `values`. A p-value gives its logarithm, which does not underflow."""
        if not declaration_of(name).sortable:
            raise _unknown_measure(rules, name)
        if name in LOG10_MEASURES:
            return measure(LOG10_MEASURES[name], self.counts(rules))
        stored_name = rules.derived_columns.get(name, name)
        return self.values(rules, stored_name).astype(float, copy=False)


def _unknown_measure(rules: Rules, name: str) -> InvalidInput:
    columns = [other for other, column in rules.columns.items() if column.ndim == 1 and declaration_of(other).sortable]
    choices = quote_list([*MEASURES, *columns, *LENGTHS], max_shown=60)
    return InvalidInput("unknown_measure", f"These rules have no {quote(name)}. Choose from: {choices}.")


def count_chunks(n_rules: int) -> int:
    """Return the number of chunks in a rule set of this size. An empty one has one."""
    return max(1, math.ceil(n_rules / CHUNK_RULES))


def chunk_start(number: int) -> int:
    """Return the position of a chunk's first rule."""
    return number * CHUNK_RULES


def chunk_rows(number: int, n_rules: int) -> Array:
    """Return the positions of a chunk's rules, in a rule set of this size."""
    return np.arange(chunk_start(number), min(chunk_start(number + 1), n_rules))
