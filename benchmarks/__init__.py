"""Speed, memory and accuracy, beside other programs in the same run. See docs/benchmarks.md."""
