"""A rule set: rules in columns, in rank order, with the vocabulary that gives their item ids a meaning."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.model import OutputModel
from core.rules.decision import Classifier
from core.rules.measures import MEASURES, Counts, measure

FORMAT_VERSION = 1
CHUNK_RULES = 1 << 17
COUNTS = ("count", "antecedent_count", "consequent_count")
NEGATIONS = ("antecedent_negated", "consequent_negated")  # a negated side says "not all of these"
P_VALUES = {"p_value": "log10_p", "adjusted_p_value": "log10_adjusted_p"}  # only the logs are stored


@dataclass(frozen=True, eq=False)
class Rules:
    """A run of rules. `columns` holds the COUNTS, and whatever the rule set's kind adds."""

    antecedents: Ragged
    consequents: Ragged
    columns: dict[str, Array]

    @staticmethod
    def concat(parts: Sequence["Rules"]) -> "Rules":
        return Rules(
            Ragged.concat([part.antecedents for part in parts]),
            Ragged.concat([part.consequents for part in parts]),
            {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns},
        )

    def __len__(self) -> int:
        return self.antecedents.size

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.antecedents, *self.consequents, *self.columns.values()))

    def counts(self, n_rows: int, n_classes: int = 2) -> Counts:
        a, x, y = (self.columns[name].astype(np.int64) for name in COUNTS)
        return Counts(a, x, y, n_rows, n_classes)

    def take(self, rows: Array) -> "Rules":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rules(self.antecedents.take(rows), self.consequents.take(rows), columns)

    def with_columns(self, **columns: Array) -> "Rules":
        return Rules(self.antecedents, self.consequents, self.columns | columns)

    def negated(self, antecedents: Array, consequents: Array, n_rows: int) -> "Rules":
        """With the sides of these masks negated, and the counts of what the rules then say."""
        a, x, y = (self.columns[name] for name in COUNTS)
        a, x = np.where(antecedents, y - a, a), np.where(antecedents, n_rows - x, x)
        a, y = np.where(consequents, x - a, a), np.where(consequents, n_rows - y, y)
        return self.with_columns(**dict(zip((*COUNTS, *NEGATIONS), (a, x, y, antecedents, consequents), strict=True)))

    def without(self, name: str) -> "Rules":
        return Rules(
            self.antecedents, self.consequents, {key: self.columns[key] for key in self.columns if key != name}
        )

    def order_by(self, *keys: Array) -> Array:
        """Positions by the keys, ascending. Ties go to the shorter rule, then by the items' text."""
        length = self.antecedents.lengths + self.consequents.lengths
        items = [*self.antecedents.to_matrix().T, *self.consequents.to_matrix().T]
        columns = pl.DataFrame({str(i): key for i, key in enumerate([*keys, length, self.antecedents.lengths, *items])})
        return columns.select(pl.arg_sort_by(columns.columns)).to_series().to_numpy()


class RuleSetInfo(OutputModel):
    format_version: int = FORMAT_VERSION
    kind: str
    params: dict[str, Any]
    n_rows: int
    """The baskets or rows that the counts are out of."""
    n_rules: int
    n_items: int
    target: str | None = None
    classes: list[str] | None = None
    fold_case: bool = False
    takes_baskets: bool = True
    columns: list[str] = []
    """The columns that the rules need, besides the target."""
    correction: str | None = None
    """Of significant rules' p-values, for `n_hypotheses` tests."""
    n_hypotheses: int | None = None
    classifier: Classifier | None = None
    measures: list[str] = []
    """Those that are shown besides the usual ones."""
    details: dict[str, Any] = {}
    """What the kind adds: Weka's figures, or the clusters."""

    @staticmethod
    def of(vocabulary: Vocabulary, target: str | None, **fields: Any) -> "RuleSetInfo":
        used = {item.column for item in vocabulary.items} - {target}
        return RuleSetInfo(
            n_items=len(vocabulary.items),
            target=target,
            classes=[item.class_name for item in vocabulary.items if item.column == target] if target else None,
            fold_case=vocabulary.fold_case,
            takes_baskets=vocabulary.has_products,
            columns=[feature.name for feature in vocabulary.features if feature.name in used],
            **fields,
        )


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Cached = TypeVar("Cached", bound=Sized)


