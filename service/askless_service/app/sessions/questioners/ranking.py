"""Sessions that learn one voter's ranking."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from askless_service.app.ballots.conversion import Cast, in_numbers
from askless_service.app.records.records_pb2 import StoredInsertion
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions.questioners.askers import Asker, asker_of, guesser_of
from askless_service.app.sessions.questioners.base import Questioner
from askless_service.engine import statements as say
from askless_service.engine.belief import Belief
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.revotes import combine, without
from askless_service.engine.strategies.checks import consistency
from askless_service.engine.strategies.insertion import Insertion

# A Generator can be shared by threads.
_rng = np.random.default_rng()

# Many voters give the same first answers, so what follows those is memoised: the question and the
# forecast, by the asker's `memo_key` and the answers. Past this many tokens few sessions agree.
# Keys and values are flat tuples, which the garbage collector learns to pass over.
_LONGEST_OPENING = 24
_OPENINGS = CacheSpec[tuple[object, ...], tuple[Any, ...]](mebibytes=32)

# What only an open session needs. Kept answers stay, as an undo brings the questions back.
_SPENT = "questions_left", "previous_ballot", "previous_fallible", "previous_unchanged", "insertion"

_Result = TypeVar("_Result")


class RankingQuestioner(Questioner):
    async def recall(self, earlier: list[Cast]) -> None:
        session, stored = self.session, self.session.stored
        if session.roster.attributes:
            # The voter's model weighs fallible answers, which must not count twice.
            stored.personal = True
            earlier = [cast for cast in earlier if not cast[0].fallible]
        numbers = session.roster.renumbering(session.members)
        replacing = not (session.poll and session.poll.accumulates)

        def combined() -> tuple[list[int], bool]:
            ballots = [
                (tokens, ballot.fallible and not ballot.reviewed)
                for ballot, said in earlier
                if (tokens := in_numbers(ballot, ballot.reviewed or said, numbers))
                # A top-k ballot without its k reads as a skip of the rest, who were never asked.
                if [token & say.LINK_MASK for token in tokens[:2]] != [say.SKIP, say.REST]
            ]
            return combine(ballots, session.size, replacing=replacing)

        stored.previous_ballot[:], stored.previous_fallible = await asyncio.to_thread(combined)

    async def keep(self, earlier: list[Cast], reconsidered: list[int]) -> None:
        if not earlier:
            return
        await self.recall(earlier)
        session, stored = self.session, self.session.stored
        said = stored.previous_ballot[:], stored.previous_fallible
        kept = await asyncio.to_thread(without, said, reconsidered, session.size)
        if stored.previous_fallible or session.ballot.fallible:
            stored.previous_ballot[:], stored.previous_unchanged = kept, True
        else:
            stored.previous_ballot[:], stored.kept[:] = [], kept

    async def _next_question(self) -> list[int]:
        stored, said = self.session.stored, self.session.ballot.statements
        asker = await asker_of(self.session)
        if not asker.memo_key or len(said) > _LONGEST_OPENING:
            guesser = await guesser_of(self.session)
            return await self._run(partial(self._ask, guesser=guesser), asker)
        openings, key = (
            self.session.transaction.context.cache(_OPENINGS),
            (asker.memo_key, *said[:]),
        )
        if known := openings.get(key):
            stored.accuracy, stored.questions_left, *question = known
            return question
        question = await self._run(self._ask, asker)
        if question and not stored.HasField("insertion"):
            openings.put(key, (stored.accuracy, stored.questions_left, *question), 8 * len(key))
        return question

    async def _rewind(self) -> None:
        self.session.stored.ClearField("insertion")
        await self._run(self._set_forecast, await asker_of(self.session))

    async def _conclude(self) -> None:
        await self._run(
            self._set_result, await guesser_of(self.session) or await asker_of(self.session)
        )

    async def _run(self, step: Callable[[Asker, Belief], _Result], asker: Asker) -> _Result:
        def run() -> _Result:
            return step(asker, asker.elicitor.believe(self.session.ballot.statements[:]))

        # On a short list the engine takes about as long as handing it to a thread would.
        return run() if self.session.size <= SHORT_LIST else await asyncio.to_thread(run)

    def _ask(self, asker: Asker, belief: Belief, guesser: Asker | None = None) -> list[int]:
        stored = self.session.stored
        state = _load(stored.insertion) if stored.HasField("insertion") else Insertion()
        if question := asker.elicitor.ask(belief, state, _rng):
            self._set_forecast(asker, belief)
            if state.taken:
                _keep(state, stored.insertion)
        elif guesser:
            self._set_result(guesser, guesser.elicitor.believe(self.session.ballot.statements[:]))
        else:
            self._set_result(asker, belief)
        return question

    def _set_forecast(self, asker: Asker, belief: Belief) -> None:
        self.session.stored.accuracy = belief.accuracy
        self.session.stored.questions_left = asker.forecast.questions_left(belief)

    def _set_result(self, asker: Asker, belief: Belief) -> None:
        stored, result = self.session.stored, asker.elicitor.result(belief)
        stored.result[:] = result.statement(self.session.size)
        stored.exact, stored.accuracy = result.exact, belief.accuracy
        stored.established[:] = [] if result.exact else belief.evidence.established().tolist()
        if belief.evidence.fallible and (share := consistency(belief.evidence)) is not None:
            stored.consistency = share
        for spent in _SPENT:
            stored.ClearField(spent)


def _load(stored: StoredInsertion) -> Insertion:
    chain = np.frombuffer(stored.chain, "<i2").astype(np.int64)
    slots = np.frombuffer(stored.slots, "<f8").copy()
    return Insertion(chain, stored.taken, slots, stored.low, stored.high)


def _keep(state: Insertion, stored: StoredInsertion) -> None:
    stored.chain = state.chain.astype("<i2").tobytes()
    stored.slots = state.slots.astype("<f8").tobytes()
    stored.taken, stored.low, stored.high = state.taken, state.low, state.high
