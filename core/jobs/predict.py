"""The job kind `predict`: a prediction, or recommendations, for every record of a data set."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from core.budget import Budget
from core.data.dataset import Dataset, varies_within_baskets
from core.data.profile import Profile
from core.data.ragged import Ragged
from core.data.table import NameIndex
from core.data.totals import Same
from core.data.unknown_values import warn_of_unknown
from core.errors import InvalidInput
from core.jobs.applying import ApplyParams, check_applies, columns_to_apply
from core.jobs.checks import check_selection
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.selection import select_partitions
from core.kernels import Array
from core.model import Notices
from core.rules.gaps import gap_finder
from core.rules.measures import MEASURES
from core.rules.picking import Picks, pick
from core.rules.predict import Predictor
from core.rules.recommend import DEFAULT_MEASURE, check_measure
from core.rules.ruleset import RECOMMENDER, RuleSet, RuleSetInfo
from core.rules.summing import WeightIndex

CHUNK_RECORDS = 1 << 16

# From some records' positions and their items to the output's columns for them.
Answer = Callable[[Array, Ragged], dict[str, Any]]


class PredictParams(ApplyParams):
    id_column: str | None = None
    """A column to copy into the output as `id`. For order lines the default is the basket's."""
    id_columns: list[str] = []
    """Several columns to copy as the fields of `id`. The default is the basket's, if several name it."""
    threshold: float | None = Field(None, ge=0, le=1)
    """For a classifier of two classes: answer the positive class from this score on."""
    limit: int = Field(5, ge=1, le=100)
    """For other rule sets: the most items to recommend."""
    by: str = DEFAULT_MEASURE
    """For other rule sets: the measure that ranks their rules."""

    @property
    def id_names(self) -> list[str]:
        return self.id_columns if self.id_column is None else [self.id_column]


def check(params: PredictParams, metadata: DatasetMetadata) -> PredictParams:
    params = _with_default_ids(params, metadata)
    ruleset_id, info = metadata.ruleset(params.ruleset_id)
    if _can_do_without_absent_columns(params, info, metadata.profile):
        check_selection(params, metadata)
        params = params.with_values(ruleset_id=ruleset_id)
    else:
        params, info = check_applies(params, metadata, needs_target=False)
    for name in params.id_names:
        if not metadata.profile.column(name, "id_column").per_record:
            raise varies_within_baskets(name, "id_column")
    if params.threshold is not None and not (info.classifier and info.classifier.positive_class):
        raise InvalidInput("invalid_parameter", "threshold needs a classifier of two classes. Leave it out.")
    check_measure(info, params.by)
    if params.by not in MEASURES and info.kind != RECOMMENDER:
        raise InvalidInput("unknown_measure", "by must be a measure, such as confidence or lift.")
    return params


def _can_do_without_absent_columns(params: PredictParams, info: RuleSetInfo, profile: Profile) -> bool:
    """Return whether the data set lacks some needed columns, and it is safe to take those as unknown.

    It must have most of them, or it may be the wrong file. Each of its own columns must be one that the training or
    the user has named, since any other may be a needed one under another name.
    """
    if info.classifier is None or info.classifier.if_unknown is None or not profile.is_table:
        return False
    n_absent = len(_absent_columns(info, profile.names))
    n_present = len(info.columns) - n_absent
    if not 0 < n_absent < n_present:
        return False
    trained_on = [distribution.column for distribution in info.distributions]
    expected = NameIndex([*info.columns, *trained_on, info.target or "", *params.id_names])
    return all(expected.get(column.name) is not None for column in profile.columns)


def _absent_columns(info: RuleSetInfo, names: NameIndex) -> list[str]:
    return [name for name in info.columns if names.get(name) is None]


def _with_default_ids(params: PredictParams, metadata: DatasetMetadata) -> PredictParams:
    """Unless the user has chosen, the output is identified by the columns that name the baskets."""
    if params.id_column is not None and params.id_columns:
        raise InvalidInput("invalid_parameter", "Give either id_column or id_columns.")
    if params.id_columns or "id_column" in params.model_fields_set:
        return params
    names = metadata.options.basket_columns
    if metadata.options.item_column and not names:
        names = [metadata.profile.columns[0].name]  # each row listed a basket, and the reader has numbered them
    if len(names) > 1:
        return params.with_defaults(id_columns=names)
    return params.with_defaults(id_column=names[0] if names else None)


def columns_to_read(params: PredictParams, metadata: DatasetMetadata) -> list[str] | None:
    names = columns_to_apply(params, metadata)
    return None if names is None else names + params.id_names


