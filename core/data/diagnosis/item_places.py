"""Whether values change places from row to row, as the items of baskets do and the fields of records do not."""

from collections import Counter, defaultdict

from core.data.diagnosis.column_traits import digit_pattern

MIN_SHARE_OF_MOVING_ITEMS = 0.3
_MAX_SHARE_OF_REPEATS = 0.1
_MIN_LENGTHS_OF_NUMBERS = 3
_MIN_RECURRING_ITEMS = 10
_MIN_SHARE_OF_WANDERING_ITEMS = 0.4


def are_items_in_any_place(baskets: list[list[str]], are_named_as_items: bool) -> bool:
    """Whether the cells are packed to the left, turn up in several columns, and are seldom repeated in a row.

    Answers on one scale also turn up in several columns, but a row repeats them.
    """
    if any("" in basket for basket in baskets):
        return False
    counts = Counter(item for basket in baskets for item in basket)
    n_repeats = sum(len(basket) - len(set(basket)) for basket in baskets)
    if n_repeats > _MAX_SHARE_OF_REPEATS * counts.total():
        return False
    n_lengths = len(set(map(len, baskets)))
    if are_named_as_items and n_lengths > 1:
        return True
    # Measurements share values by chance, and a last column may have gaps. So numbers need more proof than words.
    are_numbers = all(digit_pattern(item).strip("-0.,") == "" for item in counts)
    if are_numbers and (n_lengths < _MIN_LENGTHS_OF_NUMBERS or not all(map(str.isdecimal, counts))):
        return False
    return share_first_and_later(baskets) >= MIN_SHARE_OF_MOVING_ITEMS or recurring_values_wander(baskets)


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
