"""Items for a basket, each by its best rule."""

from functools import lru_cache, partial
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

from core.data.ragged import Ragged
from core.data.values import Value, as_text
from core.data.vocabulary import Vocabulary
from core.model import InputModel
from core.rules.picking import pick
from core.rules.ruleset import RuleSet
from core.rules.views import as_object, json_number

_MAX_CACHED_OBJECTS = 20_000
_BYTES_PER_OBJECT = 1500  # a rough size, for the cache's accounts


class Recommending(InputModel):
    limit: int = Field(5, ge=1, le=1000)
    """Most items for a basket."""
    by: str = "confidence"
    """The measure that ranks rules."""
    exclude: Annotated[list[Value], Field(max_length=100_000)] = Field(default_factory=list)
    """Items never to recommend."""
    fill: Literal["popular"] | None = None
    """Top a short list up with best sellers."""


def encode_baskets(vocabulary: Vocabulary, baskets: list[list[Value]]) -> tuple[Ragged, list[list[str]]]:
    """Return, for each basket, the ids of its known items and the names of its unknown ones."""
    known = []
    unknown = []
    for basket in baskets:
        ids_by_name = {name: vocabulary.find(name) for name in map(as_text, basket) if name}
        known.append(sorted({item for item in ids_by_name.values() if item is not None}))
        unknown.append([name for name, item in ids_by_name.items() if item is None])
    return Ragged.from_lists(known), unknown


class _RuleObjectCache:
    """The JSON objects of the rules that were shown last, since the same few win for most baskets.

    `get` takes a rule's position. Answers share the objects, so nobody may change one.
    """

    def __init__(self, ruleset: RuleSet) -> None:
        max_size = min(ruleset.info.n_rules, _MAX_CACHED_OBJECTS)
        self.nbytes = ruleset.nbytes + _BYTES_PER_OBJECT * max_size
        self.get = lru_cache(max_size)(partial(as_object, ruleset))


def recommend(ruleset: RuleSet, baskets: list[list[Value]], options: Recommending) -> list[dict[str, Any]]:
    """Return a JSON object for each basket, with its recommended `items` and the names that were `unknown`."""
    vocabulary = ruleset.vocabulary
    encoded, unknown = encode_baskets(vocabulary, baskets)
    excluded = {item for name in options.exclude for item in vocabulary.resolve(as_text(name))}
    picks = pick(ruleset, encoded, options.limit, options.by, excluded)

    rule_objects = ruleset.cache.get((ruleset.id, "shown"), lambda: _RuleObjectCache(ruleset))
    picked_items = picks.items.tolist()
    all_entries = [
        _entry(vocabulary, item, score, rule_objects.get(position))
        for item, score, position in zip(picked_items, picks.scores.tolist(), picks.rules.tolist(), strict=True)
    ]

    offsets = picks.offsets.tolist()
    results = []
    for basket, unknown_items in enumerate(unknown):
        start = offsets[basket]
        end = offsets[basket + 1]
        entries = all_entries[start:end]
        if options.fill:
            present = {*encoded.at(basket), *picked_items[start:end]}
            entries += _best_sellers(ruleset, options.limit - len(entries), excluded, present)
        results.append({"items": entries, "unknown": unknown_items})
    return results


def _entry(vocabulary: Vocabulary, item: int, score: float, rule: dict[str, Any] | None) -> dict[str, Any]:
    """Return the JSON object of one recommended item. A best seller has no rule."""
    name = vocabulary.names[item]
    entry: dict[str, Any] = {"item": name}
    if vocabulary.has_labels:
        entry["label"] = vocabulary.items[item].label or name
    entry["score"] = json_number(score)
    entry["source"] = "rule" if rule else "popular"
    entry["rule"] = rule
    return entry


def _best_sellers(ruleset: RuleSet, limit: int, excluded: set[int], present: set[int]) -> list[dict[str, Any]]:
    """Return entries for the commonest items that are in neither set. An item's score is its support."""
    vocabulary = ruleset.vocabulary
    candidates = (item for item in vocabulary.by_popularity if item not in excluded and item not in present)
    entries = []
    for item in islice(candidates, limit):
        support = vocabulary.items[item].n_rows / ruleset.info.n_rows
        entries.append(_entry(vocabulary, item, support, rule=None))
    return entries
