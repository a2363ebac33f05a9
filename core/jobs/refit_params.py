"""The parameters of `refit`, what they inherit from the original scorecard, and their check at submission."""

from collections.abc import Iterable

from core.classifiers.scorecard.options import Direction
from core.data.profile import Profile
from core.data.table import NameIndex
from core.data.values import Value
from core.errors import InvalidInput, quote, quote_list
from core.jobs.applying import ApplyParams, check_same_layout
from core.jobs.checks import check_expandable, check_selection
from core.jobs.fold_limits import MIN_FOLDS
from core.jobs.kind import DatasetMetadata
from core.jobs.money import check_money
from core.jobs.params import MoneyParams
from core.jobs.refit_edits import MAX_RULES, CardRule, Edits, Schema, apply_edits, find_label
from core.jobs.refit_review import check_monotonic, find_repeats
from core.jobs.target import check_target
from core.jobs.validation import DEFAULT_FOLDS, ValidationParams, check_validation
from core.model import Count, InputModel
from core.rules.decision import Classifier, Objective
from core.rules.ruleset import RuleSetInfo
from core.validation import validated

METHODS_WITH_WEIGHTS = ("scorecard", "significant")
_REVERSED: dict[Direction, Direction] = {"increasing": "decreasing", "decreasing": "increasing"}


class RefitOptions(InputModel):
    """Each is the original's, unless it is given."""

    monotonic: dict[str, Direction] = {}
    """Columns of numbers or dates with which the positive class's score may only rise or only fall, as in
    {"calls": "increasing", "months": "decreasing"}."""
    max_conditions: Count | None = None
    """A scorecard with more conditions than this gets a warning."""


class RefitParams(MoneyParams, ValidationParams, Edits, ApplyParams):
    """What is left out is as it was when the original was made, as far as that applies to this data set."""

    options: RefitOptions = RefitOptions()
    """How the weights are fitted."""
    objective: Objective | None = None
    """Whether each row counts alike (`accuracy`), or each class (`balanced`)."""
    positive_class: Value | None = None
    """Which of two classes the scores, the threshold and the reasons are about."""
    ignore_columns: list[str] = []
    """Tables: columns that no rule may use."""


def check(params: RefitParams, metadata: DatasetMetadata) -> RefitParams:
    ruleset_id, info = metadata.ruleset(params.ruleset_id)
    classifier = _refittable_classifier(info)
    check_expandable(metadata.profile)
    target = _check_suits(info, metadata)
    rules = apply_edits(metadata.load_ruleset(ruleset_id), params, _schema(metadata))
    find_repeats(rules, keys=[frozenset(item.condition for item in rule.antecedent) for rule in rules])

    params = params.with_values(ruleset_id=ruleset_id, positive_class=_positive_class(params, info, classifier))
    params = _inherit(params, info, classifier, metadata.profile, rules)
    check_selection(params, metadata)
    params = check_money(params, metadata)
    params = _with_default_folds(check_validation(params, metadata, target), metadata.profile, target)
    _check_unused(params.ignore_columns, "ignore_columns", metadata.profile, rules)
    _check_unused(filter(None, [params.group_column]), "group_column", metadata.profile, rules)
    _check_unused(filter(None, [params.time_column]), "time_column", metadata.profile, rules)
    params = _with_monotonic_columns_checked(params, metadata.profile)
    check_monotonic(rules, params.options.monotonic, positive_label(params, info))
    return params


def positive_label(params: RefitParams, info: RuleSetInfo) -> int | None:
    """Return the position of the positive class among the original's classes, if there are two."""
    return None if params.positive_class is None else find_label(params.positive_class, info, "positive_class")


def _refittable_classifier(info: RuleSetInfo) -> Classifier:
    classifier = info.classifier
    if classifier is None:
        raise InvalidInput(
            "not_a_classifier",
            f"A rule set of the kind {info.kind} does not classify, so it has no weights to fit. Train a scorecard.",
        )
    if classifier.method not in METHODS_WITH_WEIGHTS or not classifier.probabilities:
        raise InvalidInput(
            "cannot_refit",
            f"A classifier of the method {classifier.method} has no fitted weights. These methods can be refitted: "
            f"{quote_list(METHODS_WITH_WEIGHTS)}.",
        )
    if info.n_rules > MAX_RULES:
        raise InvalidInput(
            "cannot_refit",
            f"refit takes at most {MAX_RULES:,} rules, and the rule set has {info.n_rules:,}. Train a scorecard.",
        )
    return classifier


def _check_suits(info: RuleSetInfo, metadata: DatasetMetadata) -> str:
    """Return the data set's name for the target. Other columns are needed only by the rules that the edits leave."""
    profile = metadata.profile
    check_same_layout(info, profile)
    target = info.target or ""
    if profile.names.get(target) is None:
        raise InvalidInput("missing_columns", f"refit needs the target {quote(target)}, which the data set lacks.")
    return check_target(target, metadata)


