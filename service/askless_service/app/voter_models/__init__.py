"""Voter models: what the attributes of alternatives are worth to each voter."""
