"""Distributions over rankings."""
