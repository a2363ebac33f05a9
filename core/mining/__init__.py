"""The searches: itemsets, and rules from them."""