def run(params: PredictParams, context: Context) -> Outcome:
    notices = Notices()
    ruleset = context.ruleset(params.ruleset_id)
    records = select_partitions(context.data.partitions(), params, notices)
    records = records.map(lambda dataset: dataset.at_levels(ruleset.info.levels))
    warn_of_unknown(ruleset.vocabulary, records, notices)
    n_records, names = records.total("counting rows", lambda part: (part.n_records, Same(part.table.names.names)))
    predictor = None
    if ruleset.info.classifier:
        absent = _absent_columns(ruleset.info, NameIndex(names.value))
        detail = "The data set lacks these columns, which the rules read. They were taken as unknown in every row."
        notices.add("missing_columns", detail, len(absent), absent)
        predictor = Predictor(ruleset)

    def predict(dataset: Dataset) -> Iterator[pl.DataFrame]:
        answer = partial(_recommend, ruleset, params)
        if predictor:
            answer = partial(_classify, predictor, params, gap_finder(ruleset.vocabulary, predictor.columns, dataset))
        return _frames(dataset, ruleset, params.id_names, answer, context.budget)

    return Outcome(Result(n_rows=n_records, warnings=notices), output=records.frames("predicting", predict))


def _frames(
    dataset: Dataset, ruleset: RuleSet, id_names: list[str], answer: Answer, budget: Budget
) -> Iterator[pl.DataFrame]:
    """Makes only as many chunks at a time as there are threads, so that the whole output is never in memory."""
    named_columns = [dataset.record_column(name, "id_column") for name in id_names]
    id_columns = {column.name: column for column in named_columns}.values()  # a column that is named twice counts once
    encode = ruleset.vocabulary.encoder(dataset)

    def make_chunk(start: int) -> pl.DataFrame:
        records = np.arange(start, min(start + CHUNK_RECORDS, dataset.n_records))
        columns: dict[str, Any] = {"row": dataset.positions(records) + 1}
        ids = [column.take(records).texts() for column in id_columns]
        if ids:
            columns["id"] = ids[0] if len(ids) == 1 else pl.DataFrame(ids).to_struct()
        return pl.DataFrame(columns | answer(records, encode(records)))

    starts = range(0, max(1, dataset.n_records), CHUNK_RECORDS)
    for first in range(0, len(starts), budget.threads):
        budget.report("predicting", first / len(starts))
        yield from budget.without_progress().map(make_chunk, starts[first : first + budget.threads], "predicting")


def _classify(
    predictor: Predictor, params: PredictParams, find_gaps: Callable[[Array], Array], records: Array, baskets: Ragged
) -> dict[str, Any]:
    gaps = find_gaps(records)
    decisions = predictor.decide(baskets, params.threshold, gaps)
    scores_by_class = dict(zip(predictor.classes, decisions.scores.T, strict=True))
    ranks = Ragged(decisions.rules.offsets, decisions.rules.values + 1)
    gap_columns = Ragged.from_lengths(np.count_nonzero(gaps, axis=1), gaps.nonzero()[1])
    return {
        "label": pl.Series(predictor.classes).gather(decisions.labels),
        "scores": pl.DataFrame(scores_by_class).to_struct(),
        "default": decisions.rules.lengths == 0,
        "rules": ranks.to_series(),
        "gaps": gap_columns.to_series(pl.Series(predictor.columns, dtype=pl.String)),
        "reasons": predictor.explainer.as_series(decisions, gaps),
    }


def _recommend(ruleset: RuleSet, params: PredictParams, _records: Array, baskets: Ragged) -> dict[str, Any]:
    vocabulary = ruleset.vocabulary
    if ruleset.info.kind == RECOMMENDER:
        picks = _with_heaviest_rules(WeightIndex.of(ruleset), baskets, params.limit)
    else:
        picks = pick(ruleset, baskets, params.limit, params.by)
    items = Ragged(picks.offsets, picks.items)
    positions = Ragged.from_lengths(items.lengths, np.arange(len(picks.items)))  # in the flat arrays of `picks`
    columns = {"items": items.to_series(vocabulary.name_series)}
    if vocabulary.has_labels:
        columns["labels"] = items.to_series(vocabulary.label_series)
    columns["scores"] = positions.to_series(pl.Series(picks.scores))
    columns["rules"] = positions.to_series(pl.Series(picks.rules + 1).replace(0, None))  # A best seller has none.
    return columns


def _with_heaviest_rules(index: WeightIndex, baskets: Ragged, limit: int) -> Picks:
    sums = index.top(baskets, limit, is_excluded=np.zeros(len(index.popularity), np.bool_))
    is_listed = sums.items >= 0
    items = Ragged.from_matrix(sums.items)
    heaviest_rules = sums.reasons[is_listed, 0].astype(np.int64)
    return Picks(items.offsets, items.values, heaviest_rules, sums.scores[is_listed])


KIND = Kind(
    "predict",
    PredictParams,
    Result,
    check,
    run,
    examples=[("customers", {"ruleset_id": "churn"})],
    by_segment=BySegment(columns_to_read),
)
