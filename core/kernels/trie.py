"""Searching a prefix tree (a trie) of itemsets that is held in two integer arrays.

Nodes are numbered so that siblings are neighbours, in the order of their items.

- `items` (n_nodes) holds the item that each node adds to its parent's itemset.
- `first_child` (n_nodes + 1) says that the children of a node are first_child[node]:first_child[node + 1].
"""

from core.kernels import Array, int64, kernel

# The columns of the stack of a walk.
_NODE = 0
_NEXT_ENTRY = 1  # the position in the basket from which the node's children may match


@kernel
def find_child(node: int, item: int, first_child: Array, items: Array) -> int:
    """Return the node's first child with this item or a later one, or the end of its children if there is none."""
    # A binary search without a branch in it.
    low = int64(first_child[node])
    size = first_child[node + 1] - first_child[node]
    while size > 0:
        half = size >> 1
        is_in_upper_half = items[low + half] < item
        low += (half + 1) * is_in_upper_half
        size = size - half - 1 if is_in_upper_half else half
    return low


@kernel
def stack_size(offsets: Array, n_nodes: int) -> int:
    """Return how many rows of stack suffice to walk the tree with any of the baskets that `offsets` (int64) bounds.

    A node comes on the stack at most once. So does each of a basket's remaining items, at each depth.
    """
    longest = 0
    for basket in range(len(offsets) - 1):
        longest = max(longest, offsets[basket + 1] - offsets[basket])
    return min(n_nodes, longest * (longest + 1) // 2 + 1)


@kernel
def push_children(
    node: int, items: Array, first_child: Array, values: Array, entry: int, end: int, stack: Array, top: int
) -> int:
    """Push the node's children whose item is in the rest of a basket, and return the new top of the stack.

    The rest of the basket is values[entry:end] (int32, ascending). This writes rows of `stack` (int64, stack_size x 2)
    from `top` on. Each holds a child and the entry that follows the child's item.
    """
    child = int64(first_child[node])
    children_end = int64(first_child[node + 1])
    while child < children_end and entry < end:
        if values[entry] < items[child]:
            entry += 1
        elif values[entry] == items[child]:
            stack[top, _NODE] = child
            stack[top, _NEXT_ENTRY] = entry + 1
            top += 1
            child += 1
            entry += 1
        else:
            # A node may have far more children than a basket has items, so skip ahead by binary search.
            child += 1
            high = children_end
            while child < high:
                middle = (child + high) >> 1
                if items[middle] < values[entry]:
                    child = middle + 1
                else:
                    high = middle
    return top
