"""The result of a poll."""
