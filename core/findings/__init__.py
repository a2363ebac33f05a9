"""Choosing a few distinct answers from many significant rules, and putting them in words."""
