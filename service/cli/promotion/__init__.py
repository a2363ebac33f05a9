"""`--only-if-better`: whether a new model should replace the one that an alias serves."""

from typing import NamedTuple

from rulemine._http import Json
from service.cli.client import CommandClient
from service.cli.promotion.classifiers import judge_classifier
from service.cli.promotion.recommenders import judge_recommender

JUDGES = {"train": judge_classifier, "recommender": judge_recommender}  # by the kind of job


class Promotion(NamedTuple):
    """The decision, as `--json` shows it."""

    alias: str
    promoted: bool
    reason: str
    detail: str
    served_ruleset_id: str | None


def decide_promotion(client: CommandClient, job: Json, alias: str) -> Promotion:
    served = client.find_ruleset(alias)
    verdict = JUDGES[job["kind"]](client, job, served)
    return Promotion(alias, verdict.promoted, verdict.reason, verdict.detail, served["id"] if served else None)
