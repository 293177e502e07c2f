"""One voter's model, corrected by their answers about the very alternatives of a decision.

What a model leaves unexplained may be *lasting*, such as a taste for one alternative. An answer
then settles its pair. Or it may be *passing*, and drawn afresh for each answer and for a real vote.
An answer then only teaches the weights, and one who clicks at random teaches nothing. Only a
question that is asked twice can tell which, so the belief is a mixture of the two.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, Singles
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    Evidence,
    linear_extension,
    strict_pairs,
)
from askless_service.engine.inference import dense
from askless_service.engine.inference.draws import draw, rankings_within
from askless_service.engine.inference.posterior import Dense
from askless_service.engine.inference.sites import TOLERANCE, TRUSTED
from askless_service.engine.lazy import cached_property
from askless_service.engine.strategies import aimed
from askless_service.engine.targets.stakes import Stakes
from askless_service.engine.voters.blocs import UNPREDICTABLE, Moments, Voters
from askless_service.engine.voters.stated import obeying
from askless_service.engine.voting.rankings import own_net_wins

# Before any check, the chance that what a voter's model misses is lasting.
_LASTING = 0.8
# How often a close pair gets the same answer again, if that is lasting and if it is passing.
_AGREES_IF_LASTING, _AGREES_IF_PASSING = 0.98, 0.6
# It takes two failed checks to fall below this, so one slip leaves a voter the chance to recover.
_CLEARLY_PASSING = 0.05
# Of the doubt about a voter, a greater share of noise makes it not worth resolving.
MOSTLY = 0.5
# Older checks are forgotten, so that a voter who begins or ceases to take care is followed.
CHECKS_REMEMBERED = 20
# Stands for a weight or a variance of zero, which EP cannot take.
_TINY = 1e-9
# These give an expected place among eight to within a tenth.
_DRAWS = 500


def steadiness(checks: Iterable[bool]) -> float:
    """The chance that a voter's answers are lasting, given whether each repeated one agreed."""
    log_odds = math.log(_LASTING / (1 - _LASTING))
    for agreed in checks:
        lasting, passing = _AGREES_IF_LASTING, _AGREES_IF_PASSING
        log_odds += math.log(lasting / passing if agreed else (1 - lasting) / (1 - passing))
    return 1 / (1 + math.exp(-log_odds))


class Answers(NamedTuple):
    """What a voter `said` of the alternatives, oldest first, and their `steadiness`."""

    said: Sequence[int]
    steadiness: float


class CaseBelief:
    """Each of the two hypotheses has a careful and a lapsed component, conditioned by EP."""

    def __init__(self, prior: Moments, answers: Answers) -> None:
        self._prior, self._steadiness = prior, answers.steadiness
        self._size = size = len(prior.mean)
        self.evidence = evidence = Evidence(size, answers.said)
        weights = np.maximum([1 - prior.lapse, prior.lapse], _TINY)
        means = np.array([prior.mean - prior.mean.mean(), np.zeros(size)]) + prior.stated
        learnable = np.array([prior.covariance, _TINY * prior.noise * np.eye(size)])
        # Only the order of a lapsed voter's utilities matters, so they get a careful one's scale.
        spread = prior.mean.var() + _spread(prior.covariance) + prior.noise
        self._fresh = np.array([prior.noise, spread])[:, None, None] * np.eye(size)
        lasting = learnable + self._fresh, evidence.constraints(), TRUSTED
        passing = learnable, strict_pairs(evidence.stated), 2 * prior.noise
        self._lasting = Dense(*dense.condition(weights, means, *lasting, TOLERANCE))
        passed = Dense(*dense.condition(weights, means, *passing, TOLERANCE))
        self._passing = passed._replace(covs=passed.covs + self._fresh)

    @cached_property
    def askable(self) -> Bools:
        """The pairs that neither answers nor limits settle, and that were not skipped."""
        return np.asarray(self.evidence.askable & self._limits_alike)

    @property
    def _limits_alike(self) -> Bools:
        return np.asarray(self._prior.broken[:, None] == self._prior.broken)

    @property
    def unexplained(self) -> float:
        """The share of the doubt about the voter that is not due to the weights."""
        fresh = self._passing.weights @ self._fresh[:, 0, 0] * (1 - 1 / self._size)
        return min(float(fresh) / _spread(self._passing.covariance()), 1.0)

    @property
    def passing(self) -> float:
        """The share of the doubt about the voter that no answer removes."""
        return (1 - self._steadiness) * self.unexplained

    @property
    def worth_asking(self) -> bool:
        """False once it is clear that most of the doubt about the voter is noise."""
        return self._steadiness > _CLEARLY_PASSING or self.passing <= MOSTLY

    @cached_property
    def utilities(self) -> Floats:
        """The expected utilities, dealt out again where they go against an answer.

        Of a voter whom the model cannot predict, they tie where the answers tell little.
        """
        if self._prior.lapse > UNPREDICTABLE:
            drawn = self.draws(_DRAWS, np.random.default_rng(0))
            order = (self.evidence if self._steadiness > 0.5 else Evidence(self._size)).order
            return _nearest_tiers(own_net_wins(drawn).mean(0), order)
        lasting, passing = (part.weights @ part.means for part in (self._lasting, self._passing))
        means = self._steadiness * lasting + (1 - self._steadiness) * passing
        means[linear_extension(self.evidence.order, means)] = np.sort(means)[::-1]
        return np.asarray(means + self._prior.mean.mean())

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """[draw, alternative]: numbers in the order of a real vote, before the voter's limits."""
        found, lasts = np.empty((count, self._size)), rng.random(count) < self._steadiness
        for rows, part in ((lasts, self._lasting), (~lasts, self._passing)):
            if rows.any():
                found[rows] = draw(*part[:3], rng.standard_normal((rows.sum(), self._size)))[0]
        found[lasts] = -np.argsort(rankings_within(self.evidence.order, found[lasts]))
        return found

    def best_question(self, stakes: Stakes) -> tuple[list[int], float]:
        """The askable pair that takes most variance from the contests, and how much. Or none."""
        window = stakes.contenders
        among, others = np.ix_(window, window), self._size - len(window)
        is_open = ((self.evidence.order == OPEN) & self._limits_alike)[among]
        lasting, passing = (
            aimed.values(
                stakes.effect, stakes.block, part.marginal(window), is_open, TRUSTED, others=others
            )
            for part in (self._lasting, self._passing)
        )
        # A passing error blurs the answer, and is not in the real vote either.
        learnt = (1 - self._steadiness) * (1 - self.unexplained) ** 2
        values = np.where(self.askable[among], self._steadiness * lasting + learnt * passing, -1)
        best = np.unravel_index(values.argmax(), values.shape)
        return (
            (window[list(best)].tolist(), float(values[best])) if values[best] >= 0 else ([], 0.0)
        )


