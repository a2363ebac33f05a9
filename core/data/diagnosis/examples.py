"""The examples that a warning shows."""

from collections.abc import Sequence

from core.model import MAX_EXAMPLES

_MAX_LENGTH = 200


def as_examples(texts: Sequence[str], max_examples: int = MAX_EXAMPLES) -> list[str]:
    """The first few texts, each cut short if it is a long row or cell."""
    return [text[:_MAX_LENGTH] for text in texts[:max_examples]]
