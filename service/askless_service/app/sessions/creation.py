"""Making a session from a request: its settings, its alternatives and its stated prior."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar, TypeVarTuple

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app.ballots import tags
from askless_service.app.ballots.conversion import ids_of, set_extras
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import Roster, labelled
from askless_service.app.polls.settings import check_settings, merged
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.priors import conversion
from askless_service.app.records import Transaction, digest, session_ids
from askless_service.app.records.records_pb2 import (
    STARTER_API_KEY,
    Entry,
    StoredBallot,
    StoredPrior,
    StoredSession,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.sessions import visits
from askless_service.app.sessions.state import SessionState
from askless_service.engine.arrays import Floats
from askless_service.engine.subsets import least_certain

# By the poll's incarnation, its revision and the prior's version.
_SUBSET_CHANCES = CacheSpec[tuple[bytes, int, int], Floats](mebibytes=4)

# A request with more alternatives than this takes over a millisecond to check.
_CHECKED_INLINE = 32

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_rng = np.random.default_rng()


async def off_loop_if_large(
    request: pb.StartSessionRequest, work: Callable[[*_Arguments], _Result], *arguments: *_Arguments
) -> _Result:
    if max(len(request.alternatives), len(request.prior.alternative_ids)) > _CHECKED_INLINE:
        return await asyncio.to_thread(work, *arguments)
    return work(*arguments)


async def new_session(
    transaction: Transaction,
    poll: PollState | None,
    request: pb.StartSessionRequest,
    stored: StoredSession,
) -> SessionState:
    """The session before its first question. Checks the request's settings and prior."""
    settings = merged(poll.config.settings if poll else pb.Settings(), request.settings)
    ballot, attributes = StoredBallot(), bool(poll and poll.roster.attributes)
    if poll and not request.alternatives and not poll.roster.offered:
        stored.made_up = True
        settings.strategy = settings.strategy or pb.STRATEGY_LEARN_VOTER_MODEL
    learning = settings.strategy == pb.STRATEGY_LEARN_VOTER_MODEL
    check_settings("settings", settings, attributes=attributes)
    if not request.alternatives and (not poll or (stored.made_up and not learning)):
        raise InvalidError("alternatives", "needs at least one, as no poll offers any")
    if learning and request.HasField("prior"):
        raise InvalidError("prior", "has no part in learning a voter model")
    visits.prepare(poll, request, settings, stored)
    ballot.fallible = settings.tolerate_mistakes or learning or stored.HasField("case")
    if settings.ByteSize():
        stored.settings.CopyFrom(settings)
    if poll:
        ballot.voter_id, stored.prior_version = request.voter_id, poll.usable_prior()
        ballot.tags = tags.packed(request.tags)
        index = tags.index_of([ballot], "tags")
        await tags.register(transaction, index, "tags", trusted=stored.starter == STARTER_API_KEY)
        if request.alternatives:
            members = await off_loop_if_large(
                request, _named, poll.roster, request.alternatives, ballot
            )
        elif stored.aimed:
            members = visits.members(poll)
        else:
            members = await _subset(transaction.context, poll, settings.subset_size)
        if members == list(range(len(members))):
            ballot.offered = len(members)
        else:
            ballot.members.extend(members)
        stored.personal = bool(ballot.extras)
    else:
        ballot.extras.extend(map(labelled, request.alternatives))
    entry = Entry(ballots=[ballot], session=stored)
    session = SessionState(transaction, poll, session_ids.entry_key(stored.secret), entry)
    if request.HasField("prior"):
        ids = ids_of(ballot, session.roster)
        try:
            await off_loop_if_large(request, conversion.stated_prior, request.prior, ids)
        except InvalidError as error:
            raise error.within("prior") from None
        session.stored.stated_prior = digest(request.prior, *ids)
    return session


def _named(roster: Roster, named: Sequence[Alternative], ballot: StoredBallot) -> list[int]:
    """The poll's numbers for those of its own, ascending. New ones become the ballot's extras."""
    alternatives = roster.resolve(named)
    new = [at for at, one in enumerate(named) if roster.attributes and one.id not in roster.numbers]
    if new:
        values = values_of("alternatives", roster.attributes, alternatives)
        set_extras(ballot, [alternatives[at] for at in new], values[new])
    members = []
    for at in set(range(len(named))).difference(new):
        members += roster.look_up("alternatives", [named[at].id])
        roster.check_same(f"alternatives[{at}]", alternatives[at])
    return sorted(members)


async def _subset(context: Context, poll: PollState, subset_size: int) -> list[int]:
    """The numbers of all that the poll offers, or of as many as are asked for, ascending."""
    roster = poll.roster
    if not 0 < subset_size < len(roster.offered):
        unit = "alternatives in a session (name some, or set settings.subset_size)"
        limits.check_size("alternatives", len(roster.offered), limits.SESSION_ALTERNATIVES, unit)
        return roster.offered

    async def find_chances() -> tuple[Floats, int]:
        stored = await read_prior(context, poll, poll.usable_prior())
        return await asyncio.to_thread(_chances, stored, roster), 8 * len(roster.offered)

    key = (poll.head.incarnation, poll.head.revision, poll.usable_prior())
    chances = await context.cache(_SUBSET_CHANCES).get_or_make(key, find_chances)
    return sorted(_rng.choice(roster.offered, subset_size, replace=False, p=chances).tolist())


def _chances(stored: StoredPrior, roster: Roster) -> Floats:
    known = stored.prior.alternative_ids[:] or roster.offered_ids
    at = conversion.sources(known, roster.offered_ids)
    exposure = np.append(stored.exposure or np.zeros(len(known)), 0.0)[at]
    return least_certain(conversion.to_engine(stored.prior, known).reindexed(at), exposure)
