"""The types and ranges of the info.json in a file from elsewhere."""

from typing import Any

import orjson
from pydantic import ValidationError

from core.data.storage import check_version
from core.model import MAX_COUNT
from core.rules.decision import GRID, Classifier
from core.rules.measures import MEASURES
from core.rules.recommender_evaluation import RecommenderEvaluation
from core.rules.ruleset import FORMAT_VERSION, RECOMMENDER, RuleSetInfo

MAX_WEIGHT = 2**62 // GRID  # The exported SQL counts a weight's steps on the grid in 64 bits.
_MAX_DEPTH = 32  # Libraries that write JSON refuse a few hundred levels.


def require(holds: object, fault: str) -> None:
    """Raise an error that names the fault, unless the condition holds."""
    if not holds:
        raise ValueError(fault)


def read_info(text: bytes) -> RuleSetInfo:
    """Return the description that the JSON holds, or raise an error that names its fault."""
    fields = orjson.loads(text)
    require(isinstance(fields, dict), "info.json holds no object")
    version = fields.get("format_version")
    require(type(version) is int and version >= 1, "it has no format version")
    check_version(version, FORMAT_VERSION)
    _check_storable(fields, depth=0)
    try:
        # orjson has made floats of the integers that it could not write again.
        info = RuleSetInfo.model_validate_json(orjson.dumps(fields), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error

    for size in (info.n_rows, info.n_rules, info.n_items):
        require(0 <= size <= MAX_COUNT, "its sizes are out of range")
    require(info.n_rows or not info.n_rules, "it has rules, but no rows")
    require(info.n_hypotheses is None or info.n_hypotheses >= 0, "n_hypotheses is out of range")
    require(info.kind.isidentifier(), "its kind is no name")
    require(set(info.measures) <= MEASURES.keys(), "it has an unknown measure")
    is_recommender = info.kind == RECOMMENDER
    require(not (is_recommender and info.target), "a recommender has no target")
    tested_recommendations = isinstance(info.evaluation, RecommenderEvaluation)
    require(not info.evaluation or tested_recommendations == is_recommender, "its evaluation is of another kind")
    if info.classifier:
        _check_classifier(info.classifier, info.classes or [])
    return info


def _check_storable(value: Any, depth: int) -> None:
    """Any JSON must be fit to be stored and answered. Postgres holds no NUL."""
    require(depth <= _MAX_DEPTH, "info.json is nested too deeply")
    if isinstance(value, str):
        require("\0" not in value, "info.json holds a NUL")
    elif isinstance(value, dict):
        for key, member in value.items():
            _check_storable(key, depth)
            _check_storable(member, depth + 1)
    elif isinstance(value, list):
        for member in value:
            _check_storable(member, depth + 1)


def _check_classifier(classifier: Classifier, classes: list[str]) -> None:
    require(classifier.method.isidentifier(), "its method is no name")
    require(classifier.default_class in classes, "its default class is unknown")
    if classifier.positive_class is not None:
        require(classifier.positive_class in classes, "its positive class is unknown")
        require(len(classes) == 2, "it has a positive class, but not two classes")
    require(not classifier.probabilities or classifier.procedure == "sum", "its procedure gives no probabilities")
    if classifier.if_unknown is not None:
        require(classifier.probabilities, "it has if_unknown, but no probabilities")
        for shares in classifier.if_unknown:
            require(all(0 <= share <= 1 for share in shares.values()), "if_unknown is out of range")

    _check_by_class("priors", classifier.priors, len(classes), minimum=0, maximum=1)
    _check_by_class("default_scores", classifier.default_scores, len(classes), minimum=0, maximum=1)
    _check_by_class("intercepts", classifier.intercepts, len(classes), minimum=-MAX_WEIGHT, maximum=MAX_WEIGHT)
    _check_by_class("offsets", classifier.offsets, len(classes), minimum=-MAX_WEIGHT, maximum=MAX_WEIGHT)
    require(classifier.threshold is None or 0 <= classifier.threshold <= 1, "threshold is out of range")
    require(classifier.margin is None or 0 <= classifier.margin <= 1, "margin is out of range")


def _check_by_class(name: str, figures: list[float] | None, n_classes: int, minimum: float, maximum: float) -> None:
    if figures is not None:
        require(len(figures) == n_classes, f"{name} does not suit the classes")
        require(all(minimum <= figure <= maximum for figure in figures), f"{name} is out of range")
