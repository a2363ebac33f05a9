"""Mining and ranking class association rules, whose consequent is a class, as CBA and its successors do."""

import numpy as np
from pydantic import Field

from core.classifiers.training import TrainingSet
from core.kernels import Array
from core.kernels.rule_scores import CONFIDENCE, Thresholds
from core.mining.itemsets import min_count_for
from core.mining.rule_search import SearchResult, search_rules
from core.mining.search_strategy import SearchStrategy
from core.model import InputModel
from core.rules.ruleset import Rules


class SearchOptions(InputModel):
    max_antecedent_length: int = Field(3, ge=1, le=10)
    """The most conditions in a rule."""
    max_candidates: int = Field(100_000_000, ge=1)
    """A length of rule that could have more candidates than this is not searched, and the rule set says so."""


class SupportConfidenceOptions(SearchOptions):
    min_support: float = Field(0.01, gt=0, le=1)
    """The least share of all rows that must have both a rule's conditions and its class."""
    min_confidence: float = Field(0.5, ge=0, le=1)
    """The least share of the rows that meet a rule's conditions which must have its class."""


def search_class_rules(training: TrainingSet, strategy: SearchStrategy, options: SearchOptions) -> SearchResult:
    """Find the rules for a class that the strategy accepts."""
    return search_rules(
        training.encoded.baskets,
        training.allowed_items,
        strategy,
        options.max_antecedent_length,
        training.budget,
        max_candidates=options.max_candidates,
    )


def confident_rules(
    training: TrainingSet, options: SupportConfidenceOptions, *, drop_redundant: bool = True
) -> SearchResult:
    """Find the rules that reach the minimum support and confidence.

    A rule is redundant if it is no more confident than one of its generalisations, which have fewer conditions.
    """
    min_count = min_count_for(options.min_support, None, training.n_rows)
    thresholds = Thresholds(
        CONFIDENCE, min_count, drop_redundant=drop_redundant, min_score=float(options.min_confidence)
    )
    strategy = SearchStrategy(thresholds=lambda length: thresholds, baseline=_below_any_confidence)
    return search_class_rules(training, strategy, options)


def _below_any_confidence(class_supports: Array) -> Array:
    """Score the empty antecedent so that it makes no rule redundant."""
    return np.full_like(class_supports, -1)


def by_precedence(rules: Rules) -> Rules:
    """Sort the rules as CBA does: the more confident first, then the more frequent, then the shorter.

    The search's own column `value` is dropped.
    """
    counts = rules.columns["count"]
    confidence = counts / rules.columns["antecedent_count"]
    return rules.without("value").take(rules.order_by(-confidence, -counts))


def why_stopped(result: SearchResult) -> str | None:
    """Return the warning for a search that stopped at its budget, or None if it was complete."""
    if result.stopped_at is None:
        return None
    return length_limit_message(result.stopped_at)


def length_limit_message(searched_length: int) -> str:
    return f"Rules of more than {searched_length} conditions were not searched: they could pass max_candidates."
