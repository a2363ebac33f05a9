"""The scoring query gives the predictor's answers, in Postgres and in SQLite, whatever the cells hold."""

import json
import math
import random
import sqlite3
import unicodedata
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import polars as pl
import psycopg
import pytest

import rulemine
from core.data.conditions import Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.table import WHITESPACE
from core.data.values import as_number
from core.data.vocabulary import Vocabulary
from core.exports.sql_syntax import identifier
from core.exports.sql_values import InputColumn, row_values
from core.rules.decision import Classifier
from core.rules.predict import Predictor
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo
from tests.rules.scorecards import random_row, random_scorecard, scorecard_of
from tests.rules.support import exported

ODD_CELLS = [
    *[
        "e5",
        "--12",
        "1e999",
        "1e-999",
        "1-2",
        ".",
        "+",
        "-",
        "-.",
        "1e",
        "1e+",
        "1e5e5",
        "1_0",
        "0x10",
        "1.2.333",
        "()",
    ],
    *["9" * 1000, "0" * 1000 + "7", "0." + "0" * 1000 + "1", "1." + "3" * 1000, "1e" + "9" * 30, "0e999", "1e-0005"],
    *["1.7976931348623157e308", "1.8e308", "2e-324", "NaN", "Infinity", "-inf", "N/A", "\\N", "(missing)", "(MISSING)"],
    *["1,2,3", "12,34", "1,23,456", "1,2345", ",123", "0,123", "1.200", "1,200", "007", "007,5", "1 2", "$", "%", " %"],
    *["1,234,567,890,123,456", "true", "FALSE", "−1e−5", "12  €", "$12%", "12.-", "many", "", " ", None],
]
ODD_DATES = [
    *["2024-02-30", "2023-02-29", "2000-02-29", "1900-02-29", "2024-13-01", "0000-01-01", "0001-01-01", "20240301"],
    *["2024-03-01 25:00", "2024-03-01T", "2024-03-01 10:61", "2024-03-01 10:00+99", "abcd-ef-gh", "2024-03-01x"],
    *[
        "2024-03/01",
        "1/2/69",
        "1/2/70",
        "1/2/0024",
        "1/2/2024 13:00 PM",
        "2024-03-01 10:00:00.1234567",
        "9" * 20 + "-1-1",
    ],
]


@pytest.fixture(scope="module")
def connections(postgres):
    with (
        closing(sqlite3.connect(":memory:")) as lite,
        psycopg.connect(postgres.new_database(), autocommit=True) as full,
    ):
        # None of a session's settings may change an answer.
        full.execute("SET TIME ZONE 'Asia/Kolkata'")
        full.execute("SET DateStyle = 'SQL, MDY'")
        full.execute("SET standard_conforming_strings = off")
        full.execute("SET jit = off")
        yield {"sqlite": lite, "postgres": full}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, connections):
    return connections[request.param]


def run(database, query, rows, types=None):
    """Fill the table `input`, and return the columns that the query adds to each row. Columns are TEXT by default."""
    is_sqlite = isinstance(database, sqlite3.Connection)
    names = list(rows[0])
    columns = ", ".join(f"{identifier(name)} {(types or {}).get(name, 'TEXT')}" for name in names)
    database.execute("DROP TABLE IF EXISTS input")
    database.execute(f"CREATE TABLE input (n INTEGER, {columns})")
    marks = ", ".join(["?" if is_sqlite else "%s"] * (len(names) + 1))
    values = [[n, *(as_json(cell) if is_sqlite else cell for cell in row.values())] for n, row in enumerate(rows)]
    database.cursor().executemany(f"INSERT INTO input VALUES ({marks})", values)
    # A file that is read as text has its line endings changed.
    query = query.replace("\r", "\n")
    if not is_sqlite:  # The driver reads times only in the ISO style.
        query = f"SELECT to_json(scored) FROM ({query}) AS scored"
        found = [tuple(row.values()) for (row,) in database.execute(query)]
    else:
        found = list(database.execute(query))
    return [row[len(names) + 1 :] for row in sorted(found, key=lambda row: row[0])]


def as_json(cell):
    """A typed cell as a caller would send it."""
    if isinstance(cell, date):
        return cell.isoformat()
    return float(cell) if isinstance(cell, Decimal) else cell


