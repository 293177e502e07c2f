"""Which of the voters' tags foretell their opinions, and what each group's opinion is.

The effects of several tags add up. They are fitted by a few steps of EM with backfitting (Hastie
and Tibshirani 1990), and shrunk as in a one-way analysis of variance with random effects.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.priors.tagged import TagEffect, of_member, within_groups
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.ragged import totals
from askless_service.engine.sampling import draw_voters

# A tag that means nothing passes for one that does in about this share of fits.
_SIGNIFICANCE = 1e-3
# Past these, more tags and steps save hardly a question.
_MOST_TAGS, _STEPS = 4, 4
# The fit reads a sample with about this many utilities, and a number of voters within these.
_UTILITIES, _FEWEST_VOTERS, _MOST_VOTERS = 60_000, 400, 4000
# A group with fewer voters in the sample is taken as though it lacked the tag.
_FEWEST_SAMPLED = 5


class FittedTag(NamedTuple):
    """Row i of the `effect` is for the tag's group `groups[i]`."""

    groups: Ints
    effect: TagEffect


class _Residuals(NamedTuple):
    """For each voter, the components' weights `before` and `after` their ballot, and how far it
    moves their utilities: in the `first` component, within the `others`, and in `total`."""

    before: Floats
    after: Floats
    first: Floats
    others: Floats
    total: Floats


def fit_tags(prior: Thurstone, profile: Profile, tags: Sequence[Ints]) -> dict[int, FittedTag]:
    """By their positions, the tags that matter, given the `prior` of all voters.

    `tags[t][i]` is ballot i's group under tag t, or -1.
    """
    most = int(np.clip(_UTILITIES // profile.size, _FEWEST_VOTERS, _MOST_VOTERS))
    rows = draw_voters(profile.counts, min(most, round(profile.voters)), np.random.default_rng(0))
    groups, members = zip(*(_renumbered(numbers[rows]) for numbers in tags), strict=True)
    ballots = _Ballots(profile.take(rows))
    residuals = ballots.residuals([prior] * len(rows))
    chances = [_chance_of_difference(residuals.total, numbers) for numbers in members]
    telling = [t for t in np.argsort(chances)[:_MOST_TAGS].tolist() if chances[t] < _SIGNIFICANCE]
    effects = {t: _no_effect(prior, members[t]) for t in telling}
    for step in range(_STEPS if effects else 0):
        if step:
            priors = _priors(prior, list(effects.values()), [members[t] for t in effects])
            residuals = ballots.residuals(priors)
        for t, effect in effects.items():
            effects[t] = _improved(effect, members[t], residuals, prior.weights)
    return {t: FittedTag(groups[t], effect) for t, effect in effects.items()}


def _renumbered(numbers: Ints) -> tuple[Ints, Ints]:
    """The groups that are large enough, and each voter's position among those, or -1."""
    groups, inverse, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    kept = (groups >= 0) & (sizes >= _FEWEST_SAMPLED)
    return groups[kept], np.where(kept, np.cumsum(kept) - 1, -1)[inverse]


def _no_effect(prior: Thurstone, members: Ints) -> TagEffect:
    sizes = np.bincount(members[members >= 0])
    shifts = np.zeros((len(sizes), *prior.means.shape))
    return TagEffect(sizes / len(members), shifts.sum(2), shifts)


class _Ballots:
    def __init__(self, profile: Profile) -> None:
        self._noises, self._pairs = profile.noises.tolist(), list[Ints]()
        for row, fallible in enumerate(profile.fallible.tolist()):
            compared, pairs = constraints(profile.ballot(row), profile.size, fallible)
            self._pairs.append(compared[pairs])

    def residuals(self, priors: Sequence[Thurstone]) -> _Residuals:
        found = []
        for prior, pairs, noise in zip(priors, self._pairs, self._noises, strict=True):
            weights, means, *_ = posterior(prior, pairs, noise)
            total = weights @ means - prior.weights @ prior.means
            moves = means - prior.means
            others = weights[1:] @ moves[1:] / max(weights[1:].sum(), 1e-300)
            found.append((prior.weights, weights, moves[0], others, total))
        return _Residuals(*map(np.array, zip(*found, strict=True)))


def _priors(prior: Thurstone, effects: list[TagEffect], members: list[Ints]) -> list[Thurstone]:
    """Each voter's prior."""

    @cache
    def within(known: tuple[int, ...]) -> Thurstone:
        return within_groups(prior, [effects[t] for t in known])

    @cache
    def own(*groups: int) -> Thurstone:
        known = tuple(t for t, group in enumerate(groups) if group >= 0)
        return of_member(within(known), [(effects[t], groups[t]) for t in known])

    return [own(*groups) for groups in np.transpose(members).tolist()]


def _sums(values: Floats, members: Ints) -> Floats:
    """Each group's sum. The last row is for the voters who are in none."""
    rows = int(members.max()) + 2
    return totals(members % rows, rows, values)


def _variance_ratio(values: Floats, members: Ints) -> tuple[float, int]:
    """The mean square between groups over that within them, and the groups less one."""
    values, sizes = values - values.mean(0), _sums(np.ones((len(values), 1)), members)
    between = float((np.square(_sums(values, members)) / np.maximum(sizes, 1)).sum())
    within, freedom = float(np.square(values).sum()) - between, int(np.count_nonzero(sizes)) - 1
    if not freedom:
        return 0.0, 0
    return between / freedom / max(within / (len(values) - freedom - 1), 1e-9), freedom


def _chance_of_difference(values: Floats, members: Ints) -> float:
    """That groups drawn by lot would differ as much, by Satterthwaite's approximation."""
    ratio, freedom = _variance_ratio(values, members)
    if not ratio:
        return 1.0
    centred = values - values.mean(0)
    gram = centred.T @ centred if len(values) > values.shape[1] else centred @ centred.T
    degrees = freedom * np.trace(gram) ** 2 / np.square(gram).sum()
    return float(chdtrc(degrees, degrees * ratio))


def _pseudo_count(values: Floats, members: Ints) -> float:
    """How many of a group's voters weigh as much as the whole: variance within over between."""
    ratio, freedom = _variance_ratio(values, members)
    return max(len(values) / (freedom + 1) / max(ratio - 1, 1e-3), 0.5)


def _improved(
    effect: TagEffect, members: Ints, residuals: _Residuals, weights: Floats
) -> TagEffect:
    """The effect after one step. What it then explains is taken out of the `residuals`."""

    def of_voters(values: Floats) -> Floats:
        return np.vstack((values, np.zeros(values.shape[1])))[members]

    before, after, first, others, _ = residuals
    sizes, shifts = np.bincount(members[members >= 0])[:, None], effect.shifts.copy()
    # A fitted mixture's first component is the Gaussian of all voters, and becomes that of the
    # group. The others are camps, which the group mostly just weighs differently.
    for moves, own in zip(
        (first, others)[: len(weights)], (shifts[:, :1], shifts[:, 1:]), strict=False
    ):
        moves += of_voters(own[:, 0])
        own[:] = (_sums(moves, members)[:-1] / (sizes + _pseudo_count(moves, members)))[:, None]
        moves -= of_voters(own[:, 0])

    before *= np.exp(-of_voters(effect.log_odds))
    before /= before.sum(1, keepdims=True)
    pull = _pseudo_count(after - before, members) * weights
    log_odds = np.log((_sums(after, members) + pull) / (_sums(before, members) + pull))[:-1]
    before *= np.exp(of_voters(log_odds))
    before /= before.sum(1, keepdims=True)
    return TagEffect(effect.shares, log_odds, shifts)
