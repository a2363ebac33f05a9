"""Whether a new recommender should replace the rule set that an alias serves.

The served one may have been fitted to much of the new file, which flatters it there. Its own test was on other baskets,
which may have been easier. So the new one is held back only if it loses to both of those figures.
"""

import math

from core.errors import InvalidInput
from rulemine._http import Json
from service.cli.client import CommandClient
from service.cli.promotion.verdict import Estimate, Verdict

FIGURE = "hit_rate_at_10"


def judge_recommender(client: CommandClient, job: Json, served: Json | None) -> Verdict:
    evaluation = job["result"]["evaluation"]
    if not evaluation:
        return Verdict(False, "untested", "The new model could not be tested, since the baskets are too few.")
    if not evaluation["beats_best_sellers"]:
        return Verdict(False, "no_better_than_best_sellers", "The new model does not beat a list of best sellers.")
    if served is None:
        return Verdict(True, "first_model", "The new model beats best sellers, and the alias serves no other yet.")
    if served["target"] or not served["takes_baskets"] or served["levels"] != job["params"]["levels"]:
        return Verdict(False, "not_comparable", "The rule set that the alias serves does not recommend such items.")

    selection = {name: job["params"][name] for name in ("where", "max_basket_size")}
    try:
        served_on_file = client.run("evaluate", job, ruleset_id=served, **selection)["result"]["evaluation"]
    except InvalidInput as error:
        return Verdict(False, "not_comparable", f"The served model cannot be tested on this file. {error.detail}")
    rivals = {"on this file": served_on_file, "in its own test": served["evaluation"]}
    return _compare(Estimate.of(evaluation, FIGURE), {basis: rival for basis, rival in rivals.items() if rival})


def _compare(new: Estimate, served_evaluations: dict[str, Json]) -> Verdict:
    served = {basis: Estimate.of(evaluation, FIGURE) for basis, evaluation in served_evaluations.items()}
    theirs = " and ".join(f"{estimate.value:.1%} {basis}" for basis, estimate in served.items())
    figures = f"its hit rate at 10 is {new.value:.1%} on later baskets, and the served one has {theirs}"
    if all(estimate.value - new.value > math.hypot(estimate.margin, new.margin) for estimate in served.values()):
        return Verdict(False, "worse", f"The new model is worse than the served one: {figures}.")
    return Verdict(True, "no_worse", f"Within noise, the new model is no worse than the served one: {figures}.")
