"""Fitting a recommender's weighted rules, choosing its settings, and testing it on later baskets."""
