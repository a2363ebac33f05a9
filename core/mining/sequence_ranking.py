"""Ranking sequential rules by how much they surprise, so that the best sellers, which follow everything, come last."""

import numpy as np
from scipy.special import rel_entr

from core.kernels import Array
from core.mining.sequences import ANTECEDENT, ANTECEDENT_COUNT, CONSEQUENT, COUNT, EXPECTED_COUNT, SequentialRules

_MIN_PROBABILITY = 1e-12


def rank_order(rules: SequentialRules) -> Array:
    """Return the rules' positions, the most surprising first. Ties go to the shorter antecedent, and then by text.

    A rule's surprise is the log-likelihood ratio of its confidence against a baseline, and is negative if the
    confidence is the lower. The baseline is what chance would give, or a shorter rule's confidence if that is higher.
    """
    n_customers = rules.integers[:, ANTECEDENT_COUNT]
    confidence = rules.integers[:, COUNT] / n_customers
    baseline = np.maximum(rules.floats[:, EXPECTED_COUNT] / n_customers, _best_shorter_confidence(rules, confidence))
    baseline = baseline.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    divergence = rel_entr(confidence, baseline) + rel_entr(1 - confidence, 1 - baseline)
    surprise = np.copysign(n_customers * divergence, confidence - baseline)
    return np.argsort(-surprise, kind="stable")


def _best_shorter_confidence(rules: SequentialRules, confidence: Array) -> Array:
    """Return the highest confidence among each rule's immediate generalisations, or 0 if none of them is a rule."""
    lattice = rules.lattice
    nodes = rules.integers[:, ANTECEDENT]
    consequents = rules.integers[:, CONSEQUENT]
    keys = nodes.astype(np.int64) << 32 | consequents  # ascending
    lengths = lattice.itemsets.lengths[nodes]
    best = np.zeros(len(keys))
    for position in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > max(1, position))
        shorter_nodes = lattice.links[lattice.offsets[nodes[rows]] + position]
        shorter_keys = shorter_nodes.astype(np.int64) << 32 | consequents[rows]
        found = np.searchsorted(keys, shorter_keys)  # a shorter antecedent has a lower node, so this is within range
        best[rows] = np.maximum(best[rows], np.where(keys[found] == shorter_keys, confidence[found], 0))
    return best
