"""Whether a new classifier should replace the one that an alias serves.

The new classifier was trained on the whole file, and the served one on an unknown part of it. So no single figure on
that file is fair to both. The new one is held back if it loses any of a few comparisons of ROC AUC, none of which
rewards it for knowing the rows. docs/explanation/monitoring.md gives the method and its limits.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from core.errors import InvalidInput, quote, quote_list
from rulemine._http import Json
from service.cli.client import CommandClient
from service.cli.promotion.verdict import Estimate, Verdict

MIN_DIFFERENCE = 0.005  # of ROC AUC. Two trainings on a large table differ by about this, however narrow the intervals.
MAX_LOST_SHARE = 0.2  # of the rows, in which a column may newly be missing or unseen
RECIPE = ("method", "options", "discretize")  # the parameters that decide how closely a classifier fits its rows


class Contest(NamedTuple):
    """A figure of each classifier, and how far they may differ by chance."""

    new: float
    served: float
    noise: float
    basis: str

    @staticmethod
    def unpaired(new: Estimate, served: Estimate, basis: str) -> "Contest":
        return Contest(new.value, served.value, math.hypot(new.margin, served.margin), basis)

    @property
    def is_lost(self) -> bool:
        return self.served - self.new > max(self.noise, MIN_DIFFERENCE)

    def __str__(self) -> str:
        return f"its ROC AUC is {self.new:.3f} against {self.served:.3f}, {self.basis}"


class Evidence(NamedTuple):
    """The two rule sets as the API describes them, and what they score on the new one's file."""

    new: Json
    served: Json
    new_on_file: Json  # an evaluation
    served_on_file: Json | None  # the result of `evaluate` against the new one, unless the file lacks a column
    lost_columns: list[str]  # that the served one needs, and that the file lacks or has lost the values of


def judge_classifier(client: CommandClient, job: Json, served: Json | None) -> Verdict:
    """Judge the classifier of a `train` job, which must have been validated on held-out rows."""
    result = job["result"]
    if not result["n_rules"]:
        return Verdict(False, "no_rules", "The new model has no rules, so it is no better than chance.")
    if not result["evaluation"]["beats_chance"]:
        return Verdict(False, "no_better_than_chance", "On held-out rows, the new model does not beat chance.")
    if served is None:
        return Verdict(True, "first_model", "The new model beats chance, and the alias serves no other yet.")
    new = client.describe_ruleset(job)
    if _question(served) != _question(new):
        detail = f"The new model predicts {_question_text(new)}, but the served one predicts {_question_text(served)}."
        return Verdict(False, "not_comparable", detail)
    try:
        evidence = _gather_evidence(client, job, new, served)
    except InvalidInput as error:
        detail = f"The new model cannot be compared with the one that the alias serves. {error.detail}"
        return Verdict(False, "not_comparable", detail)
    return _judge(evidence)


def _question(ruleset: Json) -> tuple[str, int] | None:
    """The target and the number of classes. `evaluate` knows whether two spellings of a class are the same."""
    return (ruleset["target"].casefold(), len(ruleset["classes"])) if ruleset["classifier"] else None


def _question_text(ruleset: Json) -> str:
    if not ruleset["classifier"]:
        return "no class"
    return f"{quote(ruleset['target'])} as one of {quote_list(ruleset['classes'])}"


def _gather_evidence(client: CommandClient, job: Json, new: Json, served: Json) -> Evidence:
    selection = {name: job["params"][name] for name in ("where", "max_basket_size")}

    def evaluate(ruleset: Json, other: Json | None = None) -> Json:
        return client.run("evaluate", job, ruleset_id=ruleset, compare_with=other, **selection)["result"]

    new_on_file = evaluate(new)["evaluation"]
    try:
        served_on_file = evaluate(served, other=new)
    except InvalidInput as error:
        if error.code != "missing_columns":
            raise
        return Evidence(new, served, new_on_file, None, lost_columns=client.absent_columns(job, served["columns"]))
    lost_columns = [drift["column"] for drift in served_on_file["drift"]["columns"] if _is_lost(drift, served)]
    return Evidence(new, served, new_on_file, served_on_file, lost_columns)


def _is_lost(drift: Json, served: Json) -> bool:
    """Whether a column that the served classifier uses has far more missing or unseen values than in its training."""
    old_missing_share = 0.0
    for distribution in served["distributions"]:
        if distribution["column"] == drift["column"]:
            old_missing_share = distribution["n_missing"] / served["n_rows"]
    return drift["used"] and drift["missing_share"] + drift["unseen_share"] - old_missing_share > MAX_LOST_SHARE