def _nearest_tiers(expected: Floats, order: Bytes) -> Floats:
    """The net wins of the ranking with ties that obeys `order` and is nearest to those `expected`.

    It is least squares, by dynamic programming over where the tiers end.
    """
    ranking, size = linear_extension(order, expected), len(expected)
    sums = np.concatenate(([0.0], np.cumsum(expected[ranking])))
    costs, starts, earliest = np.zeros(size + 1), np.zeros(size + 1, np.int64), 0
    for end in range(1, size + 1):
        above = np.flatnonzero(order[ranking[: end - 1], ranking[end - 1]] == BETTER)
        earliest = max(earliest, above.max(initial=-1) + 1)
        firsts = np.arange(earliest, end)
        net = size - end - firsts
        totals = costs[firsts] + net * (net * (end - firsts) - 2 * (sums[end] - sums[firsts]))
        costs[end], starts[end] = totals.min(), firsts[totals.argmin()]
    found, end = np.empty(size), size
    while end:
        found[ranking[starts[end] : end]], end = size - end - starts[end], int(starts[end])
    return found


def _spread(covariance: Floats) -> float:
    """The mean variance of a utility about the mean of all."""
    return float(covariance.diagonal().mean() - covariance.mean())


class Answered(Voters):
    """The `modelled` voters, each with the belief that their answers give."""

    def __init__(self, modelled: Voters, beliefs: Sequence[CaseBelief]) -> None:
        self._modelled, self._beliefs = modelled, beliefs

    def broken(self) -> Floats:
        return self._modelled.broken()

    def utilities(self) -> Floats:
        utilities = np.array([belief.utilities for belief in self._beliefs])
        return obeying(utilities[:, None], self.broken())[:, 0]

    def draws(self, count: int, rng: np.random.Generator, gains: Floats | None = None) -> Singles:
        drawn = np.array([belief.draws(count, rng) for belief in self._beliefs], np.float32)
        return obeying(drawn, self.broken()).astype(np.float32)

    def contributions(self) -> Floats:
        """With one more term at the end, for what the answers add."""
        terms = self._modelled.contributions()
        return np.concatenate((terms, (self.utilities() - terms.sum(2))[..., None]), axis=2)


def repeats(stated: Ints) -> list[bool]:
    """For each pair that was answered again, whether that agreed with the time before."""
    earlier, found = dict[frozenset[int], tuple[int, int]](), []
    for a, b, relation in stated.tolist():
        pair, answer = frozenset((a, b)), (relation, -1 if relation == EQUAL else a)
        if pair in earlier:
            found.append(earlier[pair] == answer)
        earlier[pair] = answer
    return found
