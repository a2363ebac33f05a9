"""What the judges of classifiers and of recommenders share."""

from typing import NamedTuple

from rulemine._http import Json


class Verdict(NamedTuple):
    promoted: bool
    reason: str
    detail: str


class Estimate(NamedTuple):
    """A figure of an evaluation, with half the width of its 95% interval."""

    value: float
    margin: float

    @staticmethod
    def of(evaluation: Json, name: str) -> "Estimate":
        interval = evaluation["intervals"][name]
        return Estimate(evaluation[name], (interval["high"] - interval["low"]) / 2)
