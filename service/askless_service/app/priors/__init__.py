"""Priors: their messages, their fits and their publication."""
