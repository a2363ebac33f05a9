"""RuleClassifier, as scikit-learn's tools use it."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import rulemine
from core.classifiers import METHODS
from core.jobs.examples import customers_csv


@pytest.fixture(scope="module")
def customers():
    """With text, numbers and missing values of both."""
    frame = pd.read_csv(io.StringIO(customers_csv(300)))
    frame.loc[::17, "region"] = None
    frame.loc[::23, "months"] = np.nan
    return frame.drop(columns="churned"), frame["churned"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", ["scorecard", "cba"])
def test_it_passes_the_estimator_checks(method):
    outcomes = check_estimator(rulemine.RuleClassifier(method), on_fail=None)
    assert [outcome for outcome in outcomes if outcome["status"] == "failed"] == []
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


@pytest.mark.parametrize("method", METHODS)
def test_it_has_the_rules_and_the_answers_of_the_train_job(customers, method):
    X, y = customers
    model = pickle.loads(pickle.dumps(rulemine.RuleClassifier(method).fit(X, y)))
    rules = rulemine.mine(X.assign(churned=y), "train", target="churned", method=method)
    assert len(rules) > 0
    assert model.rules_.to_polars().equals(rules.to_polars())
    expected = rules.predict(X)
    assert model.predict(X).tolist() == [prediction["label"] for prediction in expected]
    assert model.predict_proba(X).tolist() == [[each["scores"]["no"], each["scores"]["yes"]] for each in expected]


def test_frames_arrays_and_lists_give_the_same_answers(customers):
    X, y = customers
    expected = rulemine.RuleClassifier("cmar").fit(X, y).predict_proba(X)
    as_polars = pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list"))
    for data in (as_polars, X.to_numpy(), X.to_numpy().tolist()):
        assert np.allclose(rulemine.RuleClassifier("cmar").fit(data, list(y)).predict_proba(data), expected)


@pytest.mark.parametrize("classes", [(2, 10), (-1.0, 1.0), (False, True), ("b", "B")])
def test_classes_keep_their_type_and_their_order(classes):
    X = [["red"], ["green"]] * 10
    y = np.array(classes * 10)
    model = rulemine.RuleClassifier("cba", positive_class=classes[1]).fit(X, y)
    assert model.predict(X).dtype == y.dtype
    assert model.predict(X).tolist() == y.tolist() == model.classes_[model.predict_proba(X).argmax(axis=1)].tolist()


def test_a_row_with_no_value_at_all_gets_an_answer(customers):
    X, y = customers
    rows = pd.concat([X.head(1), pd.DataFrame([dict.fromkeys(X.columns)]), X.head(1)])
    first, empty, last = rulemine.RuleClassifier("cba").fit(X, y).predict_proba(rows).tolist()
    assert first == last and sum(empty) == pytest.approx(1)


@pytest.mark.parametrize("parameter", ["categorical", "ignore_columns"])
def test_columns_may_be_named_by_a_pandas_index(customers, parameter):
    X, y = customers
    names = X.select_dtypes("number").columns
    by_index = rulemine.RuleClassifier("cba", **{parameter: names}).fit(X, y)
    by_list = rulemine.RuleClassifier("cba", **{parameter: list(names)}).fit(X, y)
    assert by_index.predict_proba(X).tolist() == by_list.predict_proba(X).tolist()


def test_a_wrong_parameter_is_a_value_error_with_the_apis_code(customers):
    with pytest.raises(ValueError, match="max_rulez is not a known parameter") as raised:
        rulemine.RuleClassifier(options={"max_rulez": 3}).fit(*customers)
    assert raised.value.code == "invalid_parameter"


@pytest.mark.slow
def test_cross_validation_on_two_processes_gives_the_scores_of_one(customers):
    model = rulemine.RuleClassifier("significant")
    scores = cross_val_score(model, *customers, cv=3, scoring="roc_auc", n_jobs=2, error_score="raise")
    assert scores.tolist() == cross_val_score(model, *customers, cv=3, scoring="roc_auc").tolist()
    assert scores.min() > 0.75
