"""Voter models, and the decisions that they make."""