def padded(rng, text):
    return rng.choice(["", "", *WHITESPACE]) + text + rng.choice(["", "", *WHITESPACE])


def mistyped(rng, text, characters):
    """Insert, replace or drop a character."""
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(["", *characters]) + text[at + rng.randrange(2) :]


def dirty_number(rng, number, decimal_mark):
    digits = rng.choice(["{:,.2f}", "{:,.0f}", "{:.1f}", "{:.0f}", "{:.3e}", "{:.3f}", "{:08.1f}"]).format(abs(number))
    group_mark = rng.choice([",", ".", ",", ".", "'", " ", "\u202f"])
    digits = digits.translate(str.maketrans(",.", group_mark + rng.choice([decimal_mark, decimal_mark, "."])))
    negative = ["-{}", "−{}", "({})", "{}-", "-${}", "(£{})", "-{} €", "$-{}"]
    positive = ["{}", "{}", "+{}", "${}", "€ {}", "{}%", "{}\u00a0€"]
    text = rng.choice(negative if number < 0 else positive).format(digits)
    return padded(rng, mistyped(rng, text, "0159.,eE+-−()$% '_") if rng.random() < 0.4 else text)


def dirty_date(rng, moment):
    in_digits = ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d"]
    with_names = ["%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"]
    day = rng.choice(["%Y-%m-%d"] * 8 + in_digits + with_names)
    clock = rng.choice(["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S.5", "%H:%M:%S,25", "%I:%M %p", "%H", "%H%M%S"])
    zone = rng.choice(["", "", "Z", " UTC", "+05:30", "-0800", "+02", " -03:00"])
    time = rng.choice(["T", " ", " ", ", "]) + clock + zone
    return padded(rng, moment.strftime(day + time if rng.random() < 0.8 else day))


def some_moment(rng):
    return datetime(2024, 2, 28, tzinfo=UTC) + timedelta(seconds=rng.uniform(0, 3 * 86_400))


def values_read(database, feature, cells, column_type="TEXT"):
    readings = row_values([InputColumn(feature, 0, [], fold_case=False)])
    query = f"SELECT t.*, (SELECT v0 FROM {readings}) AS found FROM input AS t"
    return [value for (value,) in run(database, query, [{"x": cell} for cell in cells], {"x": column_type})]


@pytest.mark.parametrize("decimal_mark", [".", ","])
def test_every_text_is_the_number_that_a_prediction_reads(database, decimal_mark):
    rng = random.Random(1)
    cells = [dirty_number(rng, rng.uniform(-1, 1) * 10 ** rng.randrange(10), decimal_mark) for _ in range(1500)]
    cells += ["".join(rng.choices("0012..,,e+-()$% ", k=rng.randint(1, 6))) for _ in range(1500)]
    cells += ODD_CELLS
    expected = [as_number(cell or "", "numeric", decimal_mark) for cell in cells]
    assert 1000 < expected.count(None) < 2200
    found = values_read(database, Feature("x", "numeric", decimal_mark), cells)
    for cell, value, number in zip(cells, found, expected, strict=True):
        # SQLite's own reading of a long number may be off in the last place.
        assert value == (None if number is None else pytest.approx(number, rel=1e-15, abs=0)), repr(cell)


@pytest.mark.parametrize("order", ["dmy", "mdy", ""])
def test_every_text_is_the_instant_that_a_prediction_reads(database, order):
    rng = random.Random(2)
    moments = [some_moment(rng) + timedelta(days=rng.randint(-30_000, 10_000)) for _ in range(250)]
    cells = [dirty_date(rng, moment) for moment in moments] + ODD_DATES + ODD_CELLS
    expected = [as_number(cell or "", "date", order) for cell in cells]
    assert len(set(expected)) > 80
    found = values_read(database, Feature("x", "date", order), cells)
    assert list(zip(cells, found, strict=True)) == list(zip(cells, expected, strict=True))


