"""Priors: their messages, their fits and when those are due."""
