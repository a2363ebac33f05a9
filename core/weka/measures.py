"""Weka's four metrics, by its order of operations: the last bit shows in its ties and its rounding."""

import math

import numpy as np

from core.data.conditions import Equals, InInterval
from core.data.vocabulary import Vocabulary
from core.kernels import Array
from core.rules.measures import Counts
from core.weka.options import Metric


def metrics(t: Counts) -> dict[Metric, Array]:
    confidence = t.both / t.antecedent
    return {
        "confidence": confidence,
        "lift": confidence / (t.consequent / t.total),
        "leverage": t.both / t.total - (t.antecedent / t.total) * (t.consequent / t.total),
        "conviction": (t.antecedent * (t.total - t.consequent) / t.total) / (t.antecedent_only + 1),
    }


def item_order(vocabulary: Vocabulary) -> Array:
    """The items' ids by column, and then in the order that the file declares."""
    columns = {feature.name: position for position, feature in enumerate(vocabulary.features)}
    places = {(f.name, value): place for f in vocabulary.features for place, value in enumerate(f.values or ())}

    def key(item_id: int) -> tuple[int, float]:
        condition = vocabulary.items[item_id].condition
        position = columns.get(condition.column or "", 0)
        match condition:
            case Equals(column, text, number):
                return position, places[column, text] if number is None else number
            case InInterval(low=low):
                return position, low
        return position, math.inf

    return np.array(sorted(range(len(vocabulary.items)), key=key), np.int32)
