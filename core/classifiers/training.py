"""What a method of classification is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from core.budget import Budget
from core.data.bins import Discretize
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, as_categories, encode_with, itemise, products_of
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.table import Column, recode
from core.kernels import Array
from core.mining.association import AllowedItems
from core.mining.counting import count_rules
from core.model import InputModel
from core.rules.decision import Objective, Procedure, best_class, quantise
from core.rules.matching import build_trie, match
from core.rules.ruleset import Rules

Options = TypeVar("Options", bound=InputModel)
IMBALANCE = 8  # the largest class's rows over the second's


@dataclass(frozen=True)
class TrainingSet:
    """Labelled records, each of weight one."""

    dataset: Dataset
    target: str
    budget: Budget
    discretize: Discretize | None = None
    ignore_columns: list[str] = field(default_factory=list)
    missing_as_value: bool = False
    objective: Objective = "accuracy"
    seed: int = 0
    itemised: EncodedDataset | None = None

    @cached_property
    def _target(self) -> Column:
        return self.dataset.record_column(self.target, "target")

    @cached_property
    def classes(self) -> list[str]:
        return self._target.values.filter(self._target.counts() > 0).to_list()

    @cached_property
    def labels(self) -> Array:
        return recode(self._target.codes, (self._target.counts() > 0).cumsum() - 1)

    @cached_property
    def priors(self) -> Array:
        return np.bincount(self.labels) / len(self.labels)

    @property
    def is_imbalanced(self) -> bool:
        second, largest = np.sort(np.bincount(self.labels, minlength=2))[-2:]
        return bool(largest >= IMBALANCE * second)

    @cached_property
    def preference(self) -> Array:
        """A tie between classes goes to the larger."""
        return np.argsort(-self.priors, kind="stable")

    @cached_property
    def offsets(self) -> Array:
        """Added to log probabilities, these make each class count as the objective says."""
        return quantise(-np.log(self.priors) * (self.objective == "balanced"))

    @cached_property
    def data(self) -> EncodedDataset:
        options: dict[str, Any] = {"ignore_columns": self.ignore_columns, "missing_as_value": self.missing_as_value}
        return self.itemised or itemise(self.dataset, self.discretize, target=self.target, **options)

    @property
    def allowed_items(self) -> AllowedItems:
        return AllowedItems(~self.data.is_class, self.data.is_class)

    def class_items(self) -> Array:
        """The item of each class."""
        items = enumerate(self.data.vocabulary.items)
        ids = {item.class_name: item_id for item_id, item in items if item.column == self._target.name}
        return np.array([ids[name] for name in self.classes], np.int32)

    def classes_of(self, rules: Rules) -> Array:
        numbers = np.zeros(len(self.data.vocabulary.items), np.int64)
        numbers[self.class_items()] = np.arange(len(self.classes))
        return numbers[rules.consequents.values]

    def with_conditions(self, features: list[Feature], antecedents: list[list[Item]]) -> "TrainingSet":
        """For a method that chooses its own conditions: with just those for items, besides products and classes."""
        used = {item.condition: item for antecedent in antecedents for item in antecedent}.values()
        described = [(feature, [item for item in used if item.column == feature.name]) for feature in features]
        described.insert(0, as_categories(self._target, None))
        return replace(
            self, itemised=encode_with(self.dataset, products_of(self.dataset), described, self._target.name)
        )

    def rules_of(self, antecedents: list[list[Item]], classes: Array) -> Rules:
        """With their counts."""
        ids = {item.condition: item_id for item_id, item in enumerate(self.data.vocabulary.items)}
        lists = Ragged.from_lists(sorted({ids[item.condition] for item in antecedent}) for antecedent in antecedents)
        return self.counted(lists, classes)

    def counted(self, antecedents: Ragged, classes: Array) -> Rules:
        rules = Rules(antecedents, Ragged.from_matrix(self.class_items()[classes][:, None]), {})
        return count_rules(rules, self.data.baskets, self.budget)

    def fired(self, rules: Rules) -> Ragged:
        """For each training row, the rules that fire."""
        return match(build_trie(rules.antecedents), self.data.baskets.items)

    def voting(self, rules: Rules, votes: Array) -> Rules:
        """With `weights` that give each rule's vote to its own class."""
        return rules.with_columns(weights=quantise(np.eye(len(self.classes))[self.classes_of(rules)] * votes[:, None]))

    def default(self, uncovered: Array | None = None) -> "Default":
        """From the rows that no rule covers, or from all if there are none."""
        if uncovered is None or not uncovered.any():
            return Default(int(self.preference[0]), self.priors, "the classes' shares of all training rows")
        shares = np.bincount(self.labels[uncovered], minlength=len(self.classes)) / uncovered.sum()
        label = best_class((shares / self.priors if self.objective == "balanced" else shares)[None], self.preference)[0]
        return Default(int(label), shares, "the classes' shares of the training rows that no rule covers")


@dataclass(frozen=True)
class Default:
    label: int
    scores: Array
    basis: str


@dataclass(frozen=True)
class FittedModel:
    """`rules` are in rank order, and have the columns that the procedure reads."""

    data: EncodedDataset
    rules: Rules
    procedure: Procedure
    default: Default
    n_candidates: int
    n_mined: int  # the rules that the kept ones were chosen from
    intercepts: Array | None = None  # only of a model that gives probabilities
    stopped_early: str | None = None
    margin: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Method(Generic[Options]):
    name: str
    options: type[Options]
    train: Callable[[TrainingSet, Options], FittedModel]
    has_objective: bool = False
    max_rows: int | None = None
