"""Finding the rules whose whole antecedent is in a basket, without looking at the others."""

from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.buffers import doubled
from core.kernels.projection import shell_sort
from core.kernels.trie import push_children, stack_size


class Trie(NamedTuple):
    """Antecedents as a prefix tree, numbered breadth first from the empty one, so that siblings are neighbours."""

    items: Array  # of each node, ascending among siblings
    first_child: Array
    first_rule: Array
    rules: Array  # those of node v are rules[first_rule[v]:first_rule[v + 1]]


def build_trie(antecedents: Ragged) -> Trie:
    lengths, nodes = antecedents.lengths, np.zeros(antecedents.size, np.int64)
    keys, n_nodes = [np.empty(0, np.int64)], 1
    growing = np.arange(antecedents.size)
    for depth in range(lengths.max(initial=0)):
        growing = growing[lengths[growing] > depth]
        steps = nodes[growing] << 32 | antecedents.values[antecedents.offsets[growing] + depth]
        distinct, numbers = np.unique(steps, return_inverse=True)
        nodes[growing] = n_nodes + numbers
        keys.append(distinct)
        n_nodes += len(distinct)
    edges, every_node = np.concatenate(keys), np.arange(n_nodes + 1)
    rules = np.argsort(nodes, kind="stable")
    parts = (
        np.append(0, edges),
        np.searchsorted(edges >> 32, every_node) + 1,
        np.searchsorted(nodes[rules], every_node),
        rules,
    )
    return Trie(*(part.astype(np.int32) for part in parts))


def match(trie: Trie, baskets: Ragged) -> Ragged:
    """For each basket, the rules that fire, in order."""
    return Ragged(*_match(*trie, *baskets))


@kernel
def _match(
    items: Array, first_child: Array, first_rule: Array, rules: Array, offsets: Array, values: Array
) -> tuple[Array, Array]:
    fired_offsets = np.zeros(len(offsets), np.int64)
    fired = np.empty(1024, np.int32)
    stack = np.empty((stack_size(offsets, len(items)), 2), np.int64)
    n_fired = 0
    for basket in range(len(offsets) - 1):
        stack[0, 0], stack[0, 1], top, end = 0, offsets[basket], 1, offsets[basket + 1]
        while top:
            top -= 1
            node, entry = stack[top, 0], stack[top, 1]
            while n_fired + first_rule[node + 1] - first_rule[node] > len(fired):
                fired = doubled(fired)
            for i in range(first_rule[node], first_rule[node + 1]):
                fired[n_fired] = rules[i]
                n_fired += 1
            top = push_children(node, items, first_child, values, entry, end, stack, top)
        shell_sort(fired, fired, fired_offsets[basket], n_fired)
        fired_offsets[basket + 1] = n_fired
    return fired_offsets, fired[:n_fired]
