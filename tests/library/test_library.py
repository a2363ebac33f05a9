"""The library as a notebook's user meets it."""

import datetime
import gzip
import os
import pickle
import re
import signal
import subprocess
import sys
import textwrap
import threading
import typing

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import rulemine
from core.jobs import KINDS
from core.jobs.kind import Kind, Outcome, Result, RulesResult
from core.jobs.params import SelectionParams
from tests.client import endless_baskets
from tests.servers import eventually

BASKETS = [["tea", "jam"], ["tea", "jam"], ["tea", "jam", "ham"], ["tea"], ["ham"]]


@pytest.fixture
def rules():
    return rulemine.mine(BASKETS, "apriori", min_count=3, min_confidence=0.9)


def run_python(code, folder):
    return subprocess.run([sys.executable, "-c", textwrap.dedent(code)], cwd=folder, capture_output=True, text=True)


def test_rules_come_as_a_frame_with_lists_for_sides(rules):
    expected = {"antecedent": ["jam"], "consequent": ["tea"], "count": 3, "confidence": 1.0, "lift": 1.25}
    assert rules.to_polars().select(*expected).to_dicts() == [expected]
    assert rules.to_pandas()[list(expected)].to_dict("records") == [expected]
    assert rules.to_polars("jaccard")["jaccard"].to_list() == [0.75]


def test_no_rules_give_an_empty_frame_and_the_reason(rules):
    none = rulemine.mine(BASKETS, "apriori", min_count=5)
    assert none.to_polars().schema == rules.to_polars().schema
    assert len(none.to_pandas()) == len(none) == 0
    assert "No item is frequent" in repr(none)


def test_a_sparse_matrix_has_its_column_numbers_for_items():
    matrix = scipy.sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 1, 1]])
    itemsets = rulemine.mine(matrix, "itemsets", min_count=2).to_polars()
    assert itemsets.select("items", "count").rows() == [(["1"], 3), (["0"], 2), (["0", "1"], 2)]


def test_parameters_may_come_from_numpy_and_datetime():
    days = [datetime.date(2024, 1, day) for day in (1, 1, 2, 3)]
    frame = pl.DataFrame({"day": days, "size": [1, 1, 2, 2], "colour": ["red", "red", "red", "blue"]})
    where = {"day": {"max": datetime.date(2024, 1, 2)}, "size": np.array([1])}
    assert rulemine.mine(frame, "itemsets", min_count=np.int64(1), where=where).result["n_rows"] == 2


def test_what_reading_merged_is_issued_as_a_warning_at_the_users_line():
    with pytest.warns(rulemine.DataWarning, match="repeated in a basket") as issued:
        rulemine.mine([["tea", "tea"], ["tea", "jam"]], "itemsets", min_count=1)
    assert issued[0].filename == __file__


def test_reading_a_file_writes_nothing_beside_it(tmp_path):
    path = tmp_path / "baskets.json.gz"
    path.write_bytes(gzip.compress(b'[["tea", "jam"]]'))
    os.utime(tmp_path, ns=(0, 0))
    assert rulemine.read(path).preview == [["jam", "tea"]]
    assert tmp_path.stat().st_mtime_ns == 0


def test_results_print_as_tables_in_which_items_stay_text():
    rules = rulemine.mine([["<b>tea", "jam\x1b[2J"]] * 2, "apriori", min_count=1)
    assert re.search(r"if +then +count", repr(rules))
    assert "<b>tea" in repr(rules) and "\x1b" not in repr(rules)
    assert "&lt;b&gt;tea" in rules._repr_html_() and "<b>" not in rules._repr_html_()
    assert "Warning: The minimum count is 1" in repr(rules)


def test_a_file_is_saved_in_the_format_of_its_name_and_never_in_part(rules, tmp_path):
    rules.save(tmp_path / "rules.CSV")
    assert pl.read_csv(tmp_path / "rules.CSV")["antecedent"].to_list() == ['["jam"]']
    (tmp_path / "rules.sql").write_text("before")
    with pytest.raises(rulemine.RulemineError, match="needs a classifier"):
        rules.save(tmp_path / "rules.sql")
    assert (tmp_path / "rules.sql").read_text() == "before"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rules.CSV", "rules.sql"]


def test_rules_that_were_saved_under_a_tilde_load_from_the_same_path(rules, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    rules.save("~/shop.rulemine")
    assert rulemine.load("~/shop.rulemine").to_polars().equals(rules.to_polars())


def test_rule_sets_and_errors_can_be_pickled(rules):
    copy = pickle.loads(pickle.dumps(rules))
    assert copy.to_polars().equals(rules.to_polars()) and copy.result == rules.result
    with pytest.raises(rulemine.RulemineError) as raised:
        rulemine.mine(BASKETS, "apriori", min_count=1, limits={"max_results": 1})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.code, str(error)) == (type(raised.value), "limit_exceeded", raised.value.detail)


