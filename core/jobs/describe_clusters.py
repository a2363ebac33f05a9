"""The job kind `describe_clusters`: cluster a table, and say in rules what each cluster is."""

from dataclasses import replace
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from core.budget import Budget
from core.classifiers.assembly import assemble
from core.classifiers.training import TrainingSet
from core.clusters.algorithms import MAX_CLUSTERS, Algorithm, Comparison, check_size, cluster, compare
from core.clusters.describe import Describer, as_model
from core.clusters.points import Points
from core.clusters.sentences import Cluster, in_words
from core.data.bins import Discretize
from core.data.dataset import Dataset
from core.data.itemise import binned, cut_columns
from core.data.table import Column, Table, name_key, recode
from core.errors import InvalidInput, quote
from core.jobs.checks import check_is_table, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, DerivedResult, Kind, Outcome, RulesResult, Seed
from core.jobs.leakage import warn_of_ids
from core.jobs.params import ItemParams
from core.jobs.selection import select_records
from core.jobs.target import MAX_CLASSES, check_expandable
from core.model import Notices

COLUMN = "cluster"


class DescribeClustersParams(ItemParams):
    algorithm: Algorithm | None = None
    """By default `kmeans`."""
    k: int | None = Field(None, ge=1, le=MAX_CLUSTERS)
    """The number of clusters. Without it, one is chosen, and the result says how."""
    seed: Seed = 10
    """Weka's seed gives Weka's clusters. For `em` the default is 100, as there."""
    cluster_column: str | None = None
    """Describe your own labels, in place of clustering."""
    compare_with: str | None = None
    """A class column to hold out, and to compare the clusters with."""

    @model_validator(mode="after")
    def _clusters_one_way(self) -> Self:
        if self.cluster_column is not None and (self.algorithm or self.k):
            raise ValueError("cluster_column gives the clusters; leave algorithm and k out")
        if self.algorithm == "hdbscan" and self.k:
            raise ValueError("hdbscan finds the number of clusters itself; leave k out")
        return self

    @property
    def held_out(self) -> list[str]:
        return [*self.ignore_columns, *filter(None, [self.cluster_column, self.compare_with])]


class DescribeClustersResult(RulesResult, DerivedResult):
    k: int
    k_choice: str
    clusters: list[Cluster]
    n_unclustered: int
    """Rows that HDBSCAN calls noise, or that have no label in cluster_column."""
    comparison: Comparison | None = None
    misassigned: int | None = None


def check(params: DescribeClustersParams, metadata: DatasetMetadata) -> DescribeClustersParams:
    profile = metadata.profile
    check_is_table(profile, "describe_clusters")
    check_expandable(profile)
    params = (
        with_default_bins(check_item_params(params, metadata), metadata)
        if params.discretize
        else check_item_params(params, metadata)
    )
    for option, most in (("cluster_column", MAX_CLUSTERS), ("compare_with", MAX_CLASSES)):
        name = getattr(params, option)
        if name is not None and not 0 < (n_values := profile.column(name, option).n_distinct) <= most:
            raise InvalidInput(
                "invalid_parameter",
                f"{option}: column {quote(name)} has {n_values:,} values. Choose one of 1 to {most}.",
            )
    held_out = profile.names.find_all(params.held_out, "ignore_columns")
    columns = [column for position, column in enumerate(profile.columns) if position not in held_out]
    if not any(column.n_distinct for column in columns):
        raise InvalidInput("invalid_parameter", "No column with values is left to describe by. Ignore fewer.")
    if profile.names.get(COLUMN) not in (None, *held_out):
        raise InvalidInput(
            "invalid_parameter",
            f"The table has a column {COLUMN!r} already. Name it in cluster_column, compare_with or ignore_columns.",
        )
    if params.cluster_column is not None:
        return params
    if params.k and params.k > profile.n_rows:
        raise InvalidInput("invalid_parameter", f"k is {params.k}, but there are {profile.n_rows} rows. Lower it.")
    algorithm = params.algorithm or "kmeans"
    n_axes = sum(column.n_distinct if column.type == "nominal" else 1 for column in columns)
    if not params.where:  # which would leave a part of unknown size
        check_size(algorithm, params.k, profile.n_rows, n_axes)
    return params.with_values(algorithm=algorithm).with_defaults(seed=100 if algorithm == "em" else 10)


