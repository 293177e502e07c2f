"""The prior for a voter who has voted on these alternatives before."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import BETTER, WORSE, Evidence
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone

# Shares of voters, and how far their places drift: not at all, a little, or into a new opinion.
_UNCHANGED, _SHIFTED, _CHANGED = 0.5, 0.3, 0.2
_STILL, _DRIFT = 0.3, 1.5


@dataclass(frozen=True, eq=False)
class _Confirming(Thurstone):
    """Inserting in the earlier order confirms each unchanged place with one question."""

    sorts_best_by_insertion = True

    def insertion_order(self) -> Ints:
        return np.argsort(-self.means[0], kind="stable")


def returning(prior: Prior, earlier: Sequence[int]) -> Prior:
    """Mostly near the `earlier` ballot, as far as that went, and otherwise like anyone else."""
    anyone = prior.as_thurstone()
    evidence = Evidence(prior.size, earlier)
    if not len(evidence.stated):
        return prior
    ranking = [member for tier in Belief(anyone, evidence).ranking() for member in tier]
    means = -np.argsort(ranking).astype(np.float64)
    # An alternative that the ballot left open against r others may be anywhere among them.
    rivals = prior.size - 1 - np.isin(evidence.order, (BETTER, WORSE)).sum(1)
    near = [
        Thurstone.independent(means, variances)
        for variances in (_STILL**2 + rivals**2 / 12, _DRIFT**2 + rivals**2 / 12)
    ]
    mixed = Thurstone.mixture([(_UNCHANGED, near[0]), (_SHIFTED, near[1]), (_CHANGED, anyone)])
    kind = _Confirming if rivals.mean() <= 2 else Thurstone
    return kind(mixed.weights, mixed.means, mixed.factors, mixed.variances)
