"""Weka's four metrics of a rule."""

from core.kernels import Array
from core.rules.measures import Counts
from core.weka.options import Metric


def metrics(counts: Counts) -> dict[Metric, Array]:
    """Each metric of each rule, as float64 (n_rules).

    The operations are in Weka's order, because a difference in the last bit shows in its ties and its rounding.
    """
    support = counts.both / counts.total
    antecedent_support = counts.antecedent / counts.total
    consequent_support = counts.consequent / counts.total
    confidence = counts.both / counts.antecedent
    expected_errors = counts.antecedent * (counts.total - counts.consequent) / counts.total
    return {
        "confidence": confidence,
        "lift": confidence / consequent_support,
        "leverage": support - antecedent_support * consequent_support,
        # Weka adds one to the observed errors, so that its conviction is never infinite.
        "conviction": expected_errors / (counts.antecedent_only + 1),
    }
