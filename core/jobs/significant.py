"""The job kind `significant`: the rules that chance does not explain."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from core.data.itemise import EncodedDataset
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult, Seed, Sharding, ShardResult
from core.jobs.scope import (
    Constrained,
    Source,
    check_scope,
    itemised,
    selected,
    sides_for,
    with_default_bins,
    with_defaults,
)
from core.jobs.target import check_expandable, warn_of_suspect_columns
from core.mining import significance
from core.mining.association import AllowedItems
from core.mining.rule_search import SHORTER_RULES, SearchResult, Shard, search_rules
from core.mining.significance import SLACK, Combine, Correction
from core.model import Notices
from core.rules.ruleset import Rules
from core.rules.storage import read_rules, rules_chunk


class SignificantParams(Constrained):
    alpha: float = Field(0.05, gt=0, lt=1)
    max_antecedent_length: int = Field(1, ge=1, le=20)
    """With a target the default is 3."""
    search: Literal["complete", "gated"] = "complete"
    """`gated` examines a rule only if all its immediate generalisations are significant: fast, but it misses rules."""
    combine: Combine = "max"
    """`max`: every condition must earn its place. `min`: one is enough, and nothing is guaranteed."""
    correction: Correction = "layered"
    seed: Seed = 0
    """Of the split, for `holdout`."""
    shards: int = Field(1, ge=1, le=256)
    """Share the search among this many workers. The result is the same."""

    @model_validator(mode="after")
    def _gate_has_a_level(self) -> Self:
        if self.search == "gated" and self.correction == "bh":
            raise ValueError("correction bh needs every p-value, which search gated does not compute; use complete")
        return self


class SignificantResult(RulesResult):
    correction: Correction
    n_hypotheses: int
    """The rules that could have been reported; for `holdout`, those that were tested on the second half."""


def check(params: SignificantParams, metadata: DatasetMetadata) -> SignificantParams:
    check_expandable(metadata.profile)
    params = with_default_bins(check_scope(params, metadata), metadata)
    return with_defaults(params, max_antecedent_length=3) if params.target else params


class _Study:
    """The data that rules are sought in, and those that they are reported on: the same, but for `holdout`."""

    def __init__(self, params: SignificantParams, context: Context) -> None:
        self.params, self.budget, self.notices = params, context.budget, Notices()
        dataset = selected(context.dataset, params, self.notices)
        if params.target:
            warn_of_suspect_columns(dataset, params.target, params.ignore_columns, self.notices)
        if params.correction == "holdout":
            dataset = dataset.expanded()
            first_half = np.random.default_rng(params.seed).permutation(dataset.n_records) % 2 == 0
            self.explored: EncodedDataset = itemised(dataset.keep_records(first_half), params)
            self.reported = self.explored.applied_to(dataset.keep_records(~first_half))
        else:
            self.explored = self.reported = itemised(dataset, params)
            if params.discretize and params.discretize.method == "mdl":
                detail = "Cuts that were chosen on the labels make p-values too small. Use correction holdout with mdl."
                self.notices.add("supervised_bins", detail)
        self.allowed_items: AllowedItems = sides_for(self.explored, params, self.notices)
        items = self.explored.vocabulary.items
        self.n_hypotheses = significance.count_hypotheses(items, self.allowed_items, params.max_antecedent_length)
        self.factors = significance.log_factors(params.correction, self.n_hypotheses)

    def search(self, shard: Shard) -> SearchResult:
        params = self.params
        strategy = significance.significance_strategy(
            params.alpha, self.factors, params.combine, params.search == "gated"
        )
        # Some corrections drop rules only after the search, so a low max_results is applied then.
        roomy = self.budget.for_interim_results()
        return search_rules(
            self.explored.baskets, self.allowed_items, strategy, params.max_antecedent_length, roomy, shard=shard
        )

    def correct(self, rules: Rules) -> tuple[Rules, int]:
        """The rules that stay significant, and the number of hypotheses."""
        n_hypotheses = sum(self.n_hypotheses)
        if self.params.correction == "holdout":
            rules = significance.retest(rules, self.reported.baskets, self.params.combine, self.budget)
            adjusted, n_hypotheses = significance.holm(rules.columns["value"]), len(rules)
        elif self.params.correction == "bh":
            adjusted = significance.benjamini_hochberg(rules.columns["value"], n_hypotheses)
        else:
            adjusted = rules.columns["value"] + np.array(self.factors)[rules.antecedents.lengths - 1]
        kept = np.flatnonzero(adjusted <= math.log(self.params.alpha) + 2 * SLACK)
        return significance.with_p_values(rules, adjusted).take(kept), n_hypotheses


def run_shard(params: SignificantParams, context: Context, number: int) -> ShardResult:
    found = _Study(params, context).search(Shard(number, params.shards))
    return {"rules": rules_chunk(found.rules), "n_candidates": b"%d" % found.n_candidates}


def run(params: SignificantParams, context: Context) -> Outcome:
    study = _Study(params, context)
    if parts := context.shard_results:
        found = SearchResult(
            Rules.concat([read_rules(p["rules"]) for p in parts]), sum(int(p["n_candidates"]) for p in parts)
        )
    else:
        found = study.search(Shard())
    context.budget.report("ranking rules", 0.0)
    rules, n_hypotheses = study.correct(found.rules)
    context.budget.check(len(rules), "rules", SHORTER_RULES)
    rules = rules.take(rules.order_by(rules.columns["log10_p"]))
    why = (
        f"None of {n_hypotheses:,} possible rules is significant at {params.alpha:g}, with the correction "
        f"{params.correction}. The kind top_rules shows the strongest, with no guarantee."
    )
    result = SignificantResult(
        n_rows=len(study.reported.baskets),
        n_rules=len(rules),
        n_candidates=found.n_candidates,
        correction=params.correction,
        n_hypotheses=n_hypotheses,
        warnings=study.notices,
        empty_reason=None if len(rules) else why,
    )
    source = Source("significant", params, study.reported)
    return Outcome(result, source.ruleset(rules, correction=params.correction, n_hypotheses=n_hypotheses))


KIND = Kind(
    "significant",
    SignificantParams,
    SignificantResult,
    check,
    run,
    examples=[("customers", {"target": "churned"}), ("orders", {"correction": "holdout", "shards": 2})],
    sharding=Sharding(lambda params: params.shards if params.shards > 1 else 0, run_shard),
)
