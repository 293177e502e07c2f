"""The result that a voter sees after a visit to a poll with a target."""

from typing import NamedTuple

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import OPEN, Evidence
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import SAFEGUARD_FOR_ACCURACY, safeguarded
from askless_service.engine.targets.recall import with_recalled


class Guess(NamedTuple):
    """A ranking of a few alternatives, its expected accuracy, and those whose place is certain."""

    tiers: list[list[int]]
    accuracy: float
    established: list[int]


def guess_ranking(prior: Thurstone, shown: Ints, said: Ints, fallible: bool) -> Guess:
    """The voter's own ranking of those `shown`, or of as many as their latest answers have."""
    members, tokens = with_recalled(shown[:0], statements.spell_out(said), prior.size)
    prior = safeguarded(prior.reindexed(members), SAFEGUARD_FOR_ACCURACY)
    belief = Belief(prior, Evidence(len(members), tokens, fallible))
    wanted = np.isin(members, shown)
    tiers = [kept for tier in belief.ranking() if (kept := [at for at in tier if wanted[at]])]
    ranked = np.concatenate(tiers)
    upper, lower = ranked[np.array(np.triu_indices(len(ranked), 1))]
    order = belief.evidence.order
    right = np.where(order[upper, lower] == OPEN, belief.probabilities(upper, lower), 1.0)
    established = ranked[(order[ranked[:, None], ranked] != OPEN).all(1)]
    named = [members[tier].tolist() for tier in tiers]
    return Guess(named, float(right.mean()) if len(right) else 1.0, members[established].tolist())
