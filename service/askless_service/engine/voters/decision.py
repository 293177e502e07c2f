"""The voters' models vote on new alternatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.draws import elections
from askless_service.engine.voters.models import Models
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.votes import Rankings, Scores, Sum, Votes


class OwnVote(NamedTuple):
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
    own_votes: Sequence[OwnVote] = (),
    refitted: Models | None = None,
) -> Decision:
    """The outcome of the models' votes, and each alternative's chance of winning a real vote.

    A model whose voter has an own vote needs the weight zero. Some weight must be positive.
    `refitted` are the same voters' models under a fresher population, for the chances alone.
    """
    features = models.population.schema.features(values)
    # Alternatives with equal attributes get the very same utilities, whatever the rounding.
    distinct, copies = np.unique(features, axis=0, return_inverse=True)
    utilities = (models.means @ distinct.T).take(copies, 1)
    predicted: Votes = Scores(utilities, weights)
    if len(distinct) == len(features):
        predicted = Rankings(np.argsort(-utilities), weights)
    known = [_stated(own_votes, len(values))] if own_votes else []
    outcome = apply(rule, Sum([predicted, *known]))
    if not weights.any():
        return Decision(utilities, outcome, outcome.win_shares)
    drawn = elections(refitted or models, features, weights, known, rng)
    shares = [apply(rule, votes, quick=True).win_shares for votes in drawn]
    return Decision(utilities, outcome, np.mean(shares, axis=0))


def _stated(own_votes: Sequence[OwnVote], size: int) -> Votes:
    scores = np.zeros((len(own_votes), size))
    for row, (tiers, _) in zip(scores, own_votes, strict=True):
        for place, tier in enumerate(tiers):
            row[list(tier)] = size - place
    return Scores(scores, np.array([vote.weight for vote in own_votes]))
