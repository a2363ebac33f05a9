"""Items for a basket, each by its best rule."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from pydantic import Field

from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.data.where import Value, as_text
from core.model import InputModel
from core.rules.picking import pick
from core.rules.ruleset import RuleSet
from core.rules.views import as_object, json_number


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
    """The known items' ids, and the unknown items."""
    known, unknown = [], []
    for basket in baskets:
        ids = {text: vocabulary.find(text) for text in map(as_text, basket) if text}
        known.append(sorted({item for item in ids.values() if item is not None}))
        unknown.append([text for text, item in ids.items() if item is None])
    return Ragged.from_lists(known), unknown


class _ShownRules:
    """The objects of the rules that were shown last, since the same few win for most baskets. They are shared."""

    def __init__(self, ruleset: RuleSet) -> None:
        most = min(ruleset.info.n_rules, 20_000)
        self.nbytes = ruleset.nbytes + 1500 * most
        self.get = lru_cache(most)(partial(as_object, ruleset))


def recommend(ruleset: RuleSet, baskets: list[list[Value]], options: Recommending) -> list[dict[str, Any]]:
    vocabulary = ruleset.vocabulary
    encoded, unknown = encode_baskets(vocabulary, baskets)
    excluded = {item for name in options.exclude for item in vocabulary.resolve(as_text(name))}
    picks = pick(ruleset, encoded, options.limit, options.by, excluded)

    def entry(item: int, score: float, rule: dict[str, Any] | None) -> dict[str, Any]:
        label = {"label": vocabulary.items[item].label or vocabulary.names[item]} if vocabulary.has_labels else {}
        source = "rule" if rule else "popular"
        return {"item": vocabulary.names[item], **label, "score": json_number(score), "source": source, "rule": rule}

    picked, offsets = picks.items.tolist(), picks.offsets.tolist()
    shown = ruleset.cache.get((ruleset.id, "shown"), lambda: _ShownRules(ruleset))
    entries = list(map(entry, picked, picks.scores.tolist(), map(shown.get, picks.rules.tolist())))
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
