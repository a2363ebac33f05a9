"""The job kind `train` as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from core.data.formats.in_memory import ColumnsByName
from core.data.table import NameIndex
from core.data.values import as_text
from core.errors import InvalidInput
from core.kernels import Array
from core.plain_values import builtin_scalar
from core.rules.decision import Decisions
from core.rules.predict import Predictor
from rulemine._dataset import read_without_warning
from rulemine._mining import LocalJob
from rulemine._results import RuleSet


class InvalidValue(InvalidInput, ValueError):
    """scikit-learn's tools expect a ValueError for bad data or parameters."""


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier made of readable rules. It takes arrays and frames, with text columns and missing values.

    The parameters are those of the job kind `train`: `method` is scorecard, significant, cba, cmar, cccs, arc_pan,
    farmer or rcbt, and `options` are that method's own. `categorical` names columns whose numbers are categories; an
    array's columns are named x0, x1 and so on. `random_state` is the job's seed, and `n_jobs` its threads.

    Where one class is rare, the objective `auto` makes `predict` answer it from well under a probability of a half.
    Give objective="accuracy" to have the likeliest class.

    `threshold` sets that probability, or chooses it on held-out rows by a goal such as {"budget": 0.05}. `folds`,
    `group_column` and `time_column` say how rows are held out. The last two name columns of X, which no rule then uses.

    After `fit`, `rules_` is the rule set, which can be printed, saved and published. `rules_.info["evaluation"]` says
    how well it predicts.

    >>> model = RuleClassifier(method="cba").fit([["red"], ["red"], ["green"], ["green"]], ["stop", "stop", "go", "go"])
    >>> model.predict([["green"]]).tolist()
    ['go']
    """

    classes_: Array
    rules_: RuleSet

    def __init__(
        self,
        method: str = "scorecard",
        *,
        options: Mapping[str, Any] | None = None,
        objective: str = "auto",
        positive_class: Any = None,
        threshold: float | Mapping[str, float] | None = None,
        folds: int | None = None,
        group_column: str | None = None,
        time_column: str | None = None,
        discretize: Mapping[str, Any] | None = None,
        missing_as_value: bool = False,
        ignore_columns: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.options = options
        self.objective = objective
        self.positive_class = positive_class
        self.threshold = threshold
        self.folds = folds
        self.group_column = group_column
        self.time_column = time_column
        self.discretize = discretize
        self.missing_as_value = missing_as_value
        self.ignore_columns = ignore_columns
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        columns = self._named_columns(X, reset=True)
        target = _unused_name(str(getattr(y, "name", None) or "class"), columns)
        self.classes_, labels = _encode_labels(y)
        check_consistent_length(next(iter(columns.values())), labels)
        class_names = np.array(_class_names(self.classes_), object)
        with _as_value_error():
            job = LocalJob("train", self._job_params(target), limits={})
            options = {"categorical": [*_column_names(self.categorical), target]}
            table = ColumnsByName(columns | {target: class_names[labels]})
            dataset = read_without_warning(table, options, progress=False)
            is_all_cores = self.n_jobs is None or self.n_jobs < 0
            rules = job.run(dataset, threads=None if is_all_cores else self.n_jobs, progress=False)
        assert isinstance(rules, RuleSet)
        self.rules_ = rules
        return self

    def _job_params(self, target: str) -> dict[str, Any]:
        return {
            "target": target,
            "method": self.method,
            "options": self.options or {},
            "objective": self.objective,
            "positive_class": self.positive_class,
            "threshold": self.threshold,
            "folds": self.folds,
            "group_column": self.group_column,
            "time_column": self.time_column,
            "discretize": self.discretize,
            "missing_as_value": self.missing_as_value,
            "ignore_columns": [] if self.ignore_columns is None else self.ignore_columns,
            "seed": self.random_state or 0,
        }

    def predict(self, X: Any) -> Array:
        decisions, class_positions = self._decide(X)
        return self.classes_[class_positions[decisions.labels]]

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`. These are probabilities for the methods scorecard and significant.

        The other methods give scores that add up to 1, but are not calibrated.
        """
        decisions, class_positions = self._decide(X)
        return decisions.scores[:, np.argsort(class_positions)]

    def _decide(self, X: Any) -> tuple[Decisions, Array]:
        """The rule set's decisions, and the position in `classes_` of each of the rule set's classes."""
        check_is_fitted(self)
        columns = self._named_columns(X, reset=False)
        ruleset = self.rules_._ruleset
        n_rows = len(next(iter(columns.values())))
        # Reading leaves out rows with no value at all, and each row must get an answer.
        columns[_unused_name("filler", columns)] = np.zeros(n_rows)
        options = {"categorical": _column_names(self.categorical)}
        with _as_value_error():
            dataset = read_without_warning(ColumnsByName(columns), options, progress=False)
        predictor = Predictor.of(ruleset)
        decisions = predictor.decide_dataset(dataset._data.dataset)
        class_names = _class_names(self.classes_)
        return decisions, np.array([class_names.index(name) for name in predictor.classes])

    def _named_columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """Check X as scikit-learn does, but keep each column's own type. Columns go by position, as they do there."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [X.iloc[:, i] for i in range(X.shape[1])] if hasattr(X, "iloc") else X.get_columns()
        else:
            # NumPy would turn the numbers in a list that also holds text into text.
            dtype = object if isinstance(X, list | tuple) else None
            columns = list(validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False).T)
        if not columns:
            raise InvalidValue("empty_file", "X has no columns.")
        default_names = [f"x{i}" for i in range(len(columns))]
        return dict(zip(getattr(self, "feature_names_in_", default_names), columns, strict=True))


def _column_names(given: Sequence[str] | None) -> list[str]:
    """The names may come as an array or a pandas index, which is neither true nor false."""
    return [] if given is None else list(given)


def _encode_labels(y: Any) -> tuple[Array, Array]:
    """The distinct classes, and each row's position among them."""
    if y is None:
        raise InvalidValue("invalid_parameter", "RuleClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InvalidValue("single_class", "y has only one class, or none. It needs two or more.")
    return classes, labels


def _class_names(classes: Array) -> list[str]:
    """The classes as a file would spell them, and so as the rules name them."""
    names = [as_text(builtin_scalar(value)) for value in classes]
    if len(set(names)) < len(names) or "" in names:
        raise InvalidValue("invalid_parameter", "Some classes of y are blank, or differ only in spaces. Mend those.")
    return names


def _unused_name(name: str, columns: Mapping[str, Any]) -> str:
    taken = NameIndex(columns)
    while taken.get(name) is not None:
        name += "_"
    return name


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidValue(error.code, error.detail) from None
