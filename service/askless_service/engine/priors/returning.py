"""The prior for a voter who has voted on these alternatives before."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import OPEN, Evidence
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import SAFEGUARD_FOR_ACCURACY, safeguarded

# Shares of voters whose opinion is the same, has drifted a little, or is new.
_UNCHANGED, _SHIFTED, _CHANGED = 0.5, 0.3, 0.2
# The deviation of an unchanged and of a drifted alternative, in places; and a drift in utility.
_STILL_PLACES, _DRIFT_PLACES, _DRIFT_UTILITY = 0.3, 1.5, 0.6
# A ballot is confirmed place by place if those that it placed are each open against so few others.
_FEW_RIVALS = 2


@dataclass(frozen=True, eq=False)
class Confirming(Thurstone):
    """For a voter whose `earlier` ranking is to be confirmed, with one question for each place."""

    earlier: list[int] = field(default_factory=list)

    sorts_best_by_insertion = True

    def insertion_order(self) -> Ints:
        others = np.setdiff1d(np.arange(self.size), self.earlier)
        return np.concatenate((self.earlier, others))


def returning(
    prior: Prior, earlier: Sequence[int], fallible: bool = False, *, unchanged: bool = False
) -> Prior:
    """Mostly what the `earlier` answers made likely, and otherwise like anyone else.

    Of a voter who is known to be `unchanged`, only the former.
    """
    evidence = Evidence(prior.size, earlier, fallible)
    if not len(evidence.stated):
        return prior
    belief = Belief(safeguarded(prior, SAFEGUARD_FOR_ACCURACY), evidence)
    # An alternative that the ballot left open against r others may be anywhere among them.
    placed, is_open = evidence.placed(), evidence.order == OPEN
    rivals = np.where(placed, is_open[:, placed].sum(1), is_open.sum(1))
    confirms = 2 * placed.sum() > prior.size and rivals[placed].mean() <= _FEW_RIVALS
    # On a short list, pairs with several new ones serve to confirm the others as well.
    confirms &= prior.size > SHORT_LIST or is_open.sum(1).mean() <= _FEW_RIVALS
    if confirms:
        ranking = [member for tier in belief.ranking() for member in tier]
        means = -np.argsort(ranking).astype(np.float64)
        same, drifted = (
            Thurstone.independent(means, deviation**2 + rivals**2 / 12)
            for deviation in (_STILL_PLACES, _DRIFT_PLACES)
        )
    else:
        same = Thurstone.matching(belief.posterior)
        drifted = replace(same, variances=same.variances + _DRIFT_UTILITY**2)
    if unchanged:
        return same
    parts = [(_UNCHANGED, same), (_SHIFTED, drifted), (_CHANGED, prior.utilities())]
    if not confirms:
        return Thurstone.mixture(parts)
    return Confirming(**vars(Thurstone.mixture(parts)), earlier=[a for a in ranking if placed[a]])
