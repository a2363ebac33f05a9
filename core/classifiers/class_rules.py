"""Class rules by support and confidence, as CBA and its successors mine them."""

import numpy as np
from pydantic import Field

from core.classifiers.training import TrainingSet
from core.mining.itemsets import min_count_for
from core.mining.rule_kernel import CONFIDENCE, Thresholds
from core.mining.rule_search import SearchResult, SearchStrategy, search_rules
from core.model import InputModel
from core.rules.ruleset import Rules


class SearchOptions(InputModel):
    max_antecedent_length: int = Field(3, ge=1, le=10)
    max_candidates: int = Field(100_000_000, ge=1)
    """A length of rule that could have more candidates than this is not searched, and the rule set says so."""


class SupportConfidenceOptions(SearchOptions):
    min_support: float = Field(0.01, gt=0, le=1)
    min_confidence: float = Field(0.5, ge=0, le=1)


def search(training: TrainingSet, strategy: SearchStrategy, options: SearchOptions) -> SearchResult:
    baskets, length = training.data.baskets, options.max_antecedent_length
    return search_rules(
        baskets, training.allowed_items, strategy, length, training.budget, max_candidates=options.max_candidates
    )


def confident_rules(
    training: TrainingSet, options: SupportConfidenceOptions, drop_redundant: bool = True
) -> SearchResult:
    """A rule that is no more confident than a generalisation is ranked after it, so covering would never take it."""
    min_count = min_count_for(options.min_support, None, len(training.labels))
    thresholds = Thresholds(CONFIDENCE, min_count, drop_redundant=drop_redundant, floor=float(options.min_confidence))
    return search(
        training, SearchStrategy(lambda length: thresholds, lambda supports: np.full_like(supports, -1)), options
    )


def by_precedence(rules: Rules) -> Rules:
    """Confidence, then support, then the shorter."""
    counts = rules.columns["count"]
    return rules.without("value").take(rules.order_by(-counts / rules.columns["antecedent_count"], -counts))


def why_stopped(found: SearchResult) -> str | None:
    if found.stopped_at is None:
        return None
    return f"Rules of more than {found.stopped_at} conditions were not searched: they could pass max_candidates."
