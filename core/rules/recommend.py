"""Items for a basket: each by its best rule or, from a recommender, by the sum of its rules' weights."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice, pairwise
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from orjson import Fragment
from pydantic import Field

from core.data.ragged import Ragged
from core.data.values import Value, as_text
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput
from core.kernels import Array
from core.model import InputModel
from core.rules.picking import pick
from core.rules.ruleset import RECOMMENDER, RuleSet, RuleSetInfo
from core.rules.summing import WeightIndex
from core.rules.views import as_object, json_number

Json = dict[str, Any]

DEFAULT_MEASURE = "confidence"
_MAX_CACHED_RULES = 50_000
_BYTES_PER_RULE = 700  # a rough size, for the cache's accounts


class Recommending(InputModel):
    limit: int = Field(5, ge=1, le=1000)
    """Most items for a basket."""
    by: str = DEFAULT_MEASURE
    """The measure that ranks rules. A recommender needs none."""
    exclude: Annotated[list[Value], Field(max_length=100_000)] = Field(default_factory=list)
    """Items never to recommend."""
    allow: Annotated[list[Value], Field(max_length=100_000)] | None = None
    """The only items to recommend, such as those in stock."""
    fill: Literal["popular"] | None = None
    """Top a short list up with best sellers. A recommender always does."""


def encode_baskets(vocabulary: Vocabulary, baskets: list[list[Value]]) -> tuple[Ragged, list[list[str]]]:
    """Return, for each basket, the ids of its known items and the names of its unknown ones."""
    known = []
    unknown = []
    for basket in baskets:
        ids_by_name = {name: vocabulary.find(name) for name in map(as_text, basket) if name}
        known.append(sorted({item for item in ids_by_name.values() if item is not None}))
        unknown.append([name for name, item in ids_by_name.items() if item is None])
    return Ragged.from_lists(known), unknown


class _RuleTexts:
    """The JSON of the rules that were shown last, since the same ones win for most baskets. `get` takes a position."""

    def __init__(self, ruleset: RuleSet) -> None:
        max_size = min(ruleset.info.n_rules, _MAX_CACHED_RULES)
        self.nbytes = ruleset.nbytes + _BYTES_PER_RULE * max_size
        self.get = lru_cache(max_size)(partial(_rule_text, ruleset))


def _rule_text(ruleset: RuleSet, position: int) -> Fragment:
    # Decoding makes a copy of the right size. orjson's own bytes keep their whole buffer.
    return Fragment(orjson.dumps(as_object(ruleset, position)).decode())


def recommend(ruleset: RuleSet, baskets: list[list[Value]], options: Recommending) -> list[Json]:
    """Return a JSON object for each basket, with its recommended `items` and the names that were `unknown`."""
    return orjson.loads(orjson.dumps(recommend_for_orjson(ruleset, baskets, options)))


def recommend_for_orjson(ruleset: RuleSet, baskets: list[list[Value]], options: Recommending) -> list[Json]:
    """Like `recommend`, but each rule is already written as JSON, in a form that only orjson takes."""
    encoded, unknown = encode_baskets(ruleset.vocabulary, baskets)
    is_excluded = _excluded(ruleset.vocabulary, options)
    rule_texts = ruleset.cache.get((ruleset.id, "shown"), lambda: _RuleTexts(ruleset))
    rank = _by_sums if ruleset.info.kind == RECOMMENDER else _by_best_rules
    lists = rank(ruleset, encoded, options, is_excluded, rule_texts.get)
    return [{"items": entries, "unknown": names} for entries, names in zip(lists, unknown, strict=True)]


def check_measure(info: RuleSetInfo, by: str) -> None:
    if info.kind == RECOMMENDER and by not in (DEFAULT_MEASURE, "weight"):
        raise InvalidInput("invalid_parameter", "A recommender ranks items by their rules' weights. Leave `by` out.")


def _excluded(vocabulary: Vocabulary, options: Recommending) -> Array:
    """Return a mask of the items that must not be recommended."""
    is_excluded = np.zeros(len(vocabulary.items), np.bool_)
    if options.allow is not None:
        is_excluded[:] = True
        is_excluded[_item_ids(vocabulary, options.allow)] = False
    if options.exclude:
        is_excluded[_item_ids(vocabulary, options.exclude)] = True
    return is_excluded


def _item_ids(vocabulary: Vocabulary, names: list[Value]) -> list[int]:
    """A stock list may have products that were never sold, so a name that means no item is no error."""
    return [item for name in names for item in vocabulary.resolve_in_any_case(as_text(name))]


def _by_sums(
    ruleset: RuleSet, baskets: Ragged, options: Recommending, is_excluded: Array, rule_at: Callable[[int], Fragment]
) -> list[list[Json]]:
    check_measure(ruleset.info, options.by)
    sums = WeightIndex.of(ruleset).top(baskets, options.limit, is_excluded)
    lists = []
    for row in zip(sums.items.tolist(), sums.scores.tolist(), sums.reasons.tolist(), strict=True):
        entries = []
        for item, score, positions in zip(*row, strict=True):
            if item < 0:
                break
            rules = [rule_at(position) for position in positions if position >= 0]
            entry = _entry(ruleset.vocabulary, item, score, rules[0] if rules else None)
            entry["rules"] = rules
            entries.append(entry)
        lists.append(entries)
    return lists


def _by_best_rules(
    ruleset: RuleSet, baskets: Ragged, options: Recommending, is_excluded: Array, rule_at: Callable[[int], Fragment]
) -> list[list[Json]]:
    picks = pick(ruleset, baskets, options.limit, options.by, is_excluded)
    picked_items = picks.items.tolist()
    all_entries = [
        _entry(ruleset.vocabulary, item, score, rule_at(position))
        for item, score, position in zip(picked_items, picks.scores.tolist(), picks.rules.tolist(), strict=True)
    ]
    lists = []
    for basket, (start, end) in enumerate(pairwise(picks.offsets.tolist())):
        entries = all_entries[start:end]
        if options.fill:
            present = {*baskets.at(basket), *picked_items[start:end]}
            entries += _best_sellers(ruleset, options.limit - len(entries), is_excluded, present)
        lists.append(entries)
    return lists


def _entry(vocabulary: Vocabulary, item: int, score: float, rule: Fragment | None) -> Json:
    """Return the JSON object of one recommended item. A best seller has no rule."""
    name = vocabulary.names[item]
    entry: dict[str, Any] = {"item": name}
    if vocabulary.has_labels:
        entry["label"] = vocabulary.items[item].label or name
    entry["score"] = json_number(score)
    entry["source"] = "rule" if rule else "popular"
    entry["rule"] = rule
    return entry


def _best_sellers(ruleset: RuleSet, limit: int, is_excluded: Array, present: set[int]) -> list[Json]:
    """Return entries for the commonest items that are neither excluded nor present. An item's score is its support."""
    vocabulary = ruleset.vocabulary
    candidates = (item for item in vocabulary.by_popularity if not is_excluded[item] and item not in present)
    entries = []
    for item in islice(candidates, limit):
        support = vocabulary.items[item].n_rows / ruleset.info.n_rows
        entries.append(_entry(vocabulary, item, support, rule=None))
    return entries
