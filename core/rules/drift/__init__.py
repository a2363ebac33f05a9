"""Drift: how new data differs from the data that a rule set was found in."""
