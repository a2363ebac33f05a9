"""The kinds of job. A new one is a module with a KIND, and an entry here; the API follows from its models."""

from typing import Any

from core.jobs import (
    append,
    apriori,
    compare,
    describe_clusters,
    evaluate,
    findings,
    itemsets,
    join,
    predict,
    recommender,
    refit,
    sequences,
    significant,
    top_rules,
    train,
    weka_apriori,
)
from core.jobs.kind import Kind

KINDS: dict[str, Kind[Any]] = {
    module.KIND.name: module.KIND
    for module in (
        apriori,
        itemsets,
        significant,
        top_rules,
        train,
        evaluate,
        predict,
        weka_apriori,
        describe_clusters,
        refit,
        findings,
        join,
        compare,
        sequences,
        recommender,
        append,
    )
}
