"""Brings the engine to a session: its next question, or its result."""

import asyncio
from collections.abc import Callable

import numpy as np

from askless_service.app.records.records_pb2 import StoredInsertion
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions import learning
from askless_service.app.sessions.askers import Asker, asker_of
from askless_service.app.sessions.state import SessionState
from askless_service.engine.belief import Belief
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.strategies.checks import consistency
from askless_service.engine.strategies.insertion import Insertion

# A Generator can be shared by threads.
_rng = np.random.default_rng()

# Next questions are remembered for sessions of up to this many tokens.
_LONGEST_OPENING = 24
_OPENINGS = CacheSpec[tuple[object, ...], tuple[list[int], float, float]](mebibytes=32)


async def advance(session: SessionState) -> None:
    """Poses the next question. If there is none, sets the result and leaves REVIEW or DONE."""
    session.follow_prior()
    if session.poll and learning.learns(session):
        await learning.advance(session, session.poll)
    else:
        await _advance_memoised(session)


async def pose_again(session: SessionState, question: list[int], nonce: int) -> None:
    """Brings back a question whose answer was undone."""

    def step(session: SessionState, asker: Asker) -> None:
        session.pose(question, shown_as=nonce)
        _forecast(session, asker, asker.elicitor.believe(session.ballot.statements[:]))

    session.follow_prior()
    session.stored.ClearField("insertion")
    if session.poll and learning.learns(session):
        learning.pose(session, session.poll, question, nonce)
    else:
        await _run(session, step)


async def conclude(session: SessionState) -> None:
    """Sets the result as it stands."""
    session.follow_prior()
    if session.poll and learning.learns(session):
        await learning.conclude(session, session.poll)
    else:
        await _run(session, _conclude)


async def _run(session: SessionState, step: Callable[[SessionState, Asker], None]) -> None:
    asker = await asker_of(session)
    # On a short list the engine takes about as long as handing it to a thread would.
    if session.size <= SHORT_LIST:
        step(session, asker)
    else:
        await asyncio.to_thread(step, session, asker)


async def _advance_memoised(session: SessionState) -> None:
    """Many voters give the same first answers, so what follows those is remembered."""
    stored, said, openings = (
        session.stored,
        session.ballot.statements,
        session.transaction.context.cache(_OPENINGS),
    )
    name = len(said) <= _LONGEST_OPENING and (await asker_of(session)).name
    key = (name, *said[:]) if name else ()
    if key and (known := openings.get(key)):
        question, stored.accuracy, stored.questions_left = known
        session.pose(question)
        return
    await _run(session, _advance)
    if key and stored.pending and not stored.HasField("insertion"):
        openings.put(key, (stored.pending[:], stored.accuracy, stored.questions_left), 8 * len(key))


def _advance(session: SessionState, asker: Asker) -> None:
    stored, belief = session.stored, asker.elicitor.believe(session.ballot.statements[:])
    state = _load(stored.insertion) if stored.HasField("insertion") else Insertion()
    if question := asker.elicitor.ask(belief, state, _rng):
        session.pose(question)
        _forecast(session, asker, belief)
        if state.taken:
            _keep(state, stored.insertion)
    else:
        _set_result(session, asker, belief)
        session.end_questions()


def _conclude(session: SessionState, asker: Asker) -> None:
    _set_result(session, asker, asker.elicitor.believe(session.ballot.statements[:]))


def _forecast(session: SessionState, asker: Asker, belief: Belief) -> None:
    session.stored.accuracy = belief.accuracy
    session.stored.questions_left = asker.forecast.questions_left(belief)


def _set_result(session: SessionState, asker: Asker, belief: Belief) -> None:
    stored, result = session.stored, asker.elicitor.result(belief)
    stored.result[:] = result.statement(session.size)
    stored.exact, stored.accuracy = result.exact, belief.accuracy
    if belief.evidence.fallible and (share := consistency(belief.evidence)) is not None:
        stored.consistency = share
    for spent in ("questions_left", "previous_ballot", "insertion"):
        stored.ClearField(spent)


def _load(stored: StoredInsertion) -> Insertion:
    chain = np.frombuffer(stored.chain, "<i2").astype(np.int64)
    slots = np.frombuffer(stored.slots, "<f8").copy()
    return Insertion(chain, stored.taken, slots, stored.low, stored.high)


def _keep(state: Insertion, stored: StoredInsertion) -> None:
    stored.chain = state.chain.astype("<i2").tobytes()
    stored.slots = state.slots.astype("<f8").tobytes()
    stored.taken, stored.low, stored.high = state.taken, state.low, state.high
