"""Items for a basket, each by its best rule."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.data.where import Value, as_text
from core.errors import InvalidInput, quote
from core.kernels import Array, kernel
from core.model import Strict
from core.rules.matching import match, trie_of
from core.rules.ruleset import CHUNK_RULES, NEGATIONS, RuleSet
from core.rules.views import as_objects, strict

# For these the best rule is the one with the least.
_LOWER_IS_BETTER = {"fisher_p", "log10_p", "p_value", "adjusted_p_value", "ccs", "imbalance_ratio"}
_BASKETS_AT_ONCE = 256  # bounds the memory for the rules that fire


class Recommending(Strict):
    limit: int = Field(5, ge=1, le=1000)
    """Most items for a basket."""
    by: str = "confidence"
    """The measure that ranks rules."""
    exclude: Annotated[list[Value], Field(max_length=100_000)] = []
    """Items never to recommend."""
    fill: Literal["popular"] | None = None
    """Top a short list up with best sellers."""


class Picks(NamedTuple):
    """Recommendations by basket, best first."""

    offsets: Array
    items: Array
    rules: Array  # positions
    merits: Array  # higher is better


def pick(ruleset: RuleSet, baskets: Ragged, options: Recommending) -> Picks:
    if options.by == "redundant":
        raise InvalidInput("unknown_measure", f"Rules cannot be ranked by {quote(options.by)}. Try 'confidence'.")
    if NEGATIONS[0] in ruleset.chunk(0).columns:
        raise InvalidInput("negated_rules", "These rules have negated sides, so they cannot recommend. Use /predict.")
    barred = np.zeros(len(ruleset.vocabulary.items), np.bool_)
    for name in options.exclude:
        barred[ruleset.vocabulary.meant_by(as_text(name))] = True
    shape = baskets.size, min(options.limit, len(barred))
    items, rules, merits = np.full(shape, -1, np.int32), np.empty(shape, np.int64), np.empty(shape)
    for number in range(ruleset.n_chunks):
        trie, consequents = trie_of(ruleset, number), ruleset.chunk(number).consequents
        merit = _merits(ruleset, number, options.by)
        for start in range(0, baskets.size, _BASKETS_AT_ONCE):
            offsets = baskets.offsets[start : start + _BASKETS_AT_ONCE + 1]
            fired = match(trie, Ragged(offsets, baskets.values))
            _keep_best(
                *fired, offsets, baskets.values, *consequents, merit, number * CHUNK_RULES, barred,
                items[start:], rules[start:], merits[start:],
            )  # fmt: skip
    found = items >= 0
    return Picks(np.append(0, found.sum(axis=1).cumsum()), items[found], rules[found], merits[found])


def _merits(ruleset: RuleSet, number: int, by: str) -> Array:
    def make() -> Array:
        keys = ruleset.sort_keys(ruleset.chunk(number), by)
        return np.where(np.isnan(keys), -np.inf, -keys if by in _LOWER_IS_BETTER else keys)

    return ruleset.memo.get((ruleset.id, "merit", number, by), make)


def scores(ruleset: RuleSet, picks: Picks, by: str) -> Array:
    return ruleset.values(ruleset.take(picks.rules), by)


@kernel
def _keep_best(
    fired_offsets: Array,
    fired: Array,
    offsets: Array,
    values: Array,
    consequent_offsets: Array,
    consequent_items: Array,
    merit: Array,
    first_position: int,
    barred: Array,
    items: Array,
    rules: Array,
    merits: Array,
) -> None:
    """Merge the fired rules' items into each basket's sorted list. Ties go to the earlier rule."""
    limit = items.shape[1]
    taken = barred.copy()
    for basket in range(len(offsets) - 1):
        for entry in range(offsets[basket], offsets[basket + 1]):
            taken[values[entry]] = True
        for i in range(fired_offsets[basket], fired_offsets[basket + 1]):
            score, position = merit[fired[i]], first_position + fired[i]
            if items[basket, limit - 1] >= 0 and score < merits[basket, limit - 1]:
                continue
            for entry in range(consequent_offsets[fired[i]], consequent_offsets[fired[i] + 1]):
                item = consequent_items[entry]
                if taken[item]:
                    continue
                # The item can only take its own place, a free one, or the last.
                place = 0
                while place < limit - 1 and items[basket, place] >= 0 and items[basket, place] != item:
                    place += 1
                for ahead in range(place, -1, -1):
                    held = merits[basket, ahead]
                    if items[basket, ahead] >= 0 and (
                        held > score or (held == score and rules[basket, ahead] <= position)
                    ):
                        break
                    if ahead < place:
                        items[basket, ahead + 1], rules[basket, ahead + 1] = items[basket, ahead], rules[basket, ahead]
                        merits[basket, ahead + 1] = held
                    items[basket, ahead], rules[basket, ahead], merits[basket, ahead] = item, position, score
        for entry in range(offsets[basket], offsets[basket + 1]):
            taken[values[entry]] = barred[values[entry]]


def encode_baskets(vocabulary: Vocabulary, baskets: list[list[Value]]) -> tuple[Ragged, list[list[str]]]:
    """The known items' ids, and the unknown items."""
    known, unknown = [], []
    for basket in baskets:
        ids = {text: vocabulary.find(text) for text in map(as_text, basket) if text}
        known.append(sorted({item for item in ids.values() if item is not None}))
        unknown.append([text for text, item in ids.items() if item is None])
    return Ragged.from_lists(known), unknown


def recommend(ruleset: RuleSet, baskets: list[list[Value]], options: Recommending) -> list[dict[str, Any]]:
    vocabulary = ruleset.vocabulary
    encoded, unknown = encode_baskets(vocabulary, baskets)
    picks = pick(ruleset, encoded, options)

    def entry(item: int, score: float, rule: dict[str, Any] | None) -> dict[str, Any]:
        label = {"label": vocabulary.items[item].label or vocabulary.names[item]} if vocabulary.has_labels else {}
        source = "rule" if rule else "popular"
        return {"item": vocabulary.names[item], **label, "score": strict(score), "source": source, "rule": rule}

    picked, offsets = picks.items.tolist(), picks.offsets.tolist()
    entries = list(map(entry, picked, scores(ruleset, picks, options.by).tolist(), as_objects(ruleset, picks.rules)))
    excluded = {item for name in options.exclude for item in vocabulary.meant_by(as_text(name))}
    results = []
    for basket, strangers in enumerate(unknown):
        start, stop = offsets[basket : basket + 2]
        found = entries[start:stop]
        if options.fill:
            others = _best_sellers(vocabulary, excluded, {*encoded.at(basket), *picked[start:stop]})
            for _, item in zip(range(options.limit - len(found)), others, strict=False):
                found.append(entry(item, vocabulary.items[item].n_rows / ruleset.info.n_rows, None))
        results.append({"items": found, "unknown": strangers})
    return results


def _best_sellers(vocabulary: Vocabulary, excluded: set[int], taken: set[int]) -> Iterator[int]:
    return (item for item in vocabulary.by_popularity if item not in excluded and item not in taken)
