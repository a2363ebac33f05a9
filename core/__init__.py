"""The engine. The names exported here are public; the package `rulemine` offers them too, with much more.

They are imported on first use, so that a program which needs only `core.errors` does not wait for Numba.
"""

from typing import TYPE_CHECKING

from core.lazy import lazy_exports

if TYPE_CHECKING:
    from core.data.baskets import Baskets
    from core.errors import RulemineError
    from core.exports.loaded import LoadedRuleSet, load_ruleset
    from core.mining.itemsets import Itemsets, frequent_itemsets
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "Baskets": "core.data.baskets",
            "Itemsets": "core.mining.itemsets",
            "LoadedRuleSet": "core.exports.loaded",
            "RulemineError": "core.errors",
            "frequent_itemsets": "core.mining.itemsets",
            "load_ruleset": "core.exports.loaded",
        },
    )

__all__ = ["Baskets", "Itemsets", "LoadedRuleSet", "RulemineError", "frequent_itemsets", "load_ruleset"]
