"""Voter models: utilities u = X w + e over attributes, with the weights w pooled across voters."""
