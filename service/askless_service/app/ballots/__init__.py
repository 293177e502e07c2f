"""Ballots, from any source to the profile that a fit or a tally reads."""
