"""Columns whose distribution has moved, by the population stability index (PSI)."""

from collections.abc import Collection, Sequence

import numpy as np

from core.errors import quote
from core.kernels import Array
from core.model import OutputModel
from core.rules.drift.histograms import Histogram
from core.rules.drift.homogeneity import ALPHA, homogeneity_p_values

MIN_PSI = 0.1  # the usual limit of a stable population
_MIN_SHARE = 1e-4  # An empty bin would make the index infinite.


class ColumnDrift(OutputModel):
    column: str
    """The column's name."""
    used: bool
    """Whether a rule has a condition on it."""
    psi: float
    """The population stability index. From 0.1 a shift is usually called moderate, and from 0.25 large."""
    adjusted_p_value: float
    """The p-value of the change, after the correction for multiple tests."""
    missing_share: float
    """Of the new rows, like the next."""
    unseen_share: float
    """The rows whose category was never seen, or whose number cannot be read."""
    description: str
    """The change in words."""


def moved_columns(histograms: Sequence[Histogram], used_names: Collection[str]) -> list[ColumnDrift]:
    """Return the columns whose shift is both large and significant, the largest first.

    The index alone would not do: a sample of 50 rows in ten bins has an index of about 0.2 by chance.
    """
    moved: dict[str, ColumnDrift] = {}
    for histogram in histograms:
        n_rows = int(histogram.new_counts.sum())
        if not n_rows or not histogram.old_counts.any():
            continue
        old_shares = histogram.old_counts / histogram.old_counts.sum()
        new_shares = histogram.new_counts / n_rows
        terms = _psi_terms(old_shares, new_shares)
        psi = float(terms.sum())
        p_value = homogeneity_p_values(histogram.old_counts[None, :], histogram.new_counts[None, :])[0]
        adjusted_p_value = p_value * len(histograms)  # Bonferroni
        if psi < MIN_PSI or adjusted_p_value > ALPHA:
            continue
        if histogram.column in moved and moved[histogram.column].psi >= psi:
            continue
        moved[histogram.column] = ColumnDrift(
            column=histogram.column,
            used=histogram.column in used_names,
            psi=psi,
            adjusted_p_value=adjusted_p_value,
            missing_share=histogram.n_missing / n_rows,
            unseen_share=histogram.n_unseen / n_rows,
            description=_describe(histogram, old_shares, new_shares, terms),
        )
    return sorted(moved.values(), key=lambda drift: -drift.psi)


def _psi_terms(old_shares: Array, new_shares: Array) -> Array:
    old_shares = old_shares.clip(min=_MIN_SHARE)
    new_shares = new_shares.clip(min=_MIN_SHARE)
    return (new_shares - old_shares) * np.log(new_shares / old_shares)


def _describe(histogram: Histogram, old_shares: Array, new_shares: Array, terms: Array) -> str:
    """Name the bin that grew and the bin that shrank which add most to the index."""

    def change(verb: str, candidates: Array) -> str:
        i = int(np.where(candidates, terms, -1).argmax())
        return f"{histogram.labels[i]} {verb} from {old_shares[i]:.1%} to {new_shares[i]:.1%}"

    rise = change("rose", new_shares > old_shares)
    fall = change("fell", new_shares < old_shares)
    return f"In column {quote(histogram.column)}, the share of {rise}, and that of {fall}."
