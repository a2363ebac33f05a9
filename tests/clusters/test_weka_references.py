"""Every recorded run of Weka, repeated with no server."""

import json
import re

from core.weka import report
from tests.support import read, run

ALGORITHMS = {"SimpleKMeans": "kmeans", "EM": "em"}


def report_of(dataset, options):
    return b"".join(report.write(run("weka_apriori", dataset, options=options).ruleset)).decode()


def differing_reports(paths, data_folder):
    """The names of the files whose report is not reproduced. A file's first line is the command that made it."""
    differing = []
    for path in paths:
        text = path.read_text()
        name, options = re.match(r".* -t (\S+)(.*)", text).groups()
        recorded = re.search(r"\nApriori\n.*==>[^\n]*\n", text, re.S)[0]
        if report_of(read(data_folder / name)[0], options) != recorded:
            differing.append(path.name)
    return differing


def test_the_reports_of_the_labs_are_reproduced(shared):
    folder = shared / "reference/weka"
    paths = sorted(folder.glob("*apriori*.txt"))
    assert len(paths) >= 10
    assert differing_reports(paths, data_folder=folder) == []


def test_the_reports_of_further_flags_are_reproduced(shared):
    paths = sorted((shared / "reference/weka/flags").glob("*-*.txt"))
    assert len(paths) >= 38
    assert differing_reports(paths, data_folder=shared) == []


def test_the_classes_to_clusters_counts_are_reproduced(shared):
    text = (shared / "reference/weka/flags/clusters.txt").read_text()
    runs = re.findall(r"^\$ java weka.clusterers.(\w+) -t (\S+) -N (\d+)(?: -S (\d+))?\n(.*)", text, re.M)
    assert len(runs) == text.count("$ java") > 0

    differing = []
    for clusterer, name, k, seed, counts in runs:
        dataset, _ = read(shared / name)
        params = {"algorithm": ALGORITHMS[clusterer], "k": int(k), "compare_with": dataset.table.columns[-1].name}
        if seed:
            params["seed"] = int(seed)
        found = run("describe_clusters", dataset, **params).result.comparison.counts
        # Weka's table has a column for a cluster with no rows, and ours has none.
        recorded_clusters = [cluster for cluster in zip(*json.loads(counts), strict=True) if any(cluster)]
        if list(zip(*found, strict=True)) != recorded_clusters:
            differing.append((clusterer, name, k, seed))
    assert differing == []
