"""Find rules in your data, and predict from them, with no server.

    orders = rulemine.read("orders.csv", basket_column="order", item_column="product")
    rules = rulemine.mine(orders, "apriori", min_support=0.02)
    rules.recommend([["pasta"]])

The names in `__all__` are the public interface. Each is imported on first use, so that `import rulemine` is quick.
"""

from typing import TYPE_CHECKING

from rulemine._own_core import check_core_is_ours

check_core_is_ours()

if TYPE_CHECKING:
    from core.data.baskets import Baskets
    from core.errors import RulemineError
    from core.mining.itemsets import Itemsets, frequent_itemsets
    from rulemine._client import Client
    from rulemine._dataset import Dataset, DataWarning, read
    from rulemine._estimator import RuleClassifier
    from rulemine._mining import mine
    from rulemine._results import Output, RuleSet, load
else:
    from core.lazy import lazy_exports

    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "Baskets": "core.data.baskets",
            "Client": "rulemine._client",
            "DataWarning": "rulemine._dataset",
            "Dataset": "rulemine._dataset",
            "Itemsets": "core.mining.itemsets",
            "Output": "rulemine._results",
            "RuleClassifier": "rulemine._estimator",
            "RuleSet": "rulemine._results",
            "RulemineError": "core.errors",
            "frequent_itemsets": "core.mining.itemsets",
            "load": "rulemine._results",
            "mine": "rulemine._mining",
            "read": "rulemine._dataset",
        },
    )

__all__ = [
    "Baskets",
    "Client",
    "DataWarning",
    "Dataset",
    "Itemsets",
    "Output",
    "RuleClassifier",
    "RuleSet",
    "RulemineError",
    "frequent_itemsets",
    "load",
    "mine",
    "read",
]
