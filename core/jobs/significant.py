"""The job kind `significant`: the rules that chance does not explain."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal, Self

import numpy as np
import orjson
from pydantic import Field, model_validator

from core.data.dataset import Dataset
from core.data.itemise_partitions import encoded_with
from core.data.partitions import Partitions
from core.jobs.adjusting import AdjustParams, check_adjustments, columns_to_test, warn_of_unequal_sizes
from core.jobs.checks import check_expandable, check_rule_params
from core.jobs.exhaustive import ExhaustiveParams, narrowing_details, warn_if_narrowed
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, RulesResult, Seed, Sharding, ShardResult
from core.jobs.leakage import warn_of_suspect_columns
from core.jobs.money import find_amounts, with_money
from core.jobs.params import RuleParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import encode_partitions, find_allowed_items, select_partitions
from core.jobs.significance_tests import Sample
from core.mining import significance
from core.mining.rule_levels import SHORTER_RULES
from core.mining.rule_search import SearchResult
from core.mining.search_strategy import Shard
from core.mining.significance import LOG_P_TOLERANCE, Combine, Correction
from core.mining.significant_search import SignificanceTest, retest
from core.model import Notices
from core.rules.ruleset import Rules
from core.rules.storage import read_rules, rules_chunk


class SignificantParams(ExhaustiveParams, AdjustParams, RuleParams):
    alpha: float = Field(0.05, gt=0, lt=1)
    """The significance level. With the default correction, noise gives any rule with at most this chance."""
    max_antecedent_length: int = Field(1, ge=1, le=20)
    """The most items in a rule's antecedent. With a target the default is 3."""
    search: Literal["complete", "gated"] = "complete"
    """`gated` examines a rule only if all its immediate generalisations are significant: fast, but it misses rules."""
    combine: Combine = "max"
    """With `max`, every condition of a rule must be significant. With `min` one is enough, and nothing is promised."""
    correction: Correction = "layered"
    """How the many tests are allowed for. `bh` bounds the share of false rules, and `none` promises nothing."""
    seed: Seed = 0
    """Decides how the correction `holdout` splits the rows into two halves."""
    shards: int = Field(1, ge=1, le=256)
    """Share the search among this many workers. The result is the same."""

    @model_validator(mode="after")
    def _gate_has_a_level(self) -> Self:
        if self.search == "gated" and self.correction == "bh":
            raise ValueError("correction bh needs every p-value, which search gated does not compute; use complete")
        return self


class SignificantResult(RulesResult):
    correction: Correction
    """The correction for multiple tests that was made."""
    n_hypotheses: int
    """The rules that could have been reported; for `holdout`, those that were tested on the second half."""


def check(params: SignificantParams, metadata: DatasetMetadata) -> SignificantParams:
    check_expandable(metadata.profile)
    params = check_adjustments(check_rule_params(params.with_exhaustive_decided(), metadata), metadata)
    return params.with_defaults(max_antecedent_length=3) if params.target else params


class _SignificanceSearch:
    """Rules are found in `exploratory`, and reported on `reported`. These are the same data, except with `holdout`."""

    def __init__(self, params: SignificantParams, context: Context) -> None:
        self.params = params
        self.budget = context.budget
        self.notices = Notices()
        records = select_partitions(context.data.partitions(), params, self.notices)
        if params.target:
            warn_of_suspect_columns(records, params.target, params.columns_without_items, self.notices)
        warn_of_unequal_sizes(records, params, self.notices)
        if params.correction == "holdout":
            self.exploratory, self.reported = _split_in_halves(records, params)
        else:
            self.exploratory = self.reported = Sample(records, encode_partitions(records, params), params)
            if params.discretize and params.discretize.method == "mdl":
                detail = "Cuts that were chosen on the labels make p-values too small. Use correction holdout with mdl."
                self.notices.add("supervised_bins", detail)
        self.allowed = find_allowed_items(self.exploratory.data, params, self.notices)
        # These two have an entry for each length of antecedent.
        self.n_hypotheses = significance.count_hypotheses(
            self.exploratory.data.vocabulary.items, self.allowed, params.max_antecedent_length
        )
        self.log_factors = significance.log_factors(params.correction, self.n_hypotheses)

    def search(self, shard: Shard) -> SearchResult:
        params = self.params
        test = SignificanceTest(params.alpha, self.log_factors, params.combine, gated=params.search == "gated")
        return self.exploratory.search(self.allowed, test, self.budget, shard=shard, exhaustive=not params.is_bounded)

    def correct(self, rules: Rules) -> tuple[Rules, int]:
        """The rules that stay significant after the correction for multiple tests, and the number of tests."""
        n_tests = sum(self.n_hypotheses)
        if self.params.correction == "holdout":
            second_half = self.reported
            rules = retest(rules, second_half.data.baskets, self.params.combine, second_half.strata, self.budget)
            n_tests = len(rules)
            log_adjusted_p = significance.holm(rules.columns["value"])
        elif self.params.correction == "bh":
            log_adjusted_p = significance.benjamini_hochberg(rules.columns["value"], n_tests)
        else:
            log_factors = np.array(self.log_factors)[rules.antecedents.lengths - 1]
            log_adjusted_p = rules.columns["value"] + log_factors
        is_significant = log_adjusted_p <= math.log(self.params.alpha) + 2 * LOG_P_TOLERANCE
        rules = significance.with_p_values(rules, log_adjusted_p)
        return rules.take(np.flatnonzero(is_significant)), n_tests


