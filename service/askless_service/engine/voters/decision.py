"""The voters' models vote on new alternatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.blocs import Bloc, Modelled
from askless_service.engine.voters.draws import ElectionPanel, Elections, Totals
from askless_service.engine.voters.models import Models
from askless_service.engine.voting.rankings import Scores
from askless_service.engine.voting.rules import Outcome, Reads, Rule, apply

# This many elections give a probability to within 0.03.
ELECTIONS = 300
# A runoff keeps every drawn vote and reads it in each round. So its chances are those among as
# many of its leaders as make this many voters × alternatives, and at least among this many.
_RUNOFF_CELLS, _FEWEST_FINALISTS = 500_000, 20


class Decision(NamedTuple):
    """`outcome` counts each voter's ranking by expected utility, in which equal utilities tie.

    `elections` are the draws behind the probabilities, unless all votes are certain.
    """

    outcome: Outcome
    win_probabilities: Floats
    elections: Elections | None = None


def decide(
    models: Models, values: Floats, weights: Floats, rule: Rule, rng: np.random.Generator
) -> Decision:
    """`vote`, where every voter has just a model."""
    rows = np.flatnonzero(weights)
    bloc = Bloc(lambda some: Modelled(models.take(some), values), rows, weights[rows])
    bloc = bloc._replace(voter_bytes=models.nbytes // len(models))
    return vote([bloc.sorted_by(models.keys)], len(values), rule, rng)


def vote(
    blocs: Sequence[Bloc],
    size: int,
    rule: Rule,
    rng: np.random.Generator,
    elections: int = ELECTIONS,
) -> Decision:
    """The outcome of the predicted votes, and each alternative's chance of winning a real vote.

    It draws up to so many `elections`, and fewer if they are large. There must be some voter.
    """
    rule.check_size(size)
    voters = sum(len(bloc.rows) for bloc in blocs)
    most = max(_RUNOFF_CELLS // voters, _FEWEST_FINALISTS)
    among_few = rule.reads is Reads.EVERY_ROUND and most < size
    panel = None if among_few else ElectionPanel(blocs, size, np.arange(size), rule, rng)
    predicted = Totals(rule, size)
    for number, bloc in enumerate(blocs):
        for some, chunk in bloc.chunks(size * (panel.draws_each if panel else 1)):
            predicted.add(Scores(chunk.utilities(), bloc.weights[some]))
            if panel:
                panel.add_others(number, some, chunk)
    outcome = apply(rule, predicted)
    if all(bloc.certain for bloc in blocs):
        return Decision(outcome, outcome.win_shares)
    if not panel:
        finalists = np.sort(np.concatenate(outcome.tiers)[:most])
        panel = ElectionPanel(blocs, size, finalists, rule, rng)
        for number, bloc in enumerate(blocs):
            for some, chunk in bloc.chunks(size * panel.draws_each):
                panel.add_others(number, some, chunk)
    drawn, probabilities = panel.elections(elections), np.zeros(size)
    probabilities[drawn.standing] = drawn.wins.mean(0)
    return Decision(outcome, probabilities, drawn)
