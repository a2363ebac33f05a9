"""Training the real classifiers on the oracles' rows, and reading their answers in the oracles' terms."""

from core.rules.predict import Predictor
from tests.classifiers.oracle import COLUMNS, Rule
from tests.support import read, run


def as_record(row):
    """{"a": "p", "b": None, ...}"""
    return dict.fromkeys(COLUMNS) | dict(item.split("=") for item in row)


def train(rows, method, options):
    dataset, _ = read([as_record(row) for row in rows])
    return run("train", dataset, target="y", method=method, options=options)


def predict(outcome, rows):
    return Predictor(outcome.ruleset).predict_rows([as_record(row) for row in rows])


def as_rule(shown):
    """The oracle's form of a rule that the API shows."""
    return Rule(
        antecedent=tuple(shown["antecedent"]),
        consequent=shown["consequent"][0],
        count=shown["count"],
        antecedent_count=shown["antecedent_count"],
        consequent_count=shown["consequent_count"],
        antecedent_negated=shown.get("antecedent_negated", False),
        consequent_negated=shown.get("consequent_negated", False),
    )


def best_labels(scores):
    """The labels of the classes with the highest score. Stored weights are rounded, so any of them may win a tie."""
    return [name.removeprefix("y=") for name, score in scores.items() if score == max(scores.values())]


def as_shares(scores):
    """Scores as a prediction shows them: by label, and adding up to one."""
    return {name.removeprefix("y="): float(score / sum(scores.values())) for name, score in scores.items()}