def test_a_mistyped_date_is_never_another_instant(database):
    rng = random.Random(3)
    cells = [mistyped(rng, dirty_date(rng, some_moment(rng)), "019-/.:,+ TZ") for _ in range(400)]
    found = values_read(database, Feature("x", "date", "dmy"), cells)
    read = {cell: value for cell, value in zip(cells, found, strict=True) if value is not None}
    assert len(read) > 30
    assert read == pytest.approx({cell: as_number(cell, "date", "dmy") for cell in read}, rel=0, abs=1e-6)


@pytest.mark.parametrize("decimal_mark", [".", ","])
def test_a_stored_number_keeps_all_its_digits_and_its_point(database, decimal_mark):
    numbers = [0.1 + 0.2, 1.234, -1.234e-5, 1e-7 / 3, 1e22 / 3, 1200.0, None]
    feature = Feature("x", "numeric", decimal_mark)
    assert values_read(database, feature, [*numbers, math.inf], "DOUBLE PRECISION") == [*numbers, None]
    assert values_read(database, feature, [Decimal("1.200")], "NUMERIC(9, 3)") == [1.2]
    assert values_read(database, feature, [True, False], "BOOLEAN") == [1, 0]


def clean_row(rng):
    return {
        "amount": round(rng.uniform(-3000, 3000), 2),
        "price": round(rng.uniform(0, 3000), 2),
        "seen": some_moment(rng),
        "flag": rng.random() < 0.5,
        "code": rng.choice([501, 42, 7]),
    }


