"""The job kind `findings`: a few distinct things that the data shows, with no settings."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.itemise_partitions import Encoded
from core.data.partitions import Partitions
from core.data.strata import BASKET_SIZE
from core.errors import InvalidInput
from core.findings.groups import distinct_groups, encode_with_thresholds, group_findings
from core.findings.products import OneDirection, product_findings
from core.jobs.adjusting import AdjustParams, check_adjustments, columns_to_test
from core.jobs.checks import check_expandable, check_rule_params
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.layout_checks import READ_AS_ORDER_LINES
from core.jobs.leakage import warn_of_suspect_columns
from core.jobs.money import find_amounts, with_money
from core.jobs.params import RuleParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import NO_ROWS_LEFT, encode_partitions, find_allowed_items, select_partitions
from core.jobs.significance_tests import Sample, SignificantRules, search_layered
from core.jobs.target import may_be_a_target
from core.mining import significance
from core.mining.allowed_items import AllowedItems
from core.model import Notices
from core.rules.findings import Finding
from core.rules.ruleset import Rules

MIN_ITEM_COUNT = 3  # rarer items are not tested, which leaves more of alpha for the others
MAX_CONDITIONS = 3


class FindingsParams(AdjustParams, RuleParams):
    k: int = Field(20, ge=1, le=1000)
    """The most findings."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """The chance that noise gives any finding is at most this."""


class FindingsResult(RulesResult):
    findings: list[Finding]
    """The findings, with the most important first."""
    n_hypotheses: int
    """The pairs or groups that were allowed for, in the correction for multiple tests."""
    n_significant: int
    """The significant pairs or groups that the findings were chosen from."""


def check(params: FindingsParams, metadata: DatasetMetadata) -> FindingsParams:
    profile = metadata.profile
    check_expandable(profile)
    if profile.is_table and params.target is None:
        try:
            profile.suitable_column(None, "target", "a column of classes", lambda each: may_be_a_target(each, metadata))
        except InvalidInput as error:
            raise InvalidInput(error.code, f"On a table, {error.detail} {READ_AS_ORDER_LINES}") from None
    checked = check_rule_params(params, metadata)
    if params.discretize is None:
        checked = checked.with_values(discretize=None)  # which stands for thresholds
    if not profile.is_table:
        checked = checked.with_values(adjust_for=[BASKET_SIZE, *params.adjust_for])
    return check_adjustments(checked, metadata)


class _Chosen(NamedTuple):
    findings: list[Finding]
    rules: Rules  # that the findings are made of
    significant: SignificantRules  # that they were chosen from


class _Search:
    """The data of one job, and the two ways to choose findings from it."""

    def __init__(self, params: FindingsParams, context: Context) -> None:
        self.params = params
        self.budget = context.budget
        self.notices = Notices()
        records = select_partitions(context.data.partitions(), params, self.notices)
        self.data = _encode(records, params)
        self.sample = Sample(records, self.data, params)
        self.allowed = _allowed_items(self.data, params, self.notices)
        self.amounts = find_amounts(records, self.data, params, self.notices)

    def products(self) -> _Chosen:
        """Find the pairs and families of products that sell together."""
        data = self.data
        one_direction = OneDirection(self.allowed)
        (n_rules,) = significance.count_hypotheses(data.vocabulary.items, self.allowed, max_length=1)
        pairs = self._significant_rules([n_rules - one_direction.n_mirrored], filters=[one_direction])
        self.budget.report("choosing findings", 0.0)
        strata = self.sample.strata
        assert strata  # Baskets are always adjusted for their size.
        findings, rules = product_findings(
            pairs.rules, data.baskets, strata, data.vocabulary, self.amounts, self.params.k
        )
        return _Chosen(findings, with_money(rules, self.amounts, data, self.budget), pairs)

    def groups(self, target: str) -> _Chosen:
        """Find the groups of records in which a class stands out."""
        assert isinstance(self.data, EncodedDataset)  # See `_obstacle_to_segments`.
        warn_of_suspect_columns(self.sample.records, target, self.params.columns_without_items, self.notices)
        # Unlike bins, two thresholds of one column can be in a rule, so any items count as a possible antecedent.
        n_items = int(self.allowed.antecedent.sum())
        n_classes = int(self.allowed.consequent.sum())
        n_hypotheses = [n_classes * math.comb(n_items, length) for length in range(1, MAX_CONDITIONS + 1)]
        significant = self._significant_rules(n_hypotheses, filters=[])

        rules = significant.rules
        if "expected_count" not in rules.columns:  # Only a search within strata gives it.
            counts = rules.counts(len(self.data.baskets))
            rules = rules.with_columns(expected_count=counts.antecedent * counts.consequent / max(1, counts.total))
        rules = distinct_groups(rules, self.data, significant.test, self.params.k, self.budget)
        rules = with_money(rules, self.amounts, self.data, self.budget)
        findings = group_findings(rules, self.data, is_adjusted=bool(self.params.adjust_for))
        rules = rules.with_columns(finding=np.arange(1, len(rules) + 1, dtype=np.int32))
        return _Chosen(findings, rules, significant)

    def _significant_rules(self, n_hypotheses: list[int], filters: list[OneDirection]) -> SignificantRules:
        found = search_layered(self.sample, self.allowed, self.params.alpha, n_hypotheses, self.budget, filters)
        if found.stopped_at:
            detail = f"There are so many items that no group of more than {found.stopped_at} conditions was looked for."
            self.notices.add("stopped_early", detail)
        return found


def _encode(records: Partitions[Dataset], params: FindingsParams) -> Encoded:
    dataset = records.whole
    if params.target and dataset and dataset.feature_columns() and params.discretize is None:
        return encode_with_thresholds(dataset, params.target, params.columns_without_items, params.missing_as_value)
    return encode_partitions(records, params)


def _allowed_items(data: Encoded, params: FindingsParams, notices: Notices) -> AllowedItems:
    allowed = find_allowed_items(data, params, notices)
    counts = data.baskets.item_counts()
    is_tested = counts >= MIN_ITEM_COUNT
    classes = np.flatnonzero(data.is_class)
    if len(classes) == 2 and params.consequent_items is None:
        # A group in which one class stands out is one in which the other is rare, so the rarer class says it all.
        is_tested[classes[counts[classes].argmax()]] = False
    return AllowedItems(allowed.antecedent & is_tested, allowed.consequent & is_tested)


def run(params: FindingsParams, context: Context) -> Outcome:
    search = _Search(params, context)
    findings, rules, significant = search.groups(params.target) if params.target else search.products()
    context.budget.check(len(rules), "rules", "Lower k")
    n_rows = len(search.data.baskets)
    result = FindingsResult(
        n_rows=n_rows,
        n_rules=len(rules),
        n_candidates=significant.n_candidates,
        findings=findings,
        n_hypotheses=significant.n_hypotheses,
        n_significant=len(significant.rules),
        warnings=search.notices,
        empty_reason=None if findings else _why_no_findings(params, n_rows, significant.n_hypotheses),
    )
    fields = {"correction": "layered", "n_hypotheses": significant.n_hypotheses, "findings": findings}
    return Outcome(result, make_ruleset("findings", params, search.data, rules, **fields))


def _why_no_findings(params: FindingsParams, n_rows: int, n_hypotheses: int) -> str:
    if not n_rows:
        return NO_ROWS_LEFT
    if params.target:
        return (
            f"Nothing was found: in {n_rows:,} rows, no group differs in {params.target} by more than chance explains."
        )
    return (
        f"Nothing was found: in {n_rows:,} baskets, none of {n_hypotheses:,} pairs of products is together more often "
        "than chance and the baskets' sizes explain. More orders, or mining categories with `levels`, may show more."
    )


def _obstacle_to_segments(params: FindingsParams) -> str | None:
    if params.target:
        return "With a target, apriori takes the data a segment at a time, as significant does for one condition."
    return None


KIND = Kind(
    "findings",
    FindingsParams,
    FindingsResult,
    check,
    run,
    examples=[("sales", {"price_column": "price"}), ("customers", {"target": "churned"})],
    by_segment=BySegment(columns_to_test, _obstacle_to_segments),
)
