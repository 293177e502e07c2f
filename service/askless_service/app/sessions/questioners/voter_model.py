"""Sessions that learn a voter's model rather than one ranking."""

import asyncio

import numpy as np

from askless.v1.ballot_pb2 import Alternative
from askless_service.app.ballots.conversion import Cast, all_values, extra_values
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions.questioners.base import Questioner
from askless_service.app.sessions.state import SessionState
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.engine import statements as say
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import Evidence
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import (
    TERMS_FOR_QUESTIONS,
    default_questions,
    is_test,
    make_up_pair,
    make_up_test,
    pick_pair,
)

# By the poll's incarnation, the session's key, the prior's version and the attributes.
_BACKGROUNDS = CacheSpec[tuple[bytes, bytes, int, int], tuple[Population, list[Cast]]](mebibytes=32)

_rng = np.random.default_rng()


async def background(session: SessionState, poll: PollState) -> tuple[Population, list[Cast]]:
    """The population, and the voter's ballots from before this session."""
    context, version = session.transaction.context, session.stored.prior_version

    async def read() -> tuple[tuple[Population, list[Cast]], int]:
        stored = await read_prior(context, poll, version)
        population = await asyncio.to_thread(population_of, poll, stored)
        voter_id = "" if session.by_session_key else session.ballot.voter_id
        # After an undo the store still has this session's own ballot.
        ballots = await models.own_ballots(context, poll, voter_id, but=session.key)
        size = population.nbytes + sum(3 * ballot.ByteSize() for ballot, _ in ballots)
        return (population, ballots), size

    return await context.cache(_BACKGROUNDS).get_or_make(
        (poll.head.incarnation, session.key, version, len(poll.roster.attributes)), read
    )


class VoterModelQuestioner(Questioner):
    """Asks what tells most of the voter's weights, and now and then tests the model."""

    def __init__(self, session: SessionState, poll: PollState) -> None:
        super().__init__(session)
        self._poll = poll

    async def recall(self, earlier: list[Cast]) -> None:
        """There is nothing to keep, as `background` reads the ballots."""

    async def _next_question(self) -> list[int]:
        session, left = self.session, self._questions_left()
        if left > 0 and (question := await self._pick(await self._model())):
            session.stored.questions_left = left
            return question
        await self._conclude()
        return []

    async def _rewind(self) -> None:
        self.session.stored.questions_left = self._questions_left()
        self._forget_unshown()

    async def _conclude(self) -> None:
        """The result is the model's ranking of the alternatives, unless they are made up."""
        session, stored = self.session, self.session.stored
        stored.questions_left = 0
        self._forget_unshown()
        if not stored.made_up:
            model, values = await self._model(), all_values(session.ballot, session.roster)
            belief = Belief(await asyncio.to_thread(model.as_prior, values), Evidence(session.size))
            stored.result[:] = say.tiers(await asyncio.to_thread(belief.ranking))
            stored.accuracy = belief.accuracy

    async def _pick(self, model: Model) -> list[int]:
        ballot, size = self.session.ballot, self.session.size
        test = is_test(model, self.session.answered)
        if self.session.stored.made_up:
            pair = await asyncio.to_thread(make_up_test if test else make_up_pair, model, _rng)
            values = np.vstack((extra_values(ballot, self.session.roster), pair))
            added = [Alternative(id=f"profile-{number}") for number in (size + 1, size + 2)]
            ballot.extras.extend(added)
            ballot.values = values.astype("<f8").tobytes()
            return [size, size + 1]
        evidence = Evidence(size, ballot.statements[:], fallible=True)
        values = all_values(ballot, self.session.roster)
        return await asyncio.to_thread(pick_pair, model, values, evidence, _rng if test else None)

    def _questions_left(self) -> int:
        session, size = self.session, self.session.size
        budget = session.stored.settings.goal.max_questions or default_questions(
            session.roster.schema
        )
        if not session.stored.made_up:
            budget = min(budget, size * (size - 1) // 2)
        return budget - session.answered

    def _forget_unshown(self) -> None:
        """Drops the profiles of a question that was pending at an undo or at the end."""
        session = self.session
        if session.stored.made_up:
            ballot, shown = session.ballot, 2 * len(session.stored.query_nonces)
            ballot.values = extra_values(ballot, session.roster)[:shown].astype("<f8").tobytes()
            del ballot.extras[shown:]

    async def _model(self) -> Model:
        population, earlier = await background(self.session, self._poll)
        ballots = [*earlier, (self.session.ballot, self.session.ballot.statements[:])]
        return (
            await asyncio.to_thread(
                models.model_of, self._poll, population, ballots, TERMS_FOR_QUESTIONS
            )
        )[0]