def trained(method, labels, folder):
    """A classifier whose class depends on every column, and on whether the amount is missing."""
    rng = random.Random(4)
    rows = []
    for _ in range(800):
        row = clean_row(rng)
        signs = [row["amount"] > 0, row["price"] > 1500, row["seen"].month == 3, row["flag"], row["code"] == 501]
        row["class"] = labels[sum(signs) * len(labels) // 6]
        row["price"] = f"{row['price']:,.2f}".translate(str.maketrans(",.", ".,"))
        row["seen"] = row["seen"].isoformat()
        row["code"] = "0042" if row["code"] == 42 else str(row["code"])
        if rng.random() < 0.1:
            row |= {"amount": None, "class": labels[-1]}
        rows.append({name: None if cell is None else str(cell) for name, cell in row.items()})
    pl.DataFrame(rows).write_csv(folder / "rows.csv")
    return rulemine.mine(folder / "rows.csv", "train", target="class", method=method, missing_as_value=True)


def dirty_row(rng):
    clean = clean_row(rng)
    row = {
        "amount": dirty_number(rng, clean["amount"], "."),
        "price": dirty_number(rng, clean["price"], ","),
        "seen": dirty_date(rng, clean["seen"]),
        "flag": padded(rng, rng.choice(["true", "True", "TRUE", "false", "False", "fALSE", "1", "t"])),
        "code": padded(rng, rng.choice(["501", "501.0", "501.00", "501.", "0501", "0042", "42", "0042.0", "7.0"])),
    }
    return {name: rng.choice(ODD_CELLS) if rng.random() < 0.15 else cell for name, cell in row.items()}


def typed_row(rng):
    row = clean_row(rng)
    row["price"] = Decimal(f"{row['price']:.3f}")
    row["seen"] = row["seen"].astimezone(timezone(timedelta(hours=rng.randint(-11, 11))))
    row["code"] = float(row["code"])
    return {name: None if rng.random() < 0.1 else cell for name, cell in row.items()}


TYPES = {"amount": "FLOAT", "price": "NUMERIC(9, 3)", "seen": "TIMESTAMPTZ", "flag": "BOOLEAN", "code": "FLOAT"}


@pytest.mark.filterwarnings("ignore::rulemine.DataWarning")
@pytest.mark.parametrize(
    ("method", "labels"), [("cba", "abcd"), ("cmar", "abcd"), ("scorecard", "ab"), ("significant", "ab")]
)
def test_the_query_gives_the_predictors_answers(connections, tmp_path, method, labels):
    model = trained(method, labels, tmp_path)
    ruleset = model._ruleset
    assert set(ruleset.info.columns) == set(TYPES)
    notations = {feature.name: (feature.type, feature.notation) for feature in ruleset.vocabulary.features}
    assert [notations[name] for name in ("amount", "price", "seen")] == [
        ("numeric", "."),
        ("numeric", ","),
        ("date", ""),
    ]
    query = exported(ruleset, "sql").decode()
    rng = random.Random(5)
    for make_row, types in ((dirty_row, {}), (typed_row, TYPES)):
        rows = [make_row(rng) for _ in range(300)]
        rows.append(dict.fromkeys(TYPES, None if types else "?"))
        sent = [{name: as_json(cell) for name, cell in row.items()} for row in rows]
        predictions = model.predict(sent)
        assert {prediction["label"] for prediction in predictions} == set(labels)
        for encoder in ruleset.vocabulary.encoders:
            if encoder.feature.name in TYPES:
                assert len({encoder.state(row[encoder.feature.name]) for row in sent}) >= 3
        for database in connections.values():
            found = run(database, query, rows, types)
            assert [row[-1] for row in found] == [prediction["label"] for prediction in predictions]
            if ruleset.info.classifier.probabilities:
                positive = ruleset.info.classifier.positive_class
                assert [row[-2] for row in found] == pytest.approx([p["scores"][positive] for p in predictions])


def check_scorecard(database, ruleset, rows):
    """Compare every column that the query adds, and return the predictions."""
    predictions = Predictor(ruleset).predict_rows(rows)
    found = run(database, exported(ruleset, "sql").decode(), rows)
    positive = ruleset.info.classifier.positive_class
    for row, added, prediction in zip(rows, found, predictions, strict=True):
        expected = [prediction["label"]]
        if positive is not None:
            # This is far less than a step of the weights' grid, so shares must be rounded in the same way.
            expected.insert(0, pytest.approx(prediction["scores"][positive], rel=1e-12, abs=0))
        if ruleset.info.classifier.if_unknown is not None:
            assert json.loads(added[0]) == prediction["gaps"], row
            added = added[1:]
        assert list(added) == expected, row
    return predictions


@pytest.mark.parametrize(("seed", "classes"), [(0, "ab"), (1, "ab"), (3, "abc")])
@pytest.mark.parametrize("has_shares", [True, False])
def test_a_scorecard_of_sets_ranges_and_gaps_gives_the_predictors_answers(database, seed, classes, has_shares):
    rng = random.Random(seed)
    ruleset = random_scorecard(rng, classes, has_shares, fold_case=seed == 1)
    predictions = check_scorecard(database, ruleset, [random_row(rng) for _ in range(200)])
    assert {prediction["label"] for prediction in predictions} == set(classes)
    if has_shares:
        assert {0, 1, 2, 3} <= {len(prediction["gaps"]) for prediction in predictions}


@pytest.mark.parametrize(("threshold", "labels"), [(0.2, "bbb"), (0.4, "abb"), (0.55, "aab"), (0.9, "aaa")])
def test_a_stored_threshold_decides_even_where_no_rule_fires(database, threshold, labels):
    rules = [([InInterval("x", 5, math.inf)], [0, 2], {"x": 0.5})]
    offsets = [0, math.log((1 - threshold) / threshold)]
    ruleset = scorecard_of([Feature("x", "numeric")], rules, intercepts=[1, 0], offsets=offsets)
    predictions = check_scorecard(database, ruleset, [{"x": "1"}, {"x": None}, {"x": "9"}])  # 0.27, 0.5 and 0.73
    assert [prediction["label"] for prediction in predictions] == list(labels)


def test_a_scorecard_may_have_no_rules(database):
    ruleset = scorecard_of([Feature("x", "numeric")], [], intercepts=[0, 1])
    assert check_scorecard(database, ruleset, [{"x": "1"}])[0]["label"] == "b"


def test_thousands_of_seen_categories_are_told_from_unseen_ones(database):
    codes = [str(code) for code in range(10_000, 20_000, 2)]
    rules = [([InSet("zip", tuple(codes[:500]))], [0, 2], {"zip": 0.1})]
    ruleset = scorecard_of([Feature("zip", "nominal", values=codes)], rules, intercepts=[1, 0])
    assert len(exported(ruleset, "sql")) < 4 * len(repr(codes))
    rows = [{"zip": f"{code}{ending}"} for code in range(10_000, 20_000, 101) for ending in ("", ".0")]
    predictions = check_scorecard(database, ruleset, rows)
    assert len({prediction["scores"]["b"] for prediction in predictions}) == 3


def first_match(features, conditions, fold_case=False):
    """A classifier whose label is the position of the first condition that holds, or else `it's \\ 100%`."""
    classes = [*map(str, range(len(conditions))), "it's \\ 100%"]
    items = [Item(f"if {i}", condition) for i, condition in enumerate(conditions)]
    items += [Item(f"class={name}", Equals("class", name)) for name in classes]
    vocabulary = Vocabulary(items, [Feature("class", "nominal", values=classes), *features], fold_case)
    shares = [1 / len(classes)] * len(classes)
    classifier = Classifier(
        method="cba",
        procedure="first_match",
        probabilities=False,
        priors=shares,
        default_class=classes[-1],
        default_scores=shares,
        default_basis="uncovered",
    )
    n_rules = len(conditions)
    info = RuleSetInfo.of(
        vocabulary, "class", kind="train", params={}, n_rows=9, n_rules=n_rules, classifier=classifier
    )
    columns = {name: np.full(n_rules, 2) for name in COUNTS} | {"class_shares": np.array([shares] * n_rules)}
    antecedents = Ragged.from_lists([[i] for i in range(n_rules)])
    consequents = Ragged.from_lists([[n_rules + i] for i in range(n_rules)])
    return RuleSet.of(info, vocabulary, Rules(antecedents, consequents, columns))


def check_labels(database, ruleset, rows):
    expected = [prediction["label"] for prediction in Predictor(ruleset).predict_rows(rows)]
    found = [label for (label,) in run(database, exported(ruleset, "sql").decode(), rows)]
    assert list(zip(rows, found, strict=True)) == list(zip(rows, expected, strict=True))
    return set(expected)


@pytest.mark.parametrize("fold_case", [False, True])
@pytest.mark.parametrize("more", [[], ["(missing)", "1"]])
def test_a_category_is_found_however_it_is_spelled(database, fold_case, more):
    categories = ["True", "TRUE", "false", "501.0", "501", "-7", "0", "0042", "1.50", "Tea", "tea", "Crème", "Οδός"]
    categories += ["Щедрый выбор", "İzmir", "a\\", "\\'; --", "100%", "%s", "a\r\nb", *more]
    conditions = [Equals("x", category) for category in categories] + [IsMissing("x"), NotEquals("x", "Tea")]
    ruleset = first_match([Feature("x", "nominal", values=categories)], conditions, fold_case)
    cells = [*ODD_CELLS, "42", "1.5", "1", "0", "501.", "5010", "-0.0", "--7.0", "-7.00", "00.0", ".0", "-.0", "5.01.0"]
    for category in categories:
        cells += [category, category.upper(), category.lower(), f"\u00a0{category}\r", f"{category}.0", f"{category}0"]
        cells.append(unicodedata.normalize("NFD", category))
    assert len(check_labels(database, ruleset, [{"x": cell} for cell in cells])) == len(conditions)


def test_a_missing_number_is_not_an_unreadable_one(database):
    ruleset = first_match([Feature("x", "numeric")], [IsMissing("x"), InInterval("x", 0, math.inf)])
    assert len(check_labels(database, ruleset, [{"x": cell} for cell in ODD_CELLS])) == 3


def test_columns_may_have_the_names_that_the_query_uses(database):
    names = ["cell", "value", "place", "t0", "v0", "r0", "typeof", "answer", "own", "texts", "constants", "y", "name"]
    kinds = [("numeric", ",", "1.200"), ("date", "dmy", "1/2/2024")]
    for column_type, notation, cell in kinds:
        features = [Feature(name, column_type, notation) for name in names]
        ruleset = first_match(features, [InInterval(name, 1000, math.inf) for name in names])
        rows = [dict.fromkeys(names) | {name: cell} for name in names]
        assert len(check_labels(database, ruleset, rows)) == len(names)


def test_rules_may_read_a_thousand_columns(database):
    names = [f"x{i}" for i in range(1000)]
    ruleset = first_match([Feature(name, "numeric") for name in names], [InInterval(name, 5, 9) for name in names])
    rows = [dict.fromkeys(names) | {name: "$7"} for name in ("x0", "x999")]
    assert check_labels(database, ruleset, rows) == {"0", "999"}
