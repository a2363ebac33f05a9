"""Rule mining without a server. The names exported here are the public Python interface."""

from core.data.baskets import Baskets
from core.errors import RulemineError
from core.mining.itemsets import Itemsets, frequent_itemsets

__all__ = ["Baskets", "Itemsets", "RulemineError", "frequent_itemsets"]
