"""Scenarios for a list too long to recount whole: Gaussian errors, a few for each alternative."""

from collections.abc import Callable

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voting.chances import COUNTS, UNSEEN_VOTERS
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.standings import Scenarios, by_proxy, of_scores
from askless_service.engine.voting.votes import Pairwise, Votes

# The rule is applied each time among the leaders by Borda.
_FINALISTS = 16
# A place by majorities moves about this much more than one by Borda, which averages all margins.
_WIDER_THAN_BORDA = 1.25
# A margin moves by about this much for a unit of mean utility, at even odds: 2 φ(0) / √2.
_SLOPE = 0.56
# At other odds p it moves less, as φ(z) / φ(0) is close to 4 p (1 − p) raised to this.
_DENSITY_POWER = 0.8


def sensitivities(margins: Floats, unasked: Floats, voters: float, population: bool) -> Floats:
    """How far margins move for a unit of each of an alternative's two errors.

    One is the fit's error in its mean utility, which all voters share. The other sums the voters'
    own departures from it, which is a third of the variance of each of its open pairs. A
    population has no such departures, and all its pairs are open.
    """
    evenness = np.maximum(1 - np.square(margins / voters), 0)
    if population:
        return np.array([_SLOPE * voters * evenness**_DENSITY_POWER, np.zeros_like(evenness)])
    return np.array([_SLOPE * unasked * evenness**_DENSITY_POWER, np.sqrt(unasked * evenness / 3)])


def estimated(
    rule: Rule,
    outcome: Outcome,
    votes: Votes,
    unasked: Floats,
    fit: FreshFit,
    rng: np.random.Generator,
    population: bool,
) -> Scenarios:
    """Those of an estimated count."""
    margins, voters = votes.margins, votes.voters
    rows = zip(margins, unasked, strict=True)
    totals = np.array([sensitivities(*row, voters, population).sum(1) for row in rows]).T
    shared = fit.errors(COUNTS, rng)[0]
    shared -= shared.mean(1, keepdims=True)
    errors = np.stack((shared, rng.standard_normal(shared.shape)), axis=1)

    def moves(row: int, leaders: Ints) -> Floats:
        among, own = np.ix_(leaders, leaders), errors[row][:, leaders]
        rates = sensitivities(margins[among], unasked[among], voters, population)
        return np.asarray((rates * (own[:, :, None] - own[:, None])).sum(0))

    return _scenarios(rule, outcome, votes, (totals * errors).sum(1), moves)


def resampled(
    rule: Rule,
    outcome: Outcome,
    votes: Votes,
    wins: Floats,
    squares: Floats,
    rng: np.random.Generator,
) -> Scenarios:
    """Those of a population's stated count. `squares` sums the square of each voter's net wins."""
    voters, unseen = votes.voters, UNSEEN_VOTERS * (votes.size**2 - 1) / 3
    variances = np.maximum(squares - votes.net_wins**2 / voters, 0) + unseen * min(
        squares.mean() * 3 / (voters * votes.size**2), 1
    )

    def moves(_row: int, leaders: Ints) -> Floats:
        won = wins[np.ix_(leaders, leaders)]
        variances = np.maximum(won + won.T - np.square(won - won.T) / voters, 0) + UNSEEN_VOTERS
        errors = np.triu(np.sqrt(variances) * rng.standard_normal(won.shape), 1)
        return errors - errors.T

    errors = np.sqrt(variances) * rng.standard_normal((COUNTS, votes.size))
    return _scenarios(rule, outcome, votes, errors, moves)


def of_borda_errors(rule: Rule, outcome: Outcome, votes: Votes, errors: Floats) -> Scenarios:
    """From rows of errors in the Borda scores, each spread evenly over its alternative's pairs."""

    def moves(row: int, leaders: Ints) -> Floats:
        own = 2 * errors[row, leaders] / votes.size
        return np.asarray(own[:, None] - own)

    return _scenarios(rule, outcome, votes, 2 * errors, moves)


def _scenarios(
    rule: Rule, outcome: Outcome, votes: Votes, errors: Floats, moves: Callable[[int, Ints], Floats]
) -> Scenarios:
    """From rows of `errors` in net wins, and each row's `moves` of its leaders' margins."""
    borda = apply(Rule.BORDA, votes).scores
    if rule is Rule.BORDA:
        return of_scores(np.clip(borda + errors / 2, 0, votes.voters * (votes.size - 1)))

    def decide(row: int, leaders: Ints) -> Outcome:
        margins = votes.margins[np.ix_(leaders, leaders)] + moves(row, leaders)
        return apply(rule, Pairwise(margins, votes.voters), quick=True)

    return by_proxy(outcome, borda, _WIDER_THAN_BORDA * errors / 2, _FINALISTS, decide)
