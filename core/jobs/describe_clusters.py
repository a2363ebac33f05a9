"""The job kind `describe_clusters`: cluster a table, and say in rules what each cluster is."""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from core.budget import Budget
from core.classifiers.assembly import assemble
from core.classifiers.training import FittedModel, TrainingSet
from core.clusters.algorithms import MAX_CLUSTERS, Algorithm, check_size, cluster
from core.clusters.comparison import Comparison, compare
from core.clusters.describe import ColumnWithCuts, Describer, as_classifier
from core.clusters.points import Points
from core.clusters.sentences import Cluster, clusters_in_words
from core.data.bins import Discretize
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.itemise import binned, cut_columns
from core.data.profile import Profile
from core.data.table import Column, Table, name_key
from core.errors import InvalidInput, quote
from core.jobs.checks import check_expandable, check_is_table, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, DerivedResult, Kind, Outcome, RulesResult, Seed
from core.jobs.leakage import warn_of_ids
from core.jobs.params import ItemParams
from core.jobs.selection import select_records
from core.jobs.target import MAX_CLASSES
from core.model import Notices

CLUSTER_COLUMN = "cluster"  # the column that the job adds to the table
DEFAULT_SEED = 10  # both are Weka's defaults
DEFAULT_EM_SEED = 100


class DescribeClustersParams(ItemParams):
    algorithm: Algorithm | None = None
    """How the rows are grouped. By default it is `kmeans`."""
    k: int | None = Field(None, ge=1, le=MAX_CLUSTERS)
    """The number of clusters. Without it, one is chosen, and the result says how."""
    seed: Seed = DEFAULT_SEED
    """Weka's seed gives Weka's clusters. For `em` the default is 100, as there."""
    cluster_column: str | None = None
    """Describe your own labels, in place of clustering."""
    compare_with: str | None = None
    """A class column to hold out, and to compare the clusters with."""

    @model_validator(mode="after")
    def _check_source_of_clusters(self) -> Self:
        if self.cluster_column is not None and (self.algorithm or self.k):
            raise ValueError("cluster_column gives the clusters; leave algorithm and k out")
        if self.algorithm == "hdbscan" and self.k:
            raise ValueError("hdbscan finds the number of clusters itself; leave k out")
        return self

    @property
    def held_out(self) -> list[str]:
        """The columns that neither the clustering nor the rules may use."""
        label_columns = [name for name in (self.cluster_column, self.compare_with) if name]
        return [*self.ignore_columns, *label_columns]

    @property
    def clusters_raw_values(self) -> bool:
        """Whether numbers are clustered as numbers, however few distinct ones a column has."""
        return self.discretize is None and self.cluster_column is None


class DescribeClustersResult(RulesResult, DerivedResult):
    k: int
    """The number of clusters."""
    k_choice: str
    """How that number came about, as a sentence."""
    clusters: list[Cluster]
    """Each cluster, with its description and its rules."""
    n_unclustered: int
    """Rows that HDBSCAN calls noise, or that have no label in cluster_column."""
    comparison: Comparison | None = None
    """The clusters against the known classes, if the job named a column of those."""
    misassigned: int | None = None
    """The rows whose class is not that of their cluster in the comparison."""


def check(params: DescribeClustersParams, metadata: DatasetMetadata) -> DescribeClustersParams:
    profile = metadata.profile
    check_is_table(profile, "describe_clusters")
    check_expandable(profile)
    params = check_item_params(params, metadata)
    if params.discretize:
        params = with_default_bins(params, metadata)
    _check_label_column(profile, params.cluster_column, option="cluster_column", max_values=MAX_CLUSTERS)
    _check_label_column(profile, params.compare_with, option="compare_with", max_values=MAX_CLASSES)

    held_out = profile.names.find_all(params.held_out, "ignore_columns")
    columns = [column for position, column in enumerate(profile.columns) if position not in held_out]
    if not any(column.n_distinct for column in columns):
        raise InvalidInput("invalid_parameter", "No column with values is left to describe by. Ignore fewer.")
    namesake = profile.names.get(CLUSTER_COLUMN)
    if namesake is not None and namesake not in held_out:
        raise InvalidInput(
            "invalid_parameter",
            f"The table has a column {CLUSTER_COLUMN!r} already. "
            "Name it in cluster_column, compare_with or ignore_columns.",
        )
    if params.cluster_column is not None:
        return params

    if params.k and params.k > profile.n_rows:
        raise InvalidInput("invalid_parameter", f"k is {params.k}, but there are {profile.n_rows} rows. Lower it.")
    algorithm = params.algorithm or "kmeans"
    if not params.where:  # otherwise the size is not known until the job runs
        n_dimensions = sum(column.n_distinct if column.type == "nominal" else 1 for column in columns)
        check_size(algorithm, params.k, profile.n_rows, n_dimensions)
    default_seed = DEFAULT_EM_SEED if algorithm == "em" else DEFAULT_SEED
    return params.with_values(algorithm=algorithm).with_defaults(seed=default_seed)


