"""Sessions that learn a voter's model rather than one ranking."""

import asyncio

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless_service.app.ballots.conversion import all_values
from askless_service.app.ballots.reading import Cast
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions.state import SessionState
from askless_service.app.voter_models import models
from askless_service.engine import statements as say
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import Evidence
from askless_service.engine.voters.models import Model, Population
from askless_service.engine.voters.questions import default_questions, make_up_pair, pick_pair

_BACKGROUNDS = CacheSpec[tuple[bytes, bytes, int], tuple[Population, list[Cast]]](mebibytes=32)

_rng = np.random.default_rng()


async def background(session: SessionState, poll: PollState) -> tuple[Population, list[Cast]]:
    """The population, and the voter's ballots from before this session."""
    context, version = session.transaction.context, session.stored.prior_version

    async def read() -> tuple[tuple[Population, list[Cast]], int]:
        population = models.population_of(poll, await read_prior(context, poll, version))
        ballots = await models.own_ballots(context, poll, session.ballot.voter_id)
        # After an undo the store still has this session's own ballot, under its old number.
        ballots = [cast for cast in ballots if cast[0].sequence != session.ballot.sequence]
        size = 3 * population.doubt.nbytes + sum(3 * ballot.ByteSize() for ballot, _ in ballots)
        return (population, ballots), size

    return await context.cache(_BACKGROUNDS).get_or_make(
        (poll.head.incarnation, session.key, version), read
    )


async def advance(session: SessionState, poll: PollState) -> None:
    """Poses the most telling question, or concludes if the budget or the pairs are spent."""
    stored, ballot = session.stored, session.ballot
    question: list[int] = []
    if session.answered < _budget(session, poll):
        model = await _model(session, poll)
        if stored.made_up:
            question = [session.size, session.size + 1]
            for number in question:
                ballot.extras.add(id=f"profile-{number + 1}")
            ballot.values += make_up_pair(model, _rng).astype("<f8").tobytes()
        else:
            evidence = Evidence(session.size, ballot.statements[:], fallible=True)
            values = all_values(ballot, poll.roster)
            question = await asyncio.to_thread(pick_pair, model, values, evidence)
    if question:
        pose(session, poll, question)
    else:
        await conclude(session, poll)
        session.end_questions()


def pose(session: SessionState, poll: PollState, question: list[int], nonce: int = 0) -> None:
    session.pose(question, shown_as=nonce)
    session.stored.questions_left = _budget(session, poll) - session.answered
    _forget_unshown(session, poll)


async def conclude(session: SessionState, poll: PollState) -> None:
    """The result is the model's ranking of the session's alternatives, unless they are made up."""
    stored = session.stored
    stored.questions_left = 0
    _forget_unshown(session, poll)
    if not stored.made_up:
        prior = (await _model(session, poll)).as_prior(all_values(session.ballot, poll.roster))
        belief = Belief(prior, Evidence(session.size))
        stored.result[:] = say.tiers(await asyncio.to_thread(belief.ranking))
        stored.accuracy = belief.accuracy


def learns(session: SessionState) -> bool:
    return session.stored.settings.strategy == pb.STRATEGY_LEARN_VOTER_MODEL


def _budget(session: SessionState, poll: PollState) -> int:
    budget = session.stored.settings.goal.max_questions or default_questions(poll.roster.schema)
    return budget if session.stored.made_up else min(budget, session.size * (session.size - 1) // 2)


def _forget_unshown(session: SessionState, poll: PollState) -> None:
    """Drops the profiles of a question that was pending at an undo or at the end."""
    if session.stored.made_up:
        ballot, shown = session.ballot, 2 * len(session.stored.query_nonces)
        del ballot.extras[shown:]
        ballot.values = ballot.values[: 8 * shown * len(poll.roster.attributes)]


async def _model(session: SessionState, poll: PollState) -> Model:
    population, earlier = await background(session, poll)
    ballots = [*earlier, (session.ballot, session.ballot.statements[:])]
    return (await asyncio.to_thread(models.model_of, poll, population, ballots))[0]