def test_a_classifier_predicts_for_a_frame_as_the_predict_job_does():
    frame = pd.DataFrame({"size": [1, 2, 3, 11, 12, None] * 5, "kind": list("aaabbb") * 5})
    model = rulemine.mine(frame, "train", target="kind", method="cba", missing_as_value=True)
    labels = [prediction["label"] for prediction in model.predict(frame)]
    assert (
        labels
        == list(frame["kind"])
        == rulemine.mine(frame, "predict", ruleset_id=model).to_polars()["label"].to_list()
    )
    with pytest.raises(rulemine.RulemineError, match="Nothing is stored here"):
        rulemine.mine(frame, "predict", ruleset_id="churn")


@pytest.mark.parametrize(
    "column",
    [
        np.array([0.1, 0.3], np.float32),
        [datetime.timedelta(days=1), datetime.timedelta(hours=1)],
        [b"tea", b"jam"],
        [datetime.datetime(2024, 1, 1, 9, 30), datetime.datetime(2024, 2, 1)],
    ],
)
@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_a_value_means_in_a_prediction_what_it_meant_in_training(make_frame, column):
    frame = make_frame({"x": column, "kind": ["a", "b"]})
    model = rulemine.mine(frame, "train", target="kind", method="cmar", options={"min_chi_square": 0})
    with_lists = make_frame({"x": column, "tags": [np.arange(2), np.arange(3)]})
    assert [(each["label"], each["default"]) for each in model.predict(with_lists)] == [("a", False), ("b", False)]


def test_a_new_kind_needs_no_code_in_the_library(monkeypatch):
    class SizesParams(SelectionParams):
        factor: int

    def run(params, context):
        sizes = pl.DataFrame({"size": context.dataset.baskets.items.lengths * params.factor})
        return Outcome(Result(n_rows=sizes.height), output=[sizes])

    monkeypatch.setitem(KINDS, "sizes", Kind("sizes", SizesParams, Result, lambda params, _: params, run, []))
    assert rulemine.mine(BASKETS, "sizes", factor=10).to_polars()["size"].to_list() == [20, 20, 30, 10, 10]


def test_type_checkers_are_told_which_kinds_make_no_rules():
    annotated = typing.get_type_hints(typing.get_overloads(rulemine.mine)[0])["kind"]
    assert set(typing.get_args(annotated)) == {
        name for name, kind in KINDS.items() if not issubclass(kind.result, RulesResult)
    }


ENDLESS_JOBS = [
    ("itemsets", {"min_support": 0.3, "keep": "maximal"}),
    ("significant", {"max_antecedent_length": 3}),
]


def engine_threads():
    return [thread for thread in threading.enumerate() if thread.name == "rulemine"]


@pytest.fixture(scope="module")
def dense():
    for kind, params in ENDLESS_JOBS:  # so that no test waits for the compiler
        rulemine.mine(BASKETS, kind, **params)
    return rulemine.read(endless_baskets())


@pytest.fixture
def interruptible():
    """A shell starts a background command with SIGINT ignored, and Python then leaves it so."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("kind", "params"), ENDLESS_JOBS)
def test_ctrl_c_ends_the_work(interruptible, dense, kind, params, threads):
    threading.Timer(0.7, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        rulemine.mine(dense, kind, threads=threads, limits={"max_seconds": 20}, **params)
    eventually(lambda: not engine_threads(), seconds=10)


def test_a_limit_on_time_ends_the_work(dense):
    with pytest.raises(rulemine.RulemineError, match=r"more than 0\.3 seconds"):
        rulemine.mine(dense, "itemsets", min_support=0.3, keep="maximal", limits={"max_seconds": 0.3})
    eventually(lambda: not engine_threads(), seconds=10)


def test_importing_loads_no_engine_and_mining_loads_no_server(tmp_path):
    done = run_python(
        """
        import sys, rulemine
        print([name for name in ("numpy", "polars", "numba", "pydantic", "httpx") if name in sys.modules])
        rulemine.mine([["a", "b"]] * 5, "apriori", min_count=5).recommend([["a"]])
        print([name for name in ("fastapi", "celery", "sqlalchemy", "pandas") if name in sys.modules])
        """,
        tmp_path,
    )
    assert (done.stdout, done.stderr) == ("[]\n[]\n", "")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("theirs", ["core.py", "core/__init__.py"])
def test_an_apps_own_core_is_named_as_the_cause(tmp_path, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).touch()
    error = run_python("import rulemine", tmp_path).stderr.splitlines()[-1]
    assert error.startswith("ImportError: rulemine needs its own top-level package `core`")
    assert str(tmp_path / theirs) in error


def test_an_error_shows_its_fixes_as_keywords(tmp_path):
    path = tmp_path / "padded.csv"
    path.write_text("a,b,\nb,a,c\nc,,\n")
    with pytest.raises(rulemine.RulemineError, match="Add: layout='baskets'") as raised:
        rulemine.read(path)
    with pytest.warns(rulemine.DataWarning):
        assert rulemine.read(path, **raised.value.fixes[0]["options"]).n_rows == 3
