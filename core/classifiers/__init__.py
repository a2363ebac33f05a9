"""The methods of classification. A new method is a module with a METHOD, and an entry here."""

from typing import Any

from core.classifiers import arc_pan, cba, cccs, cmar, farmer, rcbt, scorecard, significant
from core.classifiers.training import Method

# The first is the default.
METHODS: dict[str, Method[Any]] = {
    module.METHOD.name: module.METHOD for module in (scorecard, significant, cba, cmar, cccs, arc_pan, farmer, rcbt)
}
