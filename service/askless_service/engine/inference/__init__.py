"""Expectation propagation (EP): Gaussian utilities given "a beats b" constraints."""