def _schema(metadata: DatasetMetadata) -> Schema:
    columns = metadata.profile.columns if metadata.profile.is_table else []
    types = {column.name: column.type for column in columns}
    return Schema(types, metadata.categories, metadata.products, metadata.options.fold_case)


def _positive_class(params: RefitParams, info: RuleSetInfo, classifier: Classifier) -> str | None:
    label = positive_label(params, info)
    if label is None:
        return classifier.positive_class
    classes = info.classes or []
    if len(classes) != 2:
        raise InvalidInput("invalid_parameter", f"positive_class needs two classes, and there are {len(classes)}.")
    return classes[label]


def _inherit(
    params: RefitParams, info: RuleSetInfo, classifier: Classifier, profile: Profile, rules: list[CardRule]
) -> RefitParams:
    """Fill in what the user left out from the original's parameters, without the columns that this data set lacks."""
    old = _inheritable(info)
    names = profile.names
    monotonic = {name: direction for name, direction in old.options.monotonic.items() if names.get(name) is not None}
    threshold = old.threshold
    if params.positive_class != classifier.positive_class:  # both were said of the other class
        monotonic = {name: _REVERSED[direction] for name, direction in monotonic.items()}
        threshold = None

    old_options = old.options.model_copy(update={"monotonic": monotonic})
    options = old_options.model_copy(update=params.options.model_dump(exclude_unset=True))
    ignored = _present(old.ignore_columns, names)
    used = {item.column for rule in rules for item in rule.antecedent}
    params = params.with_values(options=options, objective=params.objective or classifier.objective)
    params = params.with_defaults(
        where={name: column_filter for name, column_filter in old.where.items() if names.get(name) is not None},
        max_basket_size=old.max_basket_size,
        ignore_columns=[name for name in ignored if name not in used],  # to name a column in a rule is to want it
        threshold=threshold,
        seed=old.seed,
    )
    if old.folds:
        params = params.with_defaults(folds=old.folds)
    for option, name in (("group_column", old.group_column), ("time_column", old.time_column)):
        if name and names.get(name) is not None:
            params = params.with_defaults(**{option: name})
    return params


def _inheritable(info: RuleSetInfo) -> RefitParams:
    """Return those of the original's parameters that a refit shares. An imported file may hold anything there."""
    names = [*ValidationParams.model_fields, "ignore_columns"]
    values = {name: info.params[name] for name in names if name in info.params}
    options = info.params.get("options")
    if isinstance(options, dict):
        values["options"] = {name: options[name] for name in RefitOptions.model_fields if name in options}
    return validated(RefitParams, values | {"ruleset_id": "original"})


def _present(entries: list[str], names: NameIndex) -> list[str]:
    """Return the columns that these entries of `ignore_columns` name, and that the data set has."""
    listed = [name for entry in entries for name in (entry.split(",") if names.get(entry) is None else [entry])]
    positions = [names.get(name) for name in listed]
    return [names.names[position] for position in positions if position is not None]


def _with_default_folds(params: RefitParams, profile: Profile, target: str) -> RefitParams:
    """Fitting weights is quick, so a refit is validated unless `folds` is given as null."""
    folds = min(DEFAULT_FOLDS, profile.column(target, "target").commonest[0].count, profile.n_rows)
    if params.folds or folds < MIN_FOLDS:
        return params
    return params.with_defaults(folds=folds)


def _check_unused(columns: Iterable[str], option: str, profile: Profile, rules: list[CardRule]) -> None:
    names = {profile.columns[position].name for position in profile.names.find_all(columns, option)}
    for rule in rules:
        for item in rule.antecedent:
            if item.column in names:
                raise InvalidInput(
                    "invalid_parameter",
                    f"{rule} uses the column {quote(item.column)}, which {option} keeps out of the rules. Drop or "
                    f"change the rule, or give another {option}.",
                )


def _with_monotonic_columns_checked(params: RefitParams, profile: Profile) -> RefitParams:
    """Return the parameters with the monotonic columns spelled as the data set spells them."""
    if params.options.monotonic and params.positive_class is None:
        raise InvalidInput("invalid_parameter", "options.monotonic needs two classes. Leave it out.")
    monotonic = {}
    for name, direction in params.options.monotonic.items():
        column = profile.column(name, "options.monotonic")
        if column.type == "nominal":
            raise InvalidInput(
                "invalid_parameter",
                f"options.monotonic: column {quote(column.name)} holds categories, which have no order.",
            )
        monotonic[column.name] = direction
    return params.with_values(options=params.options.model_copy(update={"monotonic": monotonic}))