def _check_label_column(profile: Profile, name: str | None, option: str, max_values: int) -> None:
    """Refuse a column of labels that has no values, or too many."""
    if name is None:
        return
    n_values = profile.column(name, option).n_distinct
    if not 0 < n_values <= max_values:
        raise InvalidInput(
            "invalid_parameter",
            f"{option}: column {quote(name)} has {n_values:,} values. Choose one of 1 to {max_values}.",
        )


def run(params: DescribeClustersParams, context: Context) -> Outcome:
    notices = Notices()
    dataset = select_records(context.dataset, params, notices).expanded()
    columns = _feature_columns(dataset, params)
    warn_of_ids([column for column, _ in columns], notices)

    context.budget.report("clustering", 0.0)
    clusters, k_choice = _assign_clusters(dataset, columns, params)
    n_clusters = len(clusters.values)
    if n_clusters == 0:
        raise InvalidInput("no_clusters", f"No row is in a cluster. {k_choice} Try kmeans, or check `where`.")
    if params.k and n_clusters < params.k:
        notices.add("fewer_clusters", f"The rows gave {n_clusters} clusters, not {params.k}.")

    training, model = _fit_rules(dataset, columns, clusters, params, context.budget)
    descriptions = clusters_in_words(training, model, name_few_values=params.clusters_raw_values)
    descriptions = descriptions[:n_clusters]  # without the class of the rows in no cluster
    model = replace(model, details={"clusters": [description.model_dump() for description in descriptions]})
    ruleset = assemble(training, model, "clusters", kind="describe_clusters", params=params.model_dump(mode="json"))

    result = DescribeClustersResult(
        n_rows=dataset.n_rows,
        n_rules=len(model.rules),
        n_candidates=model.n_candidates,
        k=n_clusters,
        k_choice=k_choice,
        clusters=descriptions,
        n_unclustered=int((clusters.codes < 0).sum()),
        warnings=notices,
        empty_reason=None if len(model.rules) else "No short rule sets any cluster apart.",
    )
    if params.compare_with is not None:
        classes = dataset.table.column(params.compare_with, "compare_with")
        result.comparison, result.misassigned = compare(clusters, classes)

    if params.discretize:
        dataset = _with_bins(dataset, columns)
    return Outcome(result, ruleset, dataset=_with_clusters(dataset, clusters, params))


def _feature_columns(dataset: Dataset, params: DescribeClustersParams) -> list[ColumnWithCuts]:
    """The columns to cluster and describe by: those that have values and are not held out.

    A numeric column that is clustered as it is gets an empty list of cuts, since each cluster has cuts of its own.
    """
    candidates = cut_columns(dataset, params.discretize or Discretize(), params.held_out)
    columns = [(column, cuts) for column, cuts in candidates if column.counts().any()]
    if not columns:
        raise InvalidInput("no_rows", "No value is left to cluster. Check `where`.")
    if params.clusters_raw_values:
        return [(column, None if column.type == "nominal" else []) for column, _ in columns]
    return columns


