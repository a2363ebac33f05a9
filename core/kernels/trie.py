"""Prefix trees whose siblings are neighbours, in the order of their items."""

from core.kernels import Array, int64, kernel


@kernel
def find_child(node: int, item: int, first_child: Array, items: Array) -> int:
    """The node's first child with this item or a later one; the end of its children if there is none."""
    low, size = first_child[node] + 0, first_child[node + 1] - first_child[node]
    while size > 0:
        half = size >> 1
        later = items[low + half] < item
        low += (half + 1) * later
        size = size - half - 1 if later else half
    return low


@kernel
def stack_size(offsets: Array, n_nodes: int) -> int:
    """Room for a walk of any of these baskets: a node comes on the stack once, and at each depth an entry does."""
    longest = 0
    for basket in range(len(offsets) - 1):
        longest = max(longest, offsets[basket + 1] - offsets[basket])
    return min(n_nodes, longest * (longest + 1) // 2 + 1)


@kernel
def push_children(
    node: int, items: Array, first_child: Array, values: Array, entry: int, end: int, stack: Array, top: int
) -> int:
    """Stack the children whose item is in values[entry:end], each with the entry after it. Returns the new top."""
    child, stop = int64(first_child[node]), int64(first_child[node + 1])
    while child < stop and entry < end:
        if values[entry] < items[child]:
            entry += 1
        elif values[entry] == items[child]:
            stack[top, 0], stack[top, 1] = child, entry + 1
            top, child, entry = top + 1, child + 1, entry + 1
        else:
            child, high = child + 1, stop
            while child < high:
                middle = (child + high) >> 1
                if items[middle] < values[entry]:
                    child = middle + 1
                else:
                    high = middle
    return top