def _judge(evidence: Evidence) -> Verdict:
    """Decide whether the new classifier, which beats chance, is no worse than the served one."""
    if evidence.served_on_file and not evidence.lost_columns:
        # Whatever the served one scored in its day, this shows that it is no better on today's data.
        held_out = _roc_auc(evidence.new["evaluation"])
        served = _roc_auc(evidence.served_on_file["evaluation"])
        if held_out.value >= served.value:
            contest = Contest.unpaired(held_out, served, "on held-out rows, with the served model scored on this file")
            return Verdict(True, "no_worse", f"The new model is no worse than the served one: {contest}.")

    loss = ""
    if evidence.lost_columns:
        loss = f" The file lacks the served model's columns {quote_list(evidence.lost_columns)}, or their values."
        if not _has_roc_auc(evidence.served["evaluation"]):
            detail = f"The served model has no stored evaluation to compare the new one with.{loss}"
            return Verdict(False, "not_comparable", detail)

    contests = list(_contests(evidence))
    for contest in contests:
        if contest.is_lost:
            return Verdict(False, "worse", f"The new model is worse than the served one: {contest}.{loss}")
    if not contests:
        detail = f"The served model was validated in another way, so their figures cannot be compared.{loss}"
        return Verdict(False, "not_comparable", detail)
    return Verdict(True, "no_worse", f"Within noise, the new model is no worse than the served one: {contests[0]}.")


def _contests(evidence: Evidence) -> Iterator[Contest]:
    held_out = _roc_auc(evidence.new["evaluation"])
    stored = evidence.served["evaluation"]
    paired = _paired_contest(evidence)

    if _has_roc_auc(stored) and _is_validated_alike(evidence.served, evidence.new):
        contest = Contest.unpaired(held_out, _roc_auc(stored), "each on its own held-out rows")
        yield contest
        # The paired test sees smaller differences, but the served one may win it by having memorised the rows.
        if paired and paired.is_lost:
            yield contest._replace(noise=paired.noise)
        return

    if evidence.served_on_file and not evidence.lost_columns:
        yield _held_out_against_file(evidence, evidence.served_on_file)
    if _has_roc_auc(stored) and stored["basis"] == "training_rows":
        yield Contest.unpaired(_roc_auc(evidence.new_on_file), _roc_auc(stored), "each on its own training rows")
    if paired:
        yield paired


def _paired_contest(evidence: Evidence) -> Contest | None:
    """The new classifier knows all these rows, so only its losing means anything."""
    if not evidence.served_on_file or evidence.lost_columns:
        return None
    roc_auc = evidence.served_on_file["comparison"]["roc_auc"]
    if not roc_auc:
        return None
    noise = (roc_auc["high"] - roc_auc["low"]) / 2
    return Contest(roc_auc["other_value"], roc_auc["value"], noise, "on the very rows that it was trained on")


def _held_out_against_file(evidence: Evidence, served_on_file: Json) -> Contest:
    """Set the new classifier's held-out figure against the served one's on the file, less what it gains by overlap.

    That gain is taken to be the new one's own, which is a fair guess if both were trained in the same way or on the
    same rows. A classifier that was trained on more rows gains less on each.
    """
    held_out = _roc_auc(evidence.new["evaluation"])
    served = _roc_auc(served_on_file["evaluation"])
    basis = "on held-out rows, with the served model scored on this file"
    if _has_same_recipe(evidence.served, evidence.new) or served_on_file["n_training_rows"]:
        optimism = max(0, evidence.new_on_file["roc_auc"] - held_out.value)
        allowance = optimism * min(1, evidence.new["n_rows"] / evidence.served["n_rows"])
        served = served._replace(value=served.value - allowance)
        basis += f", less {allowance:.3f} for rows that it may have been trained on"
    return Contest.unpaired(held_out, served, basis)


def _has_same_recipe(served: Json, new: Json) -> bool:
    if served["kind"] == "refit":  # Of the training that chose its rules, it keeps only the method.
        return bool(served["classifier"]["method"] == new["classifier"]["method"])
    return all(served["params"].get(name) == new["params"][name] for name in RECIPE)


def _is_validated_alike(served: Json, new: Json) -> bool:
    """A refit's figure is too good to compare with, since its rules may have been chosen on its held-out rows."""
    return served["kind"] != "refit" and _validation(served) == _validation(new)


def _roc_auc(evaluation: Json) -> Estimate:
    return Estimate.of(evaluation, "roc_auc")


def _has_roc_auc(evaluation: Json | None) -> bool:
    return evaluation is not None and evaluation["roc_auc"] is not None and "roc_auc" in evaluation["intervals"]


def _validation(ruleset: Json) -> tuple[str, str | None]:
    """How the stored evaluation was made. Testing on later rows or on other groups gives lower figures."""
    return ruleset["evaluation"]["basis"], ruleset["params"].get("group_column")
