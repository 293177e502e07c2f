"""What a poll is to find out, and the questions that settle it."""