class Cache:
    """Keeps what is derived from a rule set, which never changes. A server has one that is bounded in bytes."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Chunk i holds the rules from i * CHUNK_RULES on. There is always a chunk 0, which shows the columns."""

    info: RuleSetInfo
    vocabulary: Vocabulary
    load_chunk: Callable[[int], Rules]
    cache: Cache = field(default_factory=Cache)
    id: str = ""

    @staticmethod
    def of(info: RuleSetInfo, vocabulary: Vocabulary, rules: Rules) -> "RuleSet":
        return RuleSet(info, vocabulary, lambda number: rules.take(chunk_rows(number, len(rules))))

    @property
    def n_chunks(self) -> int:
        return max(1, -(-self.info.n_rules // CHUNK_RULES))

    @property
    def n_classes(self) -> int:
        return max(2, len(self.info.classes or ()))

    @property
    def nbytes(self) -> int:
        """An estimate, without the chunks."""
        return 4096 + 600 * len(self.vocabulary.items)

    def chunk(self, number: int) -> Rules:
        return self.cache.get((self.id, "rules", number), lambda: self.load_chunk(number))

    def scan(self) -> Iterator[tuple[int, Rules]]:
        """Each chunk with its first rule's position. For a single pass, which should not fill the memo."""
        return ((number * CHUNK_RULES, self.load_chunk(number)) for number in range(self.n_chunks))

    def take(self, positions: Array) -> Rules:
        """The rules at these positions, counted from 0."""
        numbers, rows = np.divmod(positions, CHUNK_RULES)
        needed = sorted(set(numbers.tolist())) or [0]
        if len(needed) == 1:
            return self.chunk(needed[0]).take(rows)
        gathered = Rules.concat([self.chunk(number).take(rows[numbers == number]) for number in needed])
        return gathered.take(np.argsort(np.argsort(numbers, kind="stable")))

    def counts(self, rules: Rules) -> Counts:
        return rules.counts(self.info.n_rows, self.n_classes)

    def values(self, rules: Rules, name: str) -> Array:
        """A number for each rule: a stored column, a length or a measure."""
        if name in rules.columns and rules.columns[name].ndim == 1:
            return rules.columns[name]
        if P_VALUES.get(name) in rules.columns:
            return 10 ** rules.columns[P_VALUES[name]]
        if name in LENGTHS:
            return LENGTHS[name](rules)
        if name in MEASURES:
            return measure(name, self.counts(rules))
        known = [*MEASURES, *(name for name, column in rules.columns.items() if column.ndim == 1), *LENGTHS]
        raise InvalidInput(
            "unknown_measure", f"These rules have no {quote(name)}. Choose from: {quote_list(known, 60)}."
        )

    def sort_keys(self, rules: Rules, name: str) -> Array:
        """Like `values`, but a p-value goes by its log, which does not underflow."""
        if name == "fisher_p":
            return measure("log10_p", self.counts(rules))
        if P_VALUES.get(name) in rules.columns:
            name = P_VALUES[name]
        return self.values(rules, name).astype(float, copy=False)


LENGTHS: dict[str, Callable[[Rules], Array]] = {
    "length": lambda rules: rules.antecedents.lengths + rules.consequents.lengths,
    "antecedent_length": lambda rules: rules.antecedents.lengths,
    "consequent_length": lambda rules: rules.consequents.lengths,
}


def chunk_rows(number: int, n_rules: int) -> Array:
    return np.arange(number * CHUNK_RULES, min((number + 1) * CHUNK_RULES, n_rules))
