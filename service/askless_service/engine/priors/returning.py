"""The prior for a voter who has voted on these alternatives before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import BETTER, WORSE, Evidence
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import SAFEGUARD_FOR_ACCURACY, safeguarded

# Shares of voters whose opinion is the same, has drifted a little, or is new.
_UNCHANGED, _SHIFTED, _CHANGED = 0.5, 0.3, 0.2
# The deviation of an unchanged and of a drifted alternative, in places; and a drift in utility.
_STILL_PLACES, _DRIFT_PLACES, _DRIFT_UTILITY = 0.3, 1.5, 0.6
# A ballot is confirmed place by place if it left each alternative open against at most this many.
_FEW_RIVALS = 2


@dataclass(frozen=True, eq=False)
class _Confirming(Thurstone):
    """Inserting in the earlier order confirms each unchanged place with one question."""

    sorts_best_by_insertion = True

    def insertion_order(self) -> Ints:
        return np.argsort(-self.means[0], kind="stable")


def returning(prior: Prior, earlier: Sequence[int], fallible: bool = False) -> Prior:
    """Mostly what the `earlier` answers made likely, and otherwise like anyone else."""
    evidence = Evidence(prior.size, earlier, fallible)
    if not len(evidence.stated):
        return prior
    belief = Belief(safeguarded(prior, SAFEGUARD_FOR_ACCURACY), evidence)
    # An alternative that the ballot left open against r others may be anywhere among them.
    rivals = prior.size - 1 - np.isin(evidence.order, (BETTER, WORSE)).sum(1)
    if confirms := not fallible and rivals.mean() <= _FEW_RIVALS:
        places = np.argsort([member for tier in belief.ranking() for member in tier])
        same, drifted = (
            Thurstone.independent(-places.astype(np.float64), deviation**2 + rivals**2 / 12)
            for deviation in (_STILL_PLACES, _DRIFT_PLACES)
        )
    else:
        same = Thurstone.matching(belief.posterior)
        drifted = replace(same, variances=same.variances + _DRIFT_UTILITY**2)
    parts = [(_UNCHANGED, same), (_SHIFTED, drifted), (_CHANGED, prior.utilities())]
    return (_Confirming if confirms else Thurstone).mixture(parts)
