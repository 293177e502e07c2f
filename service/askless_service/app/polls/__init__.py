"""Polls: their state, alternatives, attributes, settings and when their refits are due."""
