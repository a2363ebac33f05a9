"""What a method of classification is given (a `TrainingSet`), and what it gives back (a `FittedModel`).

Throughout this package, a label is a class's position in `TrainingSet.classes`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from core.budget import Budget
from core.data.bins import Discretize
from core.data.codes import cross_tabulate, recode
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, as_categories, encode_with, itemise, products_of
from core.data.items import Feature, Item
from core.data.profile import Profile
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.counting import count_rules
from core.model import InputModel, Notices
from core.rules.decision import Objective, Procedure, best_class, quantise
from core.rules.matching import build_trie, match
from core.rules.ruleset import Rules

Options = TypeVar("Options", bound=InputModel)
IMBALANCE_RATIO = 8  # the data is imbalanced if its largest class has this many times the rows of the second


@dataclass(frozen=True)
class DefaultPrediction:
    """The answer for a row on which no rule fires."""

    label: int
    scores: Array  # float64, (n_classes,)
    basis: str  # tells the user what the scores are


@dataclass(frozen=True)
class TrainingSet:
    """Labelled rows, each of weight one, with the job's settings that every method shares."""

    dataset: Dataset
    target: str
    budget: Budget
    discretize: Discretize | None = None
    ignore_columns: list[str] = field(default_factory=list)
    missing_as_value: bool = False
    objective: Objective = "accuracy"
    named_positive_class: str | None = None  # as the user asked for it
    seed: int = 0
    itemised: EncodedDataset | None = None  # set by `with_conditions`, and then used as `data`

    @cached_property
    def _target_column(self) -> Column:
        return self.dataset.record_column(self.target, "target")

    @cached_property
    def classes(self) -> list[str]:
        """The values of the target that occur in these rows."""
        occurs = self._target_column.counts() > 0
        return self._target_column.values.filter(occurs).to_list()

    @cached_property
    def labels(self) -> Array:
        """Each row's class, as a position in `classes`."""
        occurs = self._target_column.counts() > 0
        label_of_value = occurs.cumsum() - 1
        return recode(self._target_column.codes, label_of_value)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def class_counts(self) -> Array:
        """The number of rows in each class."""
        return np.bincount(self.labels)

    @cached_property
    def priors(self) -> Array:
        """Each class's share of the rows."""
        return self.class_counts / self.n_rows

    @property
    def is_imbalanced(self) -> bool:
        class_counts = np.bincount(self.labels, minlength=2)  # a fold may hold a single class
        second_largest, largest = np.sort(class_counts)[-2:]
        return bool(largest >= IMBALANCE_RATIO * second_largest)

    @cached_property
    def labels_by_size(self) -> Array:
        """The labels from the largest class to the smallest. A tie between classes goes to the earlier one."""
        return np.argsort(-self.priors, kind="stable")

    @property
    def positive_class(self) -> str | None:
        """Of two classes, the one that the user named, or else the rarer."""
        if self.n_classes != 2:
            return None
        if self.named_positive_class in self.classes:
            return self.named_positive_class
        return self.classes[int(self.labels_by_size[-1])]

    @cached_property
    def offsets(self) -> Array:
        """What is added to each class's log probability before the best is chosen, so as to serve the objective."""
        if self.objective == "balanced":
            return quantise(-np.log(self.priors))
        return np.zeros(self.n_classes)

    @cached_property
    def encoded(self) -> EncodedDataset:
        """The rows as baskets of item ids. Each basket holds the item of its class too."""
        if self.itemised is not None:
            return self.itemised
        return itemise(
            self.dataset,
            self.discretize,
            target=self.target,
            ignore_columns=self.ignore_columns,
            missing_as_value=self.missing_as_value,
        )

    @property
    def allowed_items(self) -> AllowedItems:
        """A class may be a consequent, and every other item may be in an antecedent."""
        return AllowedItems(antecedent=~self.encoded.is_class, consequent=self.encoded.is_class)

    def class_items(self) -> Array:
        """Return the item id of each class."""
        id_of_class = {
            item.class_name: item_id
            for item_id, item in enumerate(self.encoded.vocabulary.items)
            if item.column == self._target_column.name
        }
        return np.array([id_of_class[name] for name in self.classes], np.int32)

    def labels_of(self, rules: Rules) -> Array:
        """Return the label of each rule's consequent."""
        label_of_item = np.zeros(len(self.encoded.vocabulary.items), np.int64)
        label_of_item[self.class_items()] = np.arange(self.n_classes)
        return label_of_item[rules.consequents.values]

    def count_by_class(self, ids_by_row: Ragged, n_ids: int) -> Array:
        """Count the rows of each class that list each id, such as an item's or a rule's: int64, (n_ids, n_classes)."""
        entry_labels = self.labels[ids_by_row.row_ids]
        return cross_tabulate(ids_by_row.values, entry_labels, (n_ids, self.n_classes))

    def with_conditions(self, features: list[Feature], antecedents: list[list[Item]]) -> "TrainingSet":
        """Return the same rows, with only the classes, the products and these antecedents' conditions for items.

        This is for a method that chooses its own conditions.
        """
        used_items = {item.condition: item for antecedent in antecedents for item in antecedent}.values()
        feature_items = [as_categories(self._target_column, None)]
        for feature in features:
            feature_items.append((feature, [item for item in used_items if item.column == feature.name]))
        itemised = encode_with(self.dataset, products_of(self.dataset), feature_items, self._target_column.name)
        return replace(self, itemised=itemised)

    def rules_from_items(self, antecedents: list[list[Item]], labels: Array) -> Rules:
        """Like `rules_from_ids`, for antecedents that are lists of items."""
        id_of_condition = {item.condition: item_id for item_id, item in enumerate(self.encoded.vocabulary.items)}
        id_lists = [sorted({id_of_condition[item.condition] for item in antecedent}) for antecedent in antecedents]
        return self.rules_from_ids(Ragged.from_lists(id_lists), labels)

    def rules_from_ids(self, antecedents: Ragged, labels: Array) -> Rules:
        """Return the rules `antecedents[i] => labels[i]`, with their counts in these rows."""
        consequent_items = self.class_items()[labels]
        consequents = Ragged.from_matrix(consequent_items[:, None])
        return count_rules(Rules(antecedents, consequents, {}), self.encoded.baskets, self.budget)

    def matching_rules(self, rules: Rules) -> Ragged:
        """Return, for each row, the positions of the rules whose antecedents it meets."""
        return match(build_trie(rules.antecedents), self.encoded.baskets.items)

    def uncovered_by(self, rules: Rules) -> Array:
        """Return a mask of the rows on which no rule fires."""
        return self.matching_rules(rules).lengths == 0

    def with_votes(self, rules: Rules, votes: Array) -> Rules:
        """Add the column `weights`, which gives each rule's vote to its own class and zero to the others."""
        is_own_class = np.eye(self.n_classes)[self.labels_of(rules)]  # (n_rules, n_classes)
        return rules.with_columns(weights=quantise(is_own_class * votes[:, None]))

    def default_prediction(self, uncovered: Array | None = None) -> DefaultPrediction:
        """Return the best guess for the rows of the mask `uncovered`, or for all rows if there are no such rows."""
        if uncovered is None or not uncovered.any():
            majority = int(self.labels_by_size[0])
            return DefaultPrediction(majority, self.priors, "the classes' shares of all training rows")
        shares = np.bincount(self.labels[uncovered], minlength=self.n_classes) / uncovered.sum()
        scores = shares / self.priors if self.objective == "balanced" else shares
        label = self.best_label(scores)
        return DefaultPrediction(label, shares, "the classes' shares of the training rows that no rule covers")

    def best_label(self, scores: Array) -> int:
        """Return the class with the highest of these scores. A tie goes to the larger class."""
        one_row = scores[None, :]
        return int(best_class(one_row, self.labels_by_size)[0])


