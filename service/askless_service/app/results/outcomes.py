"""Voting rules and their outcomes, between the API's form and the engine's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.conversion import to_ranking
from askless_service.app.results.rounds import to_rounds
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats
from askless_service.engine.voting.rules import Outcome, Rule
from askless_service.engine.voting.votes import TooLargeError


def rule_of(rule: int) -> Rule:
    if rule not in pb.Rule.values():
        raise InvalidError("rule", "is not a known rule")
    return Rule[pb.Rule.Name(rule or pb.RULE_BORDA).removeprefix("RULE_")]


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        yield
    except TooLargeError as error:
        raise InvalidError("rule", str(error)) from None


def to_outcome(outcome: Outcome, chances: Floats, ids: Sequence[str], voters: float) -> pb.Outcome:
    return pb.Outcome(
        ranking=to_ranking(say.tiers(outcome.tiers), ids, ids),
        scores=dict(zip(ids, outcome.scores.tolist(), strict=True)),
        win_probabilities=dict(zip(ids, chances.tolist(), strict=True)),
        voter_count=round(voters),
        winner_ids=[ids[winner] for winner in outcome.winners],
        approximate=not outcome.proved,
        rounds=to_rounds(outcome.rounds, ids),
        seats=outcome.seats if outcome.quota else 0,
        quota=outcome.quota,
    )
