import numpy as np
import polars as pl

import rulemine


def loans(n_rows, seed):
    """Default depends on income and job. The other columns say nothing."""
    rng = np.random.default_rng(seed)
    income = rng.normal(50, 15, n_rows).round(1)
    job = rng.choice(["clerk", "driver", "nurse", "chef"], n_rows)
    log_odds = (50 - income) / 8 + 2 * (job == "driver") - 1
    return pl.DataFrame(
        {
            "income": income,
            "job": job,
            "age": rng.integers(18, 80, n_rows),
            "town": [f"town {number}" for number in rng.zipf(1.3, n_rows)],
            "default": np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no"),
        }
    )


def train(frame, method="cba", target="default", **params):
    return rulemine.mine(frame, "train", target=target, method=method, progress=False, **params)


def evaluate(frame, ruleset, **params):
    return rulemine.mine(frame, "evaluate", ruleset_id=ruleset, progress=False, **params)


def warning_codes(output):
    return {warning["code"] for warning in output.result["warnings"]}