@dataclass(frozen=True)
class FittedModel:
    """What a method has learnt. `assembly.assemble` makes a rule set of it."""

    encoded: EncodedDataset  # its vocabulary gives the rules' item ids their meaning
    rules: Rules  # in rank order, with the columns that the procedure reads
    procedure: Procedure
    default: DefaultPrediction
    n_candidates: int  # how many rules or nodes the search tried
    n_mined: int  # how many rules the kept ones were chosen from
    intercepts: Array | None = None  # (n_classes,); only a model that gives probabilities has them
    if_unknown: list[dict[str, float]] | None = None  # as in `Classifier`
    stopped_early: str | None = None  # tells the user which budget cut the search short
    margin: float | None = None  # of the procedure `mean`
    details: dict[str, Any] = field(default_factory=dict)  # stored as the rule set's `details`


@dataclass(frozen=True)
class Method(Generic[Options]):
    """An entry of `METHODS`."""

    name: str
    options: type[Options]
    train: Callable[[TrainingSet, Options], FittedModel]
    has_objective: bool = False  # whether it can serve the objective `balanced`
    max_rows: int | None = None  # a larger data set is refused
    # At submission: refuses options that do not suit a data set, and returns those to store.
    check: Callable[[Options, Profile], Options] | None = None
    # Fills in the options that depend on the selected rows. It sees all of them, so that every fold gets the same.
    adapt: Callable[[Options, TrainingSet, Notices], Options] | None = None
