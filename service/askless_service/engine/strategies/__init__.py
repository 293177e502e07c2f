"""Ways to choose the next question."""
