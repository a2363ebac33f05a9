"""The kinds of job. A new one is a module with a KIND, and an entry here; the API follows from its models."""

from typing import Any

from core.jobs import apriori, itemsets
from core.jobs.kind import Kind

KINDS: dict[str, Kind[Any]] = {kind.name: kind for kind in (apriori.KIND, itemsets.KIND)}