def _assign_clusters(
    dataset: Dataset, columns: list[ColumnWithCuts], params: DescribeClustersParams
) -> tuple[Column, str]:
    """Return a column with each row's cluster, and a sentence on how the number of clusters was chosen."""
    if params.cluster_column is not None:
        given = dataset.table.column(params.cluster_column, "cluster_column")
        occurs = given.counts() > 0
        labels = recode(given.codes, new_codes=occurs.cumsum() - 1)
        return Column(CLUSTER_COLUMN, "nominal", labels, given.values.filter(occurs)), "The labels were given."

    numeric, nominal = _numeric_and_nominal(columns, params)
    points = Points.from_columns(numeric, nominal, dataset.n_records)
    algorithm = params.algorithm or "kmeans"
    n_categories = sum(int(np.count_nonzero(column.counts())) for column in nominal)
    check_size(algorithm, params.k, points.size, n_dimensions=len(numeric) + n_categories)
    labels, k_choice = cluster(points, algorithm, params.k, params.seed)
    names = pl.Series([f"cluster{number + 1}" for number in range(labels.max() + 1)], dtype=pl.String)
    return Column(CLUSTER_COLUMN, "nominal", labels, names), k_choice


def _numeric_and_nominal(
    columns: list[ColumnWithCuts], params: DescribeClustersParams
) -> tuple[list[Column], list[Column]]:
    """Sort the columns into those that are clustered as numbers, and those that are clustered as categories."""
    numeric = []
    nominal = []
    for column, cuts in columns:
        if cuts is None:
            nominal.append(column)
        elif not params.discretize:
            numeric.append(column)
        elif cuts:  # a column of one bin would tell nothing
            nominal.append(binned(column, cuts))
    if params.missing_as_value:
        nominal = [column.fill_missing("") for column in nominal]
    return numeric, nominal


def _fit_rules(
    dataset: Dataset, columns: list[ColumnWithCuts], clusters: Column, params: DescribeClustersParams, budget: Budget
) -> tuple[TrainingSet, FittedModel]:
    """Find each cluster's rules, and join them into a classifier whose classes are the clusters."""
    silent_budget = budget.without_progress()  # progress is reported by cluster, not by search
    describer = Describer(
        dataset, columns, cuts_per_cluster=not params.discretize, with_missing=params.missing_as_value
    )
    n_clusters = len(clusters.values)
    antecedents_by_cluster = []
    for number in range(n_clusters):
        budget.report("describing", number / n_clusters)
        antecedents_by_cluster.append(describer.describe(clusters.codes == number, silent_budget))

    classes = clusters
    if (clusters.codes < 0).any():
        # Rows in no cluster still count against a rule's precision, so they are a class of their own, with no rule.
        classes = clusters.fill_missing("(none)")
        antecedents_by_cluster.append([])
    training = TrainingSet(_with_clusters(dataset, classes, params), CLUSTER_COLUMN, silent_budget)
    return training, as_classifier(training, describer, antecedents_by_cluster)


def _with_bins(dataset: Dataset, columns: list[ColumnWithCuts]) -> Dataset:
    """The data set with each column that has cuts replaced by the labels of its bins."""
    binned_by_name = {column.name: binned(column, cuts) for column, cuts in columns if cuts}
    new_columns = [binned_by_name.get(column.name, column) for column in dataset.table.columns]
    return replace(dataset, table=Table(new_columns, dataset.n_records))


def _with_clusters(dataset: Dataset, clusters: Column, params: DescribeClustersParams) -> Dataset:
    """The data set with the clusters as its last column.

    The column that gave the clusters, if one did, is left out. Another column of the clusters' name is renamed.
    """
    names = dataset.table.names
    source_position = names.get(params.cluster_column or "")
    unused_name = names.unused(CLUSTER_COLUMN + "_before")

    columns = []
    for position, column in enumerate(dataset.table.columns):
        if position == source_position:
            continue
        is_namesake = name_key(column.name) == CLUSTER_COLUMN
        columns.append(replace(column, name=unused_name) if is_namesake else column)
    return replace(dataset, table=Table([*columns, clusters], dataset.n_records), origins=None)


KIND = Kind(
    "describe_clusters",
    DescribeClustersParams,
    DescribeClustersResult,
    check,
    run,
    examples=[("customers", {"k": 3, "compare_with": "churned"})],
)
