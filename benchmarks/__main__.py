"""python -m benchmarks [NAME ...]"""

import sys
from importlib import import_module

NAMES = [
    "itemsets",
    "rules",
    "bulk",
    "upload",
    "segments",
    "serving",
    "stalls",
    "parallel",
    "library",
    "top_rules",
    "classifiers",
    "business",
    "questions",
    "recommender",
]

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            raise SystemExit(f"There is no benchmark {name!r}. Choose from: {', '.join(NAMES)}.")
        import_module(f"benchmarks.{name}").main()
