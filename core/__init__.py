"""Rule mining without a server. The names exported here are the public Python interface."""

from core.data.baskets import Baskets
from core.errors import RulemineError
from core.mining.itemsets import Itemsets, frequent_itemsets
from core.rules.loaded import LoadedRuleSet, load_ruleset

__all__ = ["Baskets", "Itemsets", "LoadedRuleSet", "RulemineError", "frequent_itemsets", "load_ruleset"]
