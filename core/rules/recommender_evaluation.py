"""What is known of how well a rule set recommends. `core.recommender.evaluation` computes it."""

from typing import Literal, Self

from core.model import OutputModel
from core.rules.evaluation import ConfidenceInterval

RecommenderBasis = Literal["later_baskets", "training_rows", "other_data"]


class RecommendationQuality(OutputModel):
    """An item of a basket is hidden, and the rest of the basket gets ten recommendations."""

    hit_rate_at_5: float
    """How often the hidden item is among the first five."""
    hit_rate_at_10: float
    """How often it is among the ten."""
    mean_reciprocal_rank: float
    """The mean of 1 / its place in the list, or of 0 where it is not among the ten."""
    coverage: float
    """The share of the rule set's items that were recommended at least once."""


class RecommenderEvaluation(RecommendationQuality):
    basis: RecommenderBasis
    """Which baskets were tested. Figures from `training_rows` are better than new baskets will give."""
    basis_detail: str
    """The same, as a sentence."""
    n_rows: int
    """The baskets that were tested."""
    best_sellers: RecommendationQuality
    """The same figures for recommending the best sellers of the rule set's own baskets: for a recommender, the recent
    ones."""
    beats_best_sellers: bool | None
    """Whether the hidden items rank higher than best sellers put them, by more than luck explains. It is null if the
    baskets are too few to tell."""
    intervals: dict[str, ConfidenceInterval]
    """Of hit_rate_at_10."""

    def without_tables(self) -> Self:
        """It has no tables, unlike a classifier's evaluation."""
        return self