def _split_in_halves(records: Partitions[Dataset], params: SignificantParams) -> tuple[Sample, Sample]:
    """Two random halves, both encoded with the items and bins of the first."""
    with_offsets, n_records = records.map(Dataset.expanded).with_offsets(lambda dataset: dataset.n_records)
    halves = (np.random.default_rng(params.seed).permutation(n_records) % 2).astype(np.int8)

    def take_half(number: int, partition: tuple[Dataset, int]) -> Dataset:
        dataset, offset = partition
        return dataset.keep_records(halves[offset : offset + dataset.n_records] == number)

    first_half, second_half = (with_offsets.map(partial(take_half, number)) for number in (0, 1))
    data = encode_partitions(first_half, params)
    second_data = encoded_with(data.vocabulary, second_half, data.target)
    return Sample(first_half, data, params), Sample(second_half, second_data, params)


def count_shards(params: SignificantParams) -> int:
    return params.shards if params.shards > 1 else 0


def run_shard(params: SignificantParams, context: Context, number: int) -> ShardResult:
    if context.data.partitions().passes:
        return {}  # The segments are shared out instead, once these shards have ended.
    found = _SignificanceSearch(params, context).search(Shard(number, params.shards))
    return {
        "rules": rules_chunk(found.rules),
        "n_candidates": b"%d" % found.n_candidates,
        "left_out": orjson.dumps([found.stopped_at, found.n_skipped_consequents]),
    }


def _merge_shards(shard_results: Sequence[ShardResult]) -> SearchResult:
    rules = Rules.concat([read_rules(shard["rules"]) for shard in shard_results])
    n_candidates = sum(int(shard["n_candidates"]) for shard in shard_results)
    # Every shard leaves out the same. One that was run by an earlier release does not say, and has left out nothing.
    stopped_at, n_skipped_consequents = orjson.loads(shard_results[-1].get("left_out", b"[null, 0]"))
    return SearchResult(rules, n_candidates, stopped_at, n_skipped_consequents)


def run(params: SignificantParams, context: Context) -> Outcome:
    search = _SignificanceSearch(params, context)
    found = _merge_shards(context.shard_results) if any(context.shard_results) else search.search(Shard())
    warn_if_narrowed(found, params.max_antecedent_length, search.notices)
    context.budget.report("ranking rules", 0.0)
    rules, n_hypotheses = search.correct(found.rules)
    context.budget.check(len(rules), "rules", SHORTER_RULES)
    rules = rules.take(rules.order_by(rules.columns["log10_p"]))
    data = search.reported.data
    amounts = find_amounts(search.reported.records, data, params, search.notices)
    rules = with_money(rules, amounts, data, context.budget)
    left_out = narrowing_details(found)
    searched = "the rules that were searched" if left_out else f"{n_hypotheses:,} possible rules"
    why_no_rules = (
        f"None of {searched} is significant at {params.alpha:g}, with the correction "
        f"{params.correction}. The kind top_rules shows the strongest, with no guarantee."
    )
    result = SignificantResult(
        n_rows=len(data.baskets),
        n_rules=len(rules),
        n_candidates=found.n_candidates,
        correction=params.correction,
        n_hypotheses=n_hypotheses,
        warnings=search.notices,
        empty_reason=None if len(rules) else why_no_rules,
    )
    ruleset = make_ruleset(
        "significant", params, data, rules, correction=params.correction, n_hypotheses=n_hypotheses, details=left_out
    )
    return Outcome(result, ruleset)


def _obstacle_to_segments(params: SignificantParams) -> str | None:
    if params.max_antecedent_length > 1:
        return "With max_antecedent_length 1, it takes the data a segment at a time."
    return None


KIND = Kind(
    "significant",
    SignificantParams,
    SignificantResult,
    check,
    run,
    examples=[
        ("customers", {"target": "churned"}),
        ("orders", {"correction": "holdout", "shards": 2}),
        ("orders", {"adjust_for": ["basket_size", "country"], "max_antecedent_length": 2}),
    ],
    sharding=Sharding(count_shards, run_shard),
    by_segment=BySegment(columns_to_test, _obstacle_to_segments),
)
