"""The options of the scorecard, and the defaults among them that depend on the data."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from core.classifiers.scorecard.binning import MAX_PRODUCTS
from core.classifiers.scorecard.growing import Limits
from core.classifiers.scorecard.teacher import suits_ensemble
from core.classifiers.training import TrainingSet
from core.data.profile import Profile
from core.errors import InvalidInput, quote
from core.model import InputModel, Notices

DEFAULT_MAX_RULES = 30
JOINT_MAX_RULES = 1000
DEFAULT_MAX_CONDITIONS = 55
DEFAULT_CONDITIONS_PER_RULE = 1.8

MAX_FEW_CLASSES = 10  # with no more, the stepwise search is the default however large the data is
# The most work that the stepwise search may take by default, in units of about a microsecond. Someone who gives the
# card's size is taken to want the best card of that size, and to wait longer for it.
MAX_STEPWISE_WORK = 12e6
MAX_STEPWISE_WORK_FOR_GIVEN_SIZE = 120e6


def _as_direction(value: Any) -> Any:
    """Accept 1 and -1 too, which is how libraries for boosting write a direction."""
    return {1: "increasing", -1: "decreasing"}.get(value, value) if type(value) is int else value


Direction = Annotated[Literal["increasing", "decreasing"], BeforeValidator(_as_direction)]


class ScorecardOptions(InputModel):
    max_rules: int = Field(DEFAULT_MAX_RULES, ge=1, le=JOINT_MAX_RULES)
    """The most rules on the card."""
    auto_size: bool | None = None
    """Raise `max_rules` to 1,000 if the selection is `joint`. By default this is so unless `max_rules` is given."""
    max_conditions: int | None = Field(None, ge=1, le=3 * JOINT_MAX_RULES)
    """The most conditions in all the rules together. By default 55, or 1.8 for each of `max_rules` if that is more."""
    monotonic: dict[str, Direction] = {}
    """Columns of numbers or dates with which the positive class's score may only rise or only fall, as in
    {"calls": "increasing", "months": "decreasing"}."""
    selection: Literal["auto", "stepwise", "joint"] = "auto"
    """`stepwise` adds rules one by one, and gives the best short card. `joint` takes all telling rules at once, and
    suits many classes. `auto` is `joint` if there are over 10 classes and `stepwise` would be slow."""

    @property
    def limits(self) -> Limits:
        default = max(DEFAULT_MAX_CONDITIONS, math.ceil(DEFAULT_CONDITIONS_PER_RULE * self.max_rules))
        return Limits(self.max_rules, self.max_conditions or default)


def check(options: ScorecardOptions, profile: Profile) -> ScorecardOptions:
    """Refuse what cannot work. Settle `auto_size` too, since stored options do not show which were given."""
    _check_monotonic(options, profile)
    if options.auto_size is not None:
        return options
    return options.model_copy(update={"auto_size": "max_rules" not in options.model_fields_set})


def _check_monotonic(options: ScorecardOptions, profile: Profile) -> None:
    """Refuse monotonic columns that the data set lacks, that have no order, or that are named twice."""
    if options.monotonic and options.selection == "joint":
        raise InvalidInput("invalid_parameter", "options.monotonic needs options.selection stepwise. Leave one out.")
    columns = [profile.column(name, "options.monotonic") for name in options.monotonic]
    if len({column.name for column in columns}) < len(columns):
        raise InvalidInput("invalid_parameter", "options.monotonic names a column twice. Keep one of them.")
    for column in columns:
        if column.type == "nominal":
            raise InvalidInput(
                "invalid_parameter",
                f"options.monotonic: column {quote(column.name)} holds categories, which have no order.",
            )


def adapt(options: ScorecardOptions, training: TrainingSet, notices: Notices) -> ScorecardOptions:
    """Return the options with `selection` and `max_rules` chosen for these rows."""
    selection = options.selection
    if selection == "auto":
        selection = "joint" if _is_too_slow_stepwise(options, training) else "stepwise"
    max_rules = JOINT_MAX_RULES if options.auto_size and selection == "joint" else options.max_rules
    if options.selection == "auto" and selection == "joint":
        notices.add(
            "many_classes",
            f"With {training.n_classes:,} classes in {training.n_rows:,} rows, adding rules one by one would be slow. "
            f"So up to {max_rules:,} rules were chosen at once (options.selection joint). Give options.max_rules for "
            "another size, or options.selection stepwise for the best short card, which is far slower.",
        )
    return options.model_copy(update={"selection": selection, "max_rules": max_rules, "auto_size": False})


def _is_too_slow_stepwise(options: ScorecardOptions, training: TrainingSet) -> bool:
    if training.n_classes <= MAX_FEW_CLASSES:
        return False
    is_size_given = not options.auto_size or options.max_conditions is not None
    max_work = MAX_STEPWISE_WORK_FOR_GIVEN_SIZE if is_size_given else MAX_STEPWISE_WORK
    return _stepwise_work(training, options.max_rules) > max_work


def _stepwise_work(training: TrainingSet, max_rules: int) -> float:
    """Estimate the work of the stepwise search from the data's shape. The numbers are fitted to measured times."""
    n_products = min(len(training.dataset.baskets.names), MAX_PRODUCTS)
    n_columns = n_products + len(training.dataset.feature_columns(training.ignore_columns))
    # Each class's Newton step reads the scores of all classes, and the search sums each score for each column.
    work_per_score = 20 + 1.2 * training.n_classes + 0.5 * n_columns
    n_scores = training.n_classes * (training.n_rows + 500)  # the rows that are added stand for the fixed costs
    teacher_factor = 3 if suits_ensemble(training) else 1
    return work_per_score * n_scores * teacher_factor * max_rules / DEFAULT_MAX_RULES
