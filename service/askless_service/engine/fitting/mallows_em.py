"""Expectation maximisation for Mallows mixtures. One Mallows model is a mixture of one."""

from dataclasses import dataclass
from math import exp, inf

import numpy as np
from scipy.optimize import brentq

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.mallows_ballots import Expectation, MallowsBallots
from askless_service.engine.priors.mallows import Mallows, mean_jumps, powers
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.voting.kemeny import ITERATIONS, kemeny

# A fit starts from this φ, and each component of a mixture has a pseudo-count of one voter at it.
NEUTRAL_PHI = 0.5
# A component with fewer voters would give their ballots away, and is dropped.
FEWEST_VOTERS = 5

# A fit has settled when the log likelihood per voter gains less than this. That is far less than
# would save a question.
_TOLERANCE = 1e-4
# With loose ballots: the bold steps at the start, the steps without gain that end a fit, and the
# largest share of their information that is taken to be missing.
_BOLD_STEPS, _PATIENCE, _MOST_MISSING = 6, 2, 0.9


@dataclass(frozen=True)
class Climb:
    """Where EM stopped. `log_likelihoods` has one entry for each ballot."""

    mixture: MallowsMixture
    log_likelihoods: Floats
    iterations: int
    converged: bool


def climb(
    ballots: MallowsBallots,
    counts: Floats,
    mixture: MallowsMixture,
    limit: int,
    *,
    prove: bool = False,
) -> Climb:
    """At most `limit` steps from `mixture`, if ballot i has `counts[i]` voters.

    To `prove` is to add a step whose references must be exact for the fit to have converged.
    Only that step runs branch and cut.
    """
    sampled = len(ballots.loose) > 0
    best, stalled, steps, proved = -inf, 0, 0, False
    while True:
        expected, logs, shares = _expect(ballots, mixture)
        total = float(counts @ logs)
        stalled = stalled + 1 if total <= best + _TOLERANCE * counts.sum() else 0
        bold = sampled and steps < _BOLD_STEPS
        best = -inf if bold else max(best, total)
        settled = stalled >= (_PATIENCE if sampled else 1)
        if settled or steps == limit:
            break
        before = len(mixture.components)
        mixture, proved = _maximise(ballots, shares * counts, mixture, expected, bold, 0)
        best, steps = best if len(mixture.components) == before else -inf, steps + 1
    if prove and not proved:
        iterations = ITERATIONS // len(expected)
        mixture, proved = _maximise(ballots, shares * counts, mixture, expected, False, iterations)
        logs, steps = _expect(ballots, mixture)[1], steps + 1
    return Climb(mixture, logs, steps, settled and proved and ballots.whole)


def distance(wins: Floats, ranks: Ints) -> float:
    """The wins that defy the ranking in which alternative a has the place `ranks[a]`."""
    return float(wins[ranks[:, None] > ranks].sum())


def likeliest_phi(defiant: float, exposure: Floats) -> float:
    """The φ that maximises φ^defiant / ∏ [i + 1]^exposure[i], where [n] = 1 + … + φ^(n − 1).

    Whole rankings expose every i once each. If no pair is defiant, the maximum would be at zero,
    so a quarter of a pair is counted instead.
    """
    size = len(exposure)
    uniform = float(exposure @ np.arange(size)) / 2
    defiant = max(defiant, min(uniform, 1) / 4)
    if defiant >= uniform * (1 - 1e-12) or uniform < 1e-9:
        return 1.0

    def excess(log_phi: float) -> float:
        return float(exposure @ mean_jumps(exp(log_phi), size)) - defiant

    return exp(brentq(excess, -100, 0, xtol=1e-10))


def _expect(
    ballots: MallowsBallots, mixture: MallowsMixture
) -> tuple[list[Expectation], Floats, Floats]:
    """Each component's E-step, each ballot's log likelihood, and each component's share of it."""
    expected = ballots.expect(mixture.components)
    joint = np.array([each.log_likelihoods for each in expected])
    joint += np.log(np.maximum(mixture.weights, 1e-12))[:, None]
    peak = joint.max(axis=0)
    odds = np.exp(joint - peak)
    totals = odds.sum(axis=0)
    return expected, peak + np.log(totals), odds / totals


def _maximise(
    ballots: MallowsBallots,
    counts: Floats,
    mixture: MallowsMixture,
    expected: list[Expectation],
    bold: bool,
    iterations: int,
) -> tuple[MallowsMixture, bool]:
    """The M-step, where component k has `counts[k, i]` of ballot i's voters.

    The pairs that fill in a loose ballot echo the old model, so plain EM crawls, and its reference
    sticks. Taking the missing share of the old model's own wins back out makes the step on φ
    Newton's (by Louis's identity). A `bold` step does the same for the reference. Near the maximum
    that can swing to and fro, so later steps do not.
    """
    voters, tiered = counts.sum(axis=1), len(ballots.above)
    kept = np.flatnonzero((voters >= FEWEST_VOTERS) | (np.arange(len(voters)) == voters.argmax()))
    tiered_wins = np.tensordot(counts[:, :tiered], ballots.above, 1)
    exposures = voters[:, None] - counts[:, :tiered] @ ballots.groups
    pseudo = len(kept) > 1
    pseudo_distance = pseudo * mean_jumps(NEUTRAL_PHI, mixture.size).sum()
    components, all_proved = [], True
    for k in kept:
        old, loose = mixture.components[k], counts[k, tiered:]
        wins = tiered_wins[k] + np.tensordot(loose, expected[k].above, 1)
        missing = _missing_voters(old, loose, expected[k].variances)
        fresh = wins - missing * _pair_shares(old) if missing else wins
        guide = fresh if bold else wins
        reference, proved = kemeny(guide, iterations=iterations)
        if distance(guide, old.ranks) <= distance(guide, np.argsort(reference)):
            reference = old.reference
        defiant = distance(fresh, np.argsort(reference)) + pseudo_distance
        phi = likeliest_phi(defiant, exposures[k] - missing + pseudo)
        components.append(Mallows(reference, max(phi, old.phi / 3) if missing else phi))
        all_proved &= proved
    weights = voters[kept] / voters[kept].sum() if pseudo else np.ones(1)
    return MallowsMixture(tuple(components), weights), all_proved


def _missing_voters(model: Mallows, counts: Floats, variances: Floats) -> float:
    """How many voters' worth of information on φ loose ballots lack: Σ Var(d | ballot) / Var(d)."""
    if not len(counts):
        return 0.0
    odds = powers(model.phi, model.size)
    squares = np.cumsum(odds * np.arange(model.size) ** 2) / np.cumsum(odds)
    variance = (squares - mean_jumps(model.phi, model.size) ** 2).sum()
    return float(np.clip(counts @ variances / variance, 0, _MOST_MISSING * counts.sum()))


def _pair_shares(model: Mallows) -> Floats:
    """P(a above b), which depends only on how far apart they are in the reference."""
    swapped = np.diff(mean_jumps(model.phi, model.size), prepend=0)
    gaps = model.ranks[:, None] - model.ranks
    return np.asarray(np.abs((gaps < 0) - swapped[np.abs(gaps)]))
