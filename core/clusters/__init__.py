"""Clustering a table, and describing its clusters in rules."""
