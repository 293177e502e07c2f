"""When a prior is due to be fitted again."""

# A prior from fewer ballots than this would say too much about each of them.
FEWEST_BALLOTS = 10
GROWTH = 0.1


def changes_until_refit(
    fitted_on: int, growth: float = GROWTH, fewest: int = FEWEST_BALLOTS
) -> int:
    """How many ballots must be cast or withdrawn after a fit on `fitted_on` of them."""
    return max(fewest - fitted_on, int(fitted_on * growth), 1)
