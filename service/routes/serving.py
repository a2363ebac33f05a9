"""Answers from a stored rule set, for an app's own requests."""

from typing import Literal

from fastapi import Response

from core.data.where import Value
from core.errors import TooLarge
from core.model import Record
from core.rules.recommend import Recommending, recommend
from core.settings import Settings
from service.context import Shared
from service.requests import json_response, make_router
from service.rule_models import Number, Rule

router = make_router("/v1/rulesets", "rulesets")


class RecommendRequest(Recommending):
    baskets: list[list[Value]]


class Recommendation(Record):
    item: str
    label: str | None = None
    score: Number
    """The rule's measure `by`; for a best seller, its support."""
    source: Literal["rule", "popular"]
    rule: Rule | None


class BasketRecommendations(Record):
    items: list[Recommendation]
    unknown: list[str]
    """Items of the basket that the mined data did not have."""


class Recommendations(Record):
    ruleset_id: str
    results: list[BasketRecommendations]


def _check_size(n_rows: int, settings: Settings) -> None:
    if n_rows > settings.max_request_rows:
        raise TooLarge(
            "too_many_rows",
            f"A request may have {settings.max_request_rows:,} rows or baskets (max_request_rows), not {n_rows:,}. "
            "Send several, or upload them and run a job of the kind predict.",
        )


@router.post("/{ruleset_id}/recommend", response_model=Recommendations, operation_id="recommend")
def recommend_items(ruleset_id: str, request: RecommendRequest, service: Shared) -> Response:
    """For each basket, the items that it lacks, each by its best rule whose whole antecedent is in the basket."""
    _check_size(len(request.baskets), service.settings)
    ruleset = service.ruleset(ruleset_id)
    return json_response({"ruleset_id": ruleset.id, "results": recommend(ruleset, request.baskets, request)})
