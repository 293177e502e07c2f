"""Replays of real ballots, which count the questions that each method asks."""
