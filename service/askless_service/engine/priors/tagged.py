"""The prior for a voter whose tags say which groups they are in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.priors.thurstone import Thurstone

# However well the groups explain a factor, this share of its variance stays within them.
_LEAST_LEFT = 0.05


class TagEffect(NamedTuple):
    """What one tag does to a Thurstone prior, with a row for each of its groups.

    A group has `shares` of the voters. It adds `log_odds` to the components' log weights, and
    `shifts` to their means.
    """

    shares: Floats
    log_odds: Floats
    shifts: Floats


def within_groups(prior: Thurstone, effects: Sequence[TagEffect]) -> Thurstone:
    """The prior less the variance that lies between these tags' groups, along its factors."""
    if not (effects and prior.factors.size):
        return prior
    between = np.concatenate([np.sqrt(one.shares)[:, None, None] * one.shifts for one in effects])
    scaled, identity = prior.factors / prior.variances[:, :, None], np.eye(prior.factors.shape[2])
    scores = np.linalg.solve(
        identity + prior.factors.mT @ scaled, scaled.mT @ between.transpose(1, 2, 0)
    )
    left, axes = np.linalg.eigh(identity - scores @ scores.mT)
    roots = axes * np.sqrt(np.maximum(left, _LEAST_LEFT))[:, None]
    return replace(prior, factors=prior.factors @ roots)


def of_member(within: Thurstone, groups: Sequence[tuple[TagEffect, int]]) -> Thurstone:
    """The prior for a member of all these groups, from `within_groups` of their tags."""
    log_weights, means = np.log(within.weights), within.means
    for effect, group in groups:
        log_weights, means = log_weights + effect.log_odds[group], means + effect.shifts[group]
    weights = np.exp(np.maximum(log_weights - log_weights.max(), -30))
    return replace(within, weights=weights / weights.sum(), means=means)
