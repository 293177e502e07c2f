"""Polls: their state, alternatives, attributes and backups."""
