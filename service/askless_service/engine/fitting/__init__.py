"""Priors learnt from ballots."""
