"""Sessions that serve a poll's target rather than the voter's own ranking."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import Cast, all_said, cast_ballots, members_of
from askless_service.app.polls.settings import method_of
from askless_service.app.polls.state import PollState
from askless_service.app.priors.current import current_aim
from askless_service.app.records import decoded
from askless_service.app.records.records_pb2 import Entry
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions.questioners.base import Questioner
from askless_service.app.sessions.state import SessionState
from askless_service.engine import statements as say
from askless_service.engine.arrays import Ints
from askless_service.engine.evidence import Evidence, localised
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.strategies.checks import consistency
from askless_service.engine.targets.elicitation import ANSWERS_IN_A_CHANGE, AimedElicitor, Visit
from askless_service.engine.targets.guess import guess_ranking

# This many of a voter's latest entries are recalled, which bounds what a visit reads.
_RECALLED_ENTRIES = 500
# Up to this many tokens of answers, a short list's question takes less time than a thread would.
_QUICK_TOKENS = 100
# The same for reading entries of this size in all.
_QUICK_BYTES = 2000

_rng = np.random.default_rng()
_Result = TypeVar("_Result")


class _Asker(NamedTuple):
    """An elicitor for those of a session's alternatives that are on offer.

    `names` are the session's numbers for the elicitor's. `own` and `polls` are the elicitor's
    numbers for the session's and for the poll's, or -1.
    """

    elicitor: AimedElicitor
    names: Ints
    own: Ints
    polls: Ints


class _Earlier(NamedTuple):
    """What the voter's other ballots say, and the questions that are pending elsewhere.

    Both are in an elicitor's numbers.
    """

    tokens: Ints
    fallible: bool
    pending: list[int]
    lane: int = 0
    lanes: int = 1


# By the poll's incarnation and revision, the prior's version, the method and the alternatives.
_ASKERS = CacheSpec[Hashable, _Asker](mebibytes=16)
# By the poll's incarnation and revision, the session's key and, if it has others beside it, its
# voter's record.
_EARLIER = CacheSpec[tuple[bytes, int, bytes, bytes], _Earlier](mebibytes=16)
_NOTHING_EARLIER = _Earlier(np.zeros(0, np.int64), False, [])


class TargetQuestioner(Questioner):
    """Asks under the poll's newest aim, until the visit's budget or the open pairs are spent."""

    def __init__(self, session: SessionState, poll: PollState) -> None:
        super().__init__(session)
        self._poll = poll

    async def recall(self, earlier: list[Cast]) -> None:
        """There is nothing to keep, as `_earlier` reads the ballots."""

    async def _next_question(self) -> list[int]:
        session, stored = self.session, self.session.stored
        if session.answered and not session.answered % ANSWERS_IN_A_CHANGE:
            session.transaction.count(0, 1)
        left = stored.settings.goal.max_questions - session.answered
        if left > 0 and (question := await self._run(self._ask)):
            stored.questions_left = left
            return question
        await self._conclude()
        return []

    async def _rewind(self) -> None:
        session, stored = self.session, self.session.stored
        stored.questions_left = stored.settings.goal.max_questions - session.answered
        stored.accuracy, stored.checking = 0, True
        session.ballot.fallible = stored.settings.tolerate_mistakes

    async def _conclude(self) -> None:
        self.session.stored.questions_left = 0
        await self._run(self._set_result)

    async def _run(self, step: Callable[[_Asker, Ints, Visit], _Result]) -> _Result:
        session, stored, ballot = self.session, self.session.stored, self.session.ballot
        asker = await self._asker()
        earlier = await self._earlier(asker.polls)

        def run() -> _Result:
            own = say.renumber(np.array(ballot.statements[:], np.int64), asker.own)
            tokens = np.concatenate((earlier.tokens, own))
            if stored.checking and not ballot.fallible:
                # A voter who fails a check cannot be taken at their word.
                ballot.fallible = _contradicts(tokens, len(own))
            fallible, pending = earlier.fallible or ballot.fallible, earlier.pending
            visit = Visit(
                fallible, earlier.lane, earlier.lanes, pending, stored.checking, stored.parallel
            )
            return step(asker, tokens, visit)

        said = len(ballot.statements) + len(earlier.tokens)
        quick = session.size <= SHORT_LIST and said <= _QUICK_TOKENS
        return run() if quick else await asyncio.to_thread(run)

    def _ask(self, asker: _Asker, tokens: Ints, visit: Visit) -> list[int]:
        question: list[int] = asker.names[asker.elicitor.ask(tokens, visit, _rng)].tolist()
        self.session.stored.checking = visit.checking
        return question

    def _set_result(self, asker: _Asker, tokens: Ints, visit: Visit) -> None:
        """The result ranks those that the session showed, by all that the voter has said."""
        session, stored = self.session, self.session.stored
        own = say.renumber(np.array(session.ballot.statements[:], np.int64), asker.own)
        stored.checking = False
        if not len(own):
            return
        shown = np.unique(own >> say.LINK_BITS)
        guess = guess_ranking(asker.elicitor.aim.prior, shown, tokens, visit.fallible)
        tiers = [asker.names[tier].tolist() for tier in guess.tiers]
        stored.result[:], stored.accuracy = say.tiers(tiers), guess.accuracy
        stored.established[:] = asker.names[guess.established].tolist()
        if visit.fallible:
            members, local = localised(own)
            if (share := consistency(Evidence(len(members), local, True))) is not None:
                stored.consistency = share

    async def _asker(self) -> _Asker:
        session, poll = self.session, self._poll
        context, method = session.transaction.context, method_of(session.stored.settings)
        session.stored.prior_version = poll.usable_prior()

        async def make() -> tuple[_Asker, int]:
            aim, roster = await current_aim(context, poll), poll.roster

            def build() -> _Asker:
                offered = np.array(roster.renumbering(roster.offered))[session.members]
                # If all are withdrawn, one stands in, about which there is nothing to ask.
                names = (
                    np.flatnonzero(offered >= 0) if offered.max() >= 0 else np.zeros(1, np.int64)
                )
                own = np.full(session.size, -1)
                own[names], polls = np.arange(len(names)), np.full(len(roster), -1)
                polls[session.members] = own
                narrowed = aim if len(names) == aim.prior.size else aim.reindexed(offered[names])
                return _Asker(AimedElicitor(narrowed, method), names, own, polls)

            asker = await asyncio.to_thread(build)
            return asker, asker.elicitor.nbytes + 64 * len(roster)

        head, ballot = poll.head, session.ballot
        method = replace(method, goal=replace(method.goal, max_questions=0))
        key = (head.incarnation, head.revision, poll.usable_prior(), method, ballot.offered)
        return await context.cache(_ASKERS).get_or_make((*key, *ballot.members), make)

    async def _earlier(self, numbers: Ints) -> _Earlier:
        """What the voter said in other sessions, with the poll's alternative i as `numbers[i]`.

        Parallel sessions keep to their lanes, and each write depends on the voter's record, which
        lists the lanes. So while that stands, no other session asks what this one might.
        """
        session, poll, transaction = self.session, self._poll, self.session.transaction
        if session.by_session_key or not (voter_id := session.ballot.voter_id):
            return _NOTHING_EARLIER
        key, store = records.voter_key(voter_id), transaction.context.store
        starting, cache = not session.stored.revision, transaction.context.cache(_EARLIER)
        if session.stored.parallel:
            await transaction.read(key)
        record = transaction.raw(key) or b"" if session.stored.parallel else b""
        place = (poll.head.incarnation, poll.head.revision, session.key, records.digest(record))
        if not starting and (known := cache.get(place)):
            return known
        await transaction.read(key)
        voter = casting.voter_of(transaction, voter_id)
        keys = [one for one in voter.entries[-_RECALLED_ENTRIES:] if one != session.key]
        earlier = _NOTHING_EARLIER
        if keys:
            raws = await store.get(poll.space, keys)
            work = partial(_said_in, poll, dict(zip(keys, raws, strict=True)), numbers)
            quick = sum(map(len, filter(None, raws))) <= _QUICK_BYTES
            earlier = work() if quick else await asyncio.to_thread(work)
        if session.key in (lanes := [voter.entries[at] for at in voter.parallel]):
            earlier = earlier._replace(lane=lanes.index(session.key), lanes=len(lanes))
        # A parallel start may yet fail on a record that was not part of its key.
        if not (starting and session.stored.parallel):
            cache.put(place, earlier, earlier.tokens.nbytes + 40 * len(earlier.pending))
        return earlier


def _said_in(poll: PollState, raws: dict[bytes, bytes | None], numbers: Ints) -> _Earlier:
    """That of a voter's entries."""
    entries = dict(zip(raws, decoded(Entry, list(raws.values())), strict=True))
    counted = casting.counted_entries(poll, entries).values()
    tokens, fallible = all_said(
        [one for entry in counted for one in cast_ballots(entry, True)], numbers
    )
    pending = [
        token
        for entry in entries.values()
        if entry.session.aimed and entry.session.pending
        for token in say.skip([members_of(entry.ballots[0])[at] for at in entry.session.pending])
    ]
    renumbered = say.renumber(np.array(pending, np.int64), numbers).tolist()
    return _Earlier(np.array(tokens, np.int64), fallible, renumbered)


def _contradicts(tokens: Ints, own: int) -> bool:
    """Whether the last `own` tokens go against each other or against those before them."""
    members, local = localised(tokens)
    if Evidence(len(members), local).consistent:
        return False
    before = len(local) - own
    return Evidence(len(members), local[:before]).consistent or (
        not Evidence(len(members), local[before:]).consistent
    )
