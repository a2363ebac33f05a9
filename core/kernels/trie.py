"""Prefix trees whose siblings are neighbours, in the order of their items."""

from core.kernels import Array, kernel


@kernel
def child_of(node: int, item: int, first_child: Array, items: Array) -> int:
    """The node's first child with this item or a later one; the end of its children if there is none."""
    low, size = first_child[node] + 0, first_child[node + 1] - first_child[node]
    while size > 0:
        half = size >> 1
        later = items[low + half] < item
        low += (half + 1) * later
        size = size - half - 1 if later else half
    return low
