"""The job kind `predict`: a prediction, or recommendations, for every record of a data set."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from core.budget import Budget, split_range
from core.data.dataset import Dataset, varies_within_baskets
from core.data.ragged import Ragged
from core.errors import InvalidInput
from core.jobs.applying import Applying, check_applies
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.scope import selected, with_defaults
from core.model import Notices
from core.rules.measures import MEASURES
from core.rules.picking import pick
from core.rules.predict import Predictor
from core.rules.ruleset import CHUNK_RULES, RuleSet


class PredictParams(Applying):
    id_column: str | None = None
    """A column to copy into the output as `id`. For order lines the default is the basket's."""
    threshold: float | None = Field(None, ge=0, le=1)
    """For a classifier of two classes: answer the positive class from this score on."""
    limit: int = Field(5, ge=1, le=100)
    """For other rule sets: most items to recommend,"""
    by: str = "confidence"
    """and the measure that ranks their rules."""


def check(params: PredictParams, metadata: DatasetMetadata) -> PredictParams:
    params, info = check_applies(
        with_defaults(params, id_column=metadata.options.basket_column), metadata, with_target=False
    )
    if params.id_column is not None and not metadata.profile.column(params.id_column, "id_column").per_record:
        raise varies_within_baskets(params.id_column, "id_column")
    if params.threshold is not None and not (info.classifier and info.classifier.positive_class):
        raise InvalidInput("invalid_parameter", "threshold needs a classifier of two classes. Leave it out.")
    if params.by not in MEASURES:
        raise InvalidInput("unknown_measure", "by must be a measure, such as confidence or lift.")
    return params


def run(params: PredictParams, context: Context) -> Outcome:
    notices, ruleset = Notices(), context.ruleset(params.ruleset_id)
    dataset = selected(context.dataset, params, notices)
    ruleset.vocabulary.warn_of_unknown(dataset, notices)
    answer = partial(_labels, Predictor(ruleset)) if ruleset.info.classifier else partial(_recommendations, ruleset)
    frames = _frames(dataset, ruleset, params, partial(answer, params), context.budget)
    return Outcome(Result(n_rows=dataset.n_records, warnings=notices), output=frames)


def _frames(
    dataset: Dataset,
    ruleset: RuleSet,
    params: PredictParams,
    answer: Callable[[Ragged], dict[str, Any]],
    budget: Budget,
) -> Iterator[pl.DataFrame]:
    ids = None if params.id_column is None else dataset.record_column(params.id_column, "id_column")
    encode = ruleset.vocabulary.encoder(dataset)

    def frame(span: tuple[int, int]) -> pl.DataFrame:
        rows = np.arange(*span)
        named = {"row": dataset.positions(rows) + 1} | ({} if ids is None else {"id": ids.take(rows).texts()})
        return pl.DataFrame(named | answer(encode(rows)))

    chunks = split_range(0, dataset.n_records, max_ranges=dataset.n_records + 1, min_size=CHUNK_RULES // 2) or [(0, 0)]
    for start in range(0, len(chunks), budget.threads):
        budget.report("predicting", start / len(chunks))
        yield from Budget(budget.threads).map(frame, chunks[start : start + budget.threads], "")


def _labels(predictor: Predictor, params: PredictParams, baskets: Ragged) -> dict[str, Any]:
    decided = predictor.decide(baskets, params.threshold)
    return {
        "label": pl.Series(predictor.classes).gather(decided.labels),
        "scores": pl.DataFrame(dict(zip(predictor.classes, decided.scores.T, strict=True))).to_struct(),
        "default": decided.rules.lengths == 0,
        "rules": Ragged(decided.rules.offsets, decided.rules.values + 1).to_series(),
    }


def _recommendations(ruleset: RuleSet, params: PredictParams, baskets: Ragged) -> dict[str, Any]:
    picks, vocabulary = pick(ruleset, baskets, params.limit, params.by), ruleset.vocabulary
    items, entries = Ragged(picks.offsets, picks.items), Ragged(picks.offsets, np.arange(len(picks.items)))
    return {
        "items": items.to_series(vocabulary.name_series),
        **({"labels": items.to_series(vocabulary.label_series)} if vocabulary.has_labels else {}),
        "scores": entries.to_series(pl.Series(picks.scores)),
        "rules": entries.to_series(pl.Series(picks.rules + 1)),
    }


KIND = Kind("predict", PredictParams, Result, check, run, examples=[("customers", {"ruleset_id": "churn"})])
