"""Finding the rules whose whole antecedent is in a basket, without looking at the others."""

from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.buffers import doubled
from core.kernels.projection import shell_sort
from core.kernels.trie import push_children, stack_size

_ITEM_BITS = 32  # An edge of the tree is one int64: the parent node in the high bits, and the item in these low ones.
_INITIAL_CAPACITY = 1024


class Trie(NamedTuple):
    """Antecedents as a prefix tree. All its arrays are int32.

    Node 0 is the empty antecedent. Nodes are numbered breadth first, so that siblings are neighbours.
    """

    items: Array  # n_nodes: the item that each node adds to its parent's, ascending among siblings
    first_child: Array  # n_nodes + 1: a node's children are first_child[node]:first_child[node + 1]
    first_rule: Array  # n_nodes + 1: a node's rules are rules[first_rule[node]:first_rule[node + 1]]
    rules: Array  # n_rules: the rules' numbers, grouped by the node of their antecedent, and ascending in each group


def build_trie(antecedents: Ragged) -> Trie:
    """Build the tree a level at a time. A rule's number is its position in `antecedents`."""
    lengths = antecedents.lengths
    node_of_rule = np.zeros(antecedents.size, np.int64)  # Every rule starts at the root, and moves down.
    unfinished = np.arange(antecedents.size)
    edges_by_level = [np.empty(0, np.int64)]
    n_nodes = 1
    for depth in range(lengths.max(initial=0)):
        unfinished = unfinished[lengths[unfinished] > depth]
        next_items = antecedents.values[antecedents.offsets[unfinished] + depth]
        edge_of_rule = node_of_rule[unfinished] << _ITEM_BITS | next_items
        # Each distinct edge leads to a new node. They come sorted by parent, and then by item.
        new_edges, edge_numbers = np.unique(edge_of_rule, return_inverse=True)
        node_of_rule[unfinished] = n_nodes + edge_numbers
        edges_by_level.append(new_edges)
        n_nodes += len(new_edges)

    edges = np.concatenate(edges_by_level)  # Edge i leads to node i + 1.
    parents = edges >> _ITEM_BITS
    items = np.append(0, edges).astype(np.int32)  # The cast keeps the low bits. The root's item is never read.
    nodes = np.arange(n_nodes + 1)
    first_child = np.searchsorted(parents, nodes) + 1
    rules = np.argsort(node_of_rule, kind="stable")
    first_rule = np.searchsorted(node_of_rule[rules], nodes)
    return Trie(items, first_child.astype(np.int32), first_rule.astype(np.int32), rules.astype(np.int32))


def match(trie: Trie, baskets: Ragged) -> Ragged:
    """Return, for each basket, the ascending numbers of the rules whose antecedent it holds."""
    # Numba is handed a plain tuple sooner than a named one, which matters for a single basket.
    offsets, rules = _match(tuple(trie), baskets.offsets, baskets.values)
    return Ragged(offsets, rules)


@kernel
def _match(trie: tuple[Array, ...], basket_offsets: Array, basket_items: Array) -> tuple[Array, Array]:
    """Walk the tree with each basket, and return the offsets (int64) and values (int32) of the lists of rules.

    `trie` has the fields of a `Trie`. `basket_offsets` (int64, n_baskets + 1) bounds each basket's `basket_items`
    (int32, ascending).
    """
    items, first_child, first_rule, rules = trie
    matched_offsets = np.zeros(len(basket_offsets), np.int64)
    matched = np.empty(_INITIAL_CAPACITY, np.int32)
    n_matched = 0
    # A row holds a node to visit, and the entry of the basket from which its children may match.
    stack = np.empty((stack_size(basket_offsets, len(items)), 2), np.int64)

    for basket in range(len(basket_offsets) - 1):
        end = basket_offsets[basket + 1]
        stack[0, 0] = 0
        stack[0, 1] = basket_offsets[basket]
        top = 1
        while top:
            top -= 1
            node = stack[top, 0]
            entry = stack[top, 1]
            n_node_rules = first_rule[node + 1] - first_rule[node]
            while n_matched + n_node_rules > len(matched):
                matched = doubled(matched)
            for i in range(first_rule[node], first_rule[node + 1]):
                matched[n_matched] = rules[i]
                n_matched += 1
            top = push_children(node, items, first_child, basket_items, entry, end, stack, top)
        # The walk finds rules in the order of the tree. Each rule's number is its own sort key.
        shell_sort(matched, matched, matched_offsets[basket], n_matched)
        matched_offsets[basket + 1] = n_matched
    return matched_offsets, matched[:n_matched]
