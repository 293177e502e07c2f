"""The voters' models vote on new alternatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.draws import elections
from askless_service.engine.voters.models import Models
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.votes import Rankings, Scores, Sum, Votes


class StandIn(NamedTuple):
    """A voter's own ranking: groups of equals, best first. Any left out tie for last."""

    tiers: Sequence[Sequence[int]]
    weight: float


class Decision(NamedTuple):
    """`outcome` counts each model's ranking by expected utility, in which equal utilities tie."""

    utilities: Floats
    outcome: Outcome
    win_probabilities: Floats


def decide(
    models: Models,
    values: Floats,
    weights: Floats,
    rule: Rule,
    rng: np.random.Generator,
    stand_ins: Sequence[StandIn] = (),
) -> Decision:
    """A model whose voter has a stand-in needs the weight zero. Some weight must be positive."""
    features = models.population.schema.features(values)
    # Alternatives with equal attributes get the very same utilities, whatever the rounding.
    distinct, copies = np.unique(features, axis=0, return_inverse=True)
    utilities = (models.means @ distinct.T).take(copies, 1)
    predicted: Votes = Scores(utilities, weights)
    if len(distinct) == len(features):
        predicted = Rankings(np.argsort(-utilities), weights)
    known = [_stated(stand_ins, len(values))] if stand_ins else []
    outcome = apply(rule, Sum([predicted, *known]))
    if not weights.any():
        return Decision(utilities, outcome, outcome.win_shares)
    drawn = elections(models, features, weights, known, rng)
    shares = [apply(rule, votes, quick=True).win_shares for votes in drawn]
    return Decision(utilities, outcome, np.mean(shares, axis=0))


def _stated(stand_ins: Sequence[StandIn], size: int) -> Votes:
    scores = np.zeros((len(stand_ins), size))
    for row, (tiers, _) in zip(scores, stand_ins, strict=True):
        for place, tier in enumerate(tiers):
            row[list(tier)] = size - place
    return Scores(scores, np.array([stand_in.weight for stand_in in stand_ins]))
