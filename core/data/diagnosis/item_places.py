"""Whether values change places from row to row, as the items of baskets do and the fields of records do not."""

from collections import Counter, defaultdict

_MIN_RECURRING_ITEMS = 10
_MIN_SHARE_OF_WANDERING_ITEMS = 0.4


def share_first_and_later(rows: list[list[str]]) -> float:
    """The share of all cells whose value stands first in one row and later in another.

    >>> share_first_and_later([["tea", "jam"], ["jam", "bun"]])
    0.5
    """
    counts = Counter(value for row in rows for value in row)
    first_values = {row[0] for row in rows if row}
    later_values = {value for row in rows for value in row[1:]}
    return sum(counts[value] for value in first_values & later_values) / max(1, counts.total())


def recurring_values_wander(rows: list[list[str]]) -> bool:
    """Whether the values that recur mostly do so in another place, counted from either end of the row.

    This shows baskets from a large catalogue, in a sample of which few items recur at all. An address may have two
    parts or four, but its city keeps its distance from the end.
    """
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for row in rows:
        for from_start, value in enumerate(row):
            places[value].append((from_start, len(row) - from_start))
    recurring = [value_places for value_places in places.values() if len(value_places) > 1]
    n_wandering = 0
    for value_places in recurring:
        from_starts, from_ends = zip(*value_places, strict=True)
        n_wandering += len(set(from_starts)) > 1 and len(set(from_ends)) > 1
    return len(recurring) >= _MIN_RECURRING_ITEMS and n_wandering >= _MIN_SHARE_OF_WANDERING_ITEMS * len(recurring)
