"""One voter's questions and answers."""
