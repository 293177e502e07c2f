"""Brings the engine to a session: its next question, or its result."""

import asyncio
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from askless.v1.prior_pb2 import Prior as PriorMessage
from askless_service.app import learning, models, priors
from askless_service.app.ballots import all_values, ids_of, members_of
from askless_service.app.poll_state import read_prior
from askless_service.app.records_pb2 import StoredInsertion
from askless_service.app.session_state import SessionState
from askless_service.app.settings import method_of
from askless_service.engine.belief import Belief
from askless_service.engine.elicitation import Elicitor
from askless_service.engine.forecast import Forecast, forecast
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.strategies.checks import consistency
from askless_service.engine.strategies.insertion import Insertion

# It settles only ties between equally good questions. A Generator can be shared by threads.
_rng = np.random.default_rng()


class _Asker(NamedTuple):
    elicitor: Elicitor
    forecast: Forecast


async def advance(session: SessionState) -> None:
    """Poses the next question. If there is none, sets the result and leaves REVIEW or DONE."""
    session.follow_prior()
    if session.poll and learning.learns(session):
        await learning.advance(session, session.poll)
    else:
        await _run(session, _advance)


async def pose_again(session: SessionState, question: list[int], tag: int) -> None:
    """Brings back a question whose answer was undone."""

    def step(session: SessionState, asker: _Asker, belief: Belief) -> None:
        session.pose(question, shown_as=tag)
        _forecast(session, asker, belief)

    session.follow_prior()
    session.stored.ClearField("insertion")
    if session.poll and learning.learns(session):
        learning.pose(session, session.poll, question, tag)
    else:
        await _run(session, step)


async def conclude(session: SessionState) -> None:
    """Sets the result as it stands."""
    session.follow_prior()
    if session.poll and learning.learns(session):
        await learning.conclude(session, session.poll)
    else:
        await _run(session, _conclude)


async def _run(session: SessionState, step: Callable[[SessionState, _Asker, Belief], None]) -> None:
    asker = await _asker(session)

    def run() -> None:
        step(session, asker, asker.elicitor.believe(session.ballot.statements[:]))

    # On a short list the engine takes about as long as handing it to a thread would.
    if session.size <= SHORT_LIST:
        run()
    else:
        await asyncio.to_thread(run)


def _advance(session: SessionState, asker: _Asker, belief: Belief) -> None:
    stored = session.stored
    state = _load(stored.insertion) if stored.HasField("insertion") else Insertion()
    if question := asker.elicitor.ask(belief, state, _rng):
        session.pose(question)
        _forecast(session, asker, belief)
        if state.taken:
            _keep(state, stored.insertion)
    else:
        _conclude(session, asker, belief)
        session.end_questions()


def _forecast(session: SessionState, asker: _Asker, belief: Belief) -> None:
    session.stored.accuracy = belief.accuracy
    session.stored.questions_left = asker.forecast.questions_left(belief)


def _conclude(session: SessionState, asker: _Asker, belief: Belief) -> None:
    stored, result = session.stored, asker.elicitor.result(belief)
    stored.result[:] = result.statement(session.size)
    stored.exact, stored.accuracy = result.exact, belief.accuracy
    if belief.evidence.fallible and (share := consistency(belief.evidence)) is not None:
        stored.consistency = share
    for spent in ("questions_left", "guide", "insertion"):
        stored.ClearField(spent)


def _load(stored: StoredInsertion) -> Insertion:
    chain = np.frombuffer(stored.chain, "<i2").astype(np.int64)
    slots = np.frombuffer(stored.slots, "<f8").copy()
    return Insertion(chain, stored.taken, slots, stored.low, stored.high)


def _keep(state: Insertion, stored: StoredInsertion) -> None:
    stored.chain = state.chain.astype("<i2").tobytes()
    stored.slots = state.slots.astype("<f8").tobytes()
    stored.taken, stored.low, stored.high = state.taken, state.low, state.high


async def _asker(session: SessionState) -> _Asker:
    """Sessions that are alike share one, and with it the rehearsal behind its forecasts."""
    ballot, stored, poll = session.ballot, session.stored, session.poll
    source: Hashable = stored.stated_prior or None
    if poll and not source and (stored.prior_version or stored.by_model):
        whose = session.key if stored.by_model else None
        source = (poll.head.incarnation, stored.prior_version, whose, *ballot.members)
    method, guide = method_of(stored.settings), tuple(stored.guide)

    async def make() -> tuple[_Asker, int]:
        prior, shared = await _prior(session)

        def build() -> _Asker:
            elicitor = Elicitor(returning(prior, guide) if guide else prior, method)
            return _Asker(elicitor, forecast(elicitor, rehearse=shared and not guide))

        asker = await asyncio.to_thread(build)
        return asker, asker.elicitor.nbytes

    return await session.change.context.cached(("asker", source, session.size, method, guide), make)


async def _prior(session: SessionState) -> tuple[Prior, bool]:
    """The session's prior, and whether a rehearsal under it is worth its cost."""
    change, poll, ids = session.change, session.poll, ids_of(session.ballot, session.roster)
    if session.stored.stated_prior:
        await change.read(session.stated_prior_key)
        stated = change.get(PriorMessage, session.stated_prior_key) or PriorMessage()
        prior = priors.stated_prior(stated, ids)
        return prior, isinstance(prior, Thurstone)
    if poll and session.stored.by_model:
        population, earlier = await learning.background(session, poll)
        model, _ = await asyncio.to_thread(models.model_of, poll, population, earlier)
        return model.as_prior(all_values(session.ballot, poll.roster)), False
    if not poll or not (version := session.stored.prior_version):
        return Uniform(len(ids)), False

    async def decode() -> tuple[tuple[Prior, list[str]], int]:
        message = (await read_prior(change.context, poll, version)).prior
        known = message.alternative_ids[:] or ids
        return (priors.to_engine(message, known), known), 3 * message.ByteSize()

    whole, known = await change.context.cached(("engine", poll.head.incarnation, version), decode)
    everything = list(members_of(session.ballot)) == poll.roster.offered
    return whole if known == ids else whole.over(priors.sources(known, ids)), everything