def _find(
    params: DescribeClustersParams, dataset: Dataset, columns: list[tuple[Column, list[float] | None]]
) -> tuple[Column, str]:
    """Each row's cluster, and how their number was chosen."""
    if params.cluster_column is not None:
        own = dataset.table.column(params.cluster_column, "cluster_column")
        used = own.counts() > 0
        return Column(
            COLUMN, "nominal", recode(own.codes, used.cumsum() - 1), own.values.filter(used)
        ), "The labels were given."
    numeric = [column for column, cuts in columns if cuts is not None and not params.discretize]
    nominal = [binned(c, cuts) if cuts else c for c, cuts in columns if cuts is None or (cuts and params.discretize)]
    if params.missing_as_value:
        nominal = [column.filled("") for column in nominal]
    points, algorithm = Points.of(numeric, nominal, dataset.n_records), params.algorithm or "kmeans"
    check_size(algorithm, params.k, points.size, len(numeric) + sum(int((c.counts() > 0).sum()) for c in nominal))
    labels, how = cluster(points, algorithm, params.k, params.seed)
    names = pl.Series([f"cluster{number + 1}" for number in range(labels.max() + 1)], dtype=pl.String)
    return Column(COLUMN, "nominal", labels, names), how


def _with_clusters(dataset: Dataset, clusters: Column, params: DescribeClustersParams, bins: list[Column]) -> Dataset:
    """The table with its clusters last, and with `bins` in place of the columns of those names."""
    replaced, own = {column.name: column for column in bins}, dataset.table.names.get(params.cluster_column or "")
    columns = [replaced.get(c.name, c) for position, c in enumerate(dataset.table.columns) if position != own]
    spare = COLUMN + "_before"
    while dataset.table.names.get(spare) is not None:
        spare += "_"
    columns = [replace(column, name=spare) if name_key(column.name) == COLUMN else column for column in columns]
    return replace(dataset, table=Table([*columns, clusters], dataset.n_records), origins=None)


def run(params: DescribeClustersParams, context: Context) -> Outcome:
    notices, budget = Notices(), context.budget
    dataset = select_records(context.dataset, params, notices).expanded()
    columns = [
        pair
        for pair in cut_columns(dataset, params.discretize or Discretize(), params.held_out)
        if pair[0].counts().any()
    ]
    if not columns:
        raise InvalidInput("no_rows", "No value is left to cluster. Check `where`.")
    warn_of_ids([column for column, _ in columns], notices)
    budget.report("clustering", 0.0)
    clusters, how = _find(params, dataset, columns)
    if not len(clusters.values):
        raise InvalidInput("no_clusters", f"No row is in a cluster. {how} Try kmeans, or check `where`.")
    if params.k and len(clusters.values) < params.k:
        notices.add("fewer_clusters", f"The rows gave {len(clusters.values)} clusters, not {params.k}.")

    # Rows in no cluster still count against a rule's precision, so they are a class of their own, with no rule.
    n_clusters, n_unclustered = len(clusters.values), int((clusters.codes < 0).sum())
    classes = clusters.filled("(none)") if n_unclustered else clusters
    quiet = replace(budget, report=Budget().report)
    training = TrainingSet(_with_clusters(dataset, classes, params, []), COLUMN, quiet)
    describer = Describer(dataset, columns, refine=not params.discretize, with_missing=params.missing_as_value)
    antecedents = []
    for number in range(n_clusters):
        budget.report("describing", number / n_clusters)
        antecedents.append(describer.rules_for(clusters.codes == number, quiet))
    model = as_model(training, describer, antecedents + [[]] * (n_unclustered > 0))
    described = in_words(training, model)[:n_clusters]
    details = {"clusters": [entry.model_dump() for entry in described]}
    origin = {"kind": "describe_clusters", "params": params.model_dump(mode="json")}
    ruleset = assemble(training, replace(model, details=details), "clusters", None, **origin)
    result = DescribeClustersResult(
        n_rows=dataset.n_rows,
        n_rules=len(model.rules),
        n_candidates=model.n_candidates,
        k=n_clusters,
        k_choice=how,
        clusters=described,
        n_unclustered=n_unclustered,
        warnings=notices,
        empty_reason=None if len(model.rules) else "No short rule sets any cluster apart.",
    )
    if params.compare_with is not None:
        result.comparison, result.misassigned = compare(
            clusters, dataset.table.column(params.compare_with, "compare_with")
        )
    bins = [binned(column, cuts) for column, cuts in columns if cuts and params.discretize]
    return Outcome(result, ruleset, dataset=_with_clusters(dataset, clusters, params, bins))


KIND = Kind(
    "describe_clusters",
    DescribeClustersParams,
    DescribeClustersResult,
    check,
    run,
    examples=[("customers", {"k": 3, "compare_with": "churned"})],
)
