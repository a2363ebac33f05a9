"""The requests and answers of /predict and /recommend."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from core.data.values import Value
from core.errors import InvalidInput, TooLarge, quote_list
from core.model import InputModel, OutputModel
from core.rules.predict import Predictor
from core.rules.recommend import Json, Recommending, recommend_for_orjson
from core.rules.ruleset import RuleSet
from core.settings import Settings
from service.rule_models import Number, Rule

# An answer is made and written in slices, since no other thread runs while one is written.
ROWS_PER_SLICE = 500
RECOMMENDATIONS_PER_SLICE = 5000

# Other threads can run only when pydantic calls Python, so this makes it do so after each row.
_ALLOW_THREAD_SWITCH = AfterValidator(lambda row: row)
Basket = Annotated[list[Value], _ALLOW_THREAD_SWITCH]
Row = Annotated[dict[str, Value | None], _ALLOW_THREAD_SWITCH]


class RecommendRequest(Recommending):
    ANSWER_FIELD: ClassVar[str] = "results"

    baskets: list[Basket] = Field(examples=[[["pasta", "parmesan"]]])
    """The carts to recommend for, each a list of products by name or by label."""

    @property
    def n_rows(self) -> int:
        return len(self.baskets)

    def count_entries(self, ruleset: RuleSet) -> int:
        """Return the most items that the answer can have."""
        return self.n_rows * min(self.limit, len(ruleset.vocabulary.items))

    def answer(self, ruleset: RuleSet, settings: Settings) -> Iterator[list[Json]]:
        n_entries = self.count_entries(ruleset)
        if n_entries > settings.max_recommendations:
            raise TooLarge(
                "answer_too_large",
                f"A request may ask for {settings.max_recommendations:,} items (max_recommendations), not "
                f"{n_entries:,}. Lower `limit`, send fewer baskets, or upload them and run a job of the kind predict.",
            )
        results = recommend_for_orjson(ruleset, self.baskets, self)
        step = RECOMMENDATIONS_PER_SLICE // self.limit
        for start in range(0, len(results), step):
            yield results[start : start + step]


class Recommendation(OutputModel):
    item: str
    """The product to offer."""
    label: str | None = None
    """Its description, if it has one."""
    score: Number
    """From a recommender, the sum of its rules' weights. Otherwise the measure `by`, or a best seller's support."""
    source: Literal["rule", "popular"]
    """`popular` if nothing in the basket led to the item, and it is there as a best seller."""
    rule: Rule | None
    """The item's best rule."""
    rules: list[Rule] | None = None
    """Only from a recommender: up to three rules that the basket's items fired, the heaviest first."""


class BasketRecommendations(OutputModel):
    items: list[Recommendation]
    """The products to offer, the best first."""
    unknown: list[str]
    """Items of the basket that the mined data did not have."""


class Recommendations(OutputModel):
    ruleset_id: str
    """The rule set that answered, which an alias stood for."""
    results: list[BasketRecommendations]
    """An entry for each basket, in the order of the request."""


class PredictRequest(InputModel):
    ANSWER_FIELD: ClassVar[str] = "predictions"

    rows: list[Row] | None = Field(None, examples=[[{"plan": "monthly", "months": 3}]])
    """Raw values by column."""
    baskets: list[Basket] | None = None
    """Instead of rows, for a classifier that was trained on order lines."""
    threshold: float | None = Field(None, ge=0, le=1)
    """With two classes: answer the positive one from this score on."""
    strict: bool = False
    """Refuse the request if anything in it is unknown or missing."""

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.rows is None) == (self.baskets is None):
            raise ValueError("give either rows or baskets")
        return self

    @property
    def n_rows(self) -> int:
        return len(self.rows or self.baskets or ())

    def count_entries(self, ruleset: RuleSet) -> int:
        return self.n_rows

    def answer(self, ruleset: RuleSet, settings: Settings) -> Iterator[list[Json]]:
        predictor = Predictor.of(ruleset)
        # An empty list gets one slice too, so that rows are refused where baskets are needed, and the reverse.
        for start in range(0, max(self.n_rows, 1), ROWS_PER_SLICE):
            this_slice = slice(start, start + ROWS_PER_SLICE)
            if self.rows is not None:
                predictions = predictor.predict_rows(self.rows[this_slice], self.threshold)
            else:
                predictions = predictor.predict_baskets((self.baskets or [])[this_slice], self.threshold)
            if self.strict:
                _refuse_unknown_or_missing(predictions, first_number=start + 1)
            yield predictions


class Unknown(OutputModel):
    column: str | None
    """null for a basket's item."""
    value: str | None
    """The value or product that the rule set does not know."""


class Reason(OutputModel):
    rank: int
    """The rule's."""
    text: str
    """The rule in words."""
    points: float
    """How far the rule moved the prediction towards the positive class, or without one towards the predicted class.

    For a scorecard these are log-odds.
    """
    rate: float | None
    """Of the training rows that the rule holds for, the share with the class that `text` names. null if it has none."""
    share: float
    """How much of the rule counted. It is 1 unless the rule depends on one of the `gaps`."""


class Prediction(OutputModel):
    label: str
    """The predicted class."""
    scores: dict[str, float]
    """The score of each class. They are probabilities if the classifier's `probabilities` says so."""
    rules: list[Rule]
    """The rules that decided, including any that counted in part because of a gap."""
    default: bool
    """No rule counted, even in part."""
    default_basis: str | None
    """If no rule counted, this says what the scores are based on."""
    unknown: list[Unknown]
    """Columns and values that were never seen, or could not be read."""
    missing: list[str]
    """Needed columns that were absent. Send null for a value that is not known."""
    gaps: list[str]
    """The columns that some rule reads, and whose value is absent, null, unreadable or a category never seen."""
    reasons: list[Reason]
    """Up to three rules that moved the prediction most, the strongest first."""


class Predictions(OutputModel):
    ruleset_id: str
    """The rule set that answered, which an alias stood for."""
    predictions: list[Prediction]
    """An entry for each row or basket, in the order of the request."""


def _describe_unknown(entry: dict[str, str | None]) -> str:
    """Return "column=value", or just the one of the two that the entry has."""
    return "=".join(text for text in (entry["column"], entry["value"]) if text)


def _refuse_unknown_or_missing(predictions: list[dict[str, Any]], first_number: int) -> None:
    for number, prediction in enumerate(predictions, first_number):
        if prediction["missing"]:
            raise InvalidInput(
                "missing_columns", f"Row {number} lacks {quote_list(prediction['missing'])}, and strict is set."
            )
        if prediction["unknown"]:
            unknown = [_describe_unknown(entry) for entry in prediction["unknown"]]
            raise InvalidInput(
                "unknown_values", f"Row {number} has the unknown {quote_list(unknown)}, and strict is set."
            )
