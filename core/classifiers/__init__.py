"""The methods of classification. A new one is a module with a METHOD, and an entry here."""

from typing import Any

from core.classifiers import cba, significant
from core.classifiers.training import Method

METHODS: dict[str, Method[Any]] = {module.METHOD.name: module.METHOD for module in (significant, cba)}
