"""Weka's Apriori, quirks included. No other kind of job uses anything here."""
