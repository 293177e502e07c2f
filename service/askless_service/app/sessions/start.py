"""Starting a session, or finding the one that a request means."""

import asyncio
import hmac
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, TypeVarTuple

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app import records
from askless_service.app.ballots import casting, tags
from askless_service.app.ballots.conversion import ids_of, set_extras
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import Roster, check_carried, labelled
from askless_service.app.polls.settings import check_settings, merged
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.priors import conversion
from askless_service.app.records import RECEIPT, Transaction, digest, retrying, session_ids
from askless_service.app.records.records_pb2 import (
    STARTER_API_KEY,
    STARTER_SESSION_KEY,
    CaseAim,
    DecisionSession,
    Entry,
    Receipt,
    Starter,
    StoredBallot,
    StoredSession,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import ForbiddenError, InvalidError, NotFoundError
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions import keeping, turns, visits
from askless_service.app.sessions.questioners import questioner_of
from askless_service.app.sessions.state import SessionState, session_in
from askless_service.app.sessions.view import view
from askless_service.app.voter_models import kept
from askless_service.app.voter_models.models import casts_in
from askless_service.engine.arrays import Floats
from askless_service.engine.subsets import least_certain

# This many of a voter's latest ballots guide a new session, which bounds what starting one reads.
_GUIDING_BALLOTS = 20

# By the poll's incarnation, its revision and the prior's version.
_SUBSET_CHANCES = CacheSpec[tuple[bytes, int, int], Floats](mebibytes=4)

# A request with more alternatives than this takes over a millisecond to check.
_CHECKED_INLINE = 32

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_rng = np.random.default_rng()


async def _off_loop_if_large(
    request: pb.StartSessionRequest, work: Callable[[*_Arguments], _Result], *arguments: *_Arguments
) -> _Result:
    if max(len(request.alternatives), len(request.prior.alternative_ids)) > _CHECKED_INLINE:
        return await asyncio.to_thread(work, *arguments)
    return work(*arguments)


async def start_session(
    context: Context,
    request: pb.StartSessionRequest,
    role: Role = Role.API_KEY,
    case: CaseAim | None = None,
) -> pb.StartSessionResponse:
    """A request with a `decision_id` must come with that decision's alternatives and `case`."""
    for field in ("voter_id", "request_id"):
        limits.check_id(field, getattr(request, field), optional=True)
    if request.alternatives:
        check = partial(check_carried, "alternatives", in_poll=bool(request.poll_id))
        await _off_loop_if_large(request, check, request.alternatives)
    tags.checked_tags(request.tags)
    keeping.check_request(request, role)
    starter = STARTER_API_KEY if role is Role.API_KEY else STARTER_SESSION_KEY
    # A repeat gets the session's token, so session keys have request ids of their own.
    scope = () if role is Role.API_KEY else ("session key",)
    name = digest(request.voter_id, request.request_id or secrets.token_bytes(16), *scope, size=15)
    session = await _start(context, request, name, starter, case)
    return pb.StartSessionResponse(
        session=view(session, role),
        session_token=session_ids.token(session.transaction.space, session.stored.secret),
    )


@retrying
async def _start(
    context: Context,
    request: pb.StartSessionRequest,
    name: bytes,
    starter: Starter,
    case: CaseAim | None,
) -> SessionState:
    """The new, resumed or repeated session. `name` stands for the voter and the request id."""
    request_digest = await _off_loop_if_large(request, _digest_of, request)
    poll, voter_id, receipt_key = None, request.voter_id, RECEIPT + name
    if request.poll_id:
        voter_keys = [records.voter_key(voter_id)] if voter_id else []
        poll, transaction = await open_poll(context, request.poll_id, receipt_key, *voter_keys)
        # The request itself leads to its session, so a repeat needs no record of its own.
        secret = hmac.digest(poll.head.secret, name, "sha256")[: session_ids.SECRET_BYTES]
    else:
        transaction = Transaction(context, "s" + records.to_text(name))
        secret = secrets.token_bytes(session_ids.SECRET_BYTES)
        await transaction.read(receipt_key)
    receipt = transaction.get(Receipt, receipt_key)
    key = receipt.session if receipt else session_ids.entry_key(secret)
    await transaction.read(key)
    if receipt or transaction.get(Entry, key):
        repeated = session_in(transaction, poll, key)
        return _checked_repeat(
            repeated, request_digest, request.restart, resumed=bool(poll and receipt)
        )
    if poll:
        poll.check_open()
        if starter == STARTER_SESSION_KEY:
            _check_estimates(poll, request.settings)
    stored = StoredSession(
        secret=secret, request=request_digest, starter=starter, restart=request.restart, case=case
    )
    session = await _new_session(transaction, poll, request, stored)
    if not poll:
        transaction.put(receipt_key, Receipt(session=key))
    elif voter_id and (resumed := await _resume_or_take_turn(poll, session, request)):
        if request.request_id:
            transaction.put(receipt_key, Receipt(session=resumed.key))
            transaction.append(receipt_key)
            await transaction.commit()
        return resumed
    else:
        transaction.append(key)
    if case:
        transaction.put(kept.SESSION + case.decision + key, DecisionSession())
    if request.HasField("prior"):
        transaction.put(session.stated_prior_key, request.prior)
    await questioner_of(session).advance()
    await turns.cast_if_done(session)
    await session.save()
    return session


def _digest_of(request: pb.StartSessionRequest) -> bytes:
    """Stands for what the request asks. A field that 0.1.0 lacked counts only where it is set."""
    later = [tags.packed(request.tags)] if request.tags else []
    if request.keep_answers:
        later.append(digest("keep_answers", *sorted(set(request.reconsider_ids))))
    if request.decision_id:
        later.append(digest("decision", request.decision_id))
    if request.parallel:
        later.append(digest("parallel"))
    return digest(*request.alternatives, request.prior, request.settings, *later, size=8)


def _checked_repeat(
    session: SessionState | None, request_digest: bytes, restart: bool, *, resumed: bool
) -> SessionState:
    """The session that an earlier request with the same id made, or `resumed`."""
    if not session:
        raise NotFoundError("SESSION_NOT_FOUND", "The session that this request made was deleted.")
    stored = session.stored
    # A session without a starter does not record `restart` either.
    same_restart = restart == (stored.restart and not resumed) or not stored.starter
    if stored.request != request_digest or not same_restart:
        raise InvalidError("request_id", "was used before, with other fields")
    return session


def _check_estimates(poll: PollState, settings: pb.Settings) -> None:
    if settings.show_estimates and not poll.config.settings.show_estimates:
        message = "settings.show_estimates needs an API key, or a poll that has it set."
        raise ForbiddenError("ESTIMATES_NOT_ALLOWED", message)


async def _new_session(
    transaction: Transaction,
    poll: PollState | None,
    request: pb.StartSessionRequest,
    stored: StoredSession,
) -> SessionState:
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
            members = await _off_loop_if_large(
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
            await _off_loop_if_large(request, conversion.stated_prior, request.prior, ids)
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
        known = stored.prior.alternative_ids[:] or roster.offered_ids
        prior, at = (
            conversion.to_engine(stored.prior, known),
            conversion.sources(known, roster.offered_ids),
        )
        exposure = np.append(stored.exposure or np.zeros(len(known)), 0.0)[at]
        return least_certain(prior.reindexed(at), exposure), 8 * len(at)

    key = (poll.head.incarnation, poll.head.revision, poll.usable_prior())
    chances = await context.cache(_SUBSET_CHANCES).get_or_make(key, find_chances)
    return sorted(_rng.choice(roster.offered, subset_size, replace=False, p=chances).tolist())


async def _resume_or_take_turn(
    poll: PollState, session: SessionState, request: pb.StartSessionRequest
) -> SessionState | None:
    """The voter's open session, if it is to be resumed. Otherwise the new one becomes theirs."""
    transaction, stored = session.transaction, session.stored
    voter = casting.voter_of(transaction, session.ballot.voter_id)
    guided = request.keep_answers or not (session.by_session_key or stored.stated_prior)
    guiding = casting.counted_keys(poll, voter)[-_GUIDING_BALLOTS:] if guided else []
    await transaction.read(*turns.newest_keys(voter), *guiding)
    for earlier in () if stored.restart or stored.parallel else turns.displaced_by(session, voter):
        # Across kinds of key, one would come to hold a token that was given to the other.
        if (earlier.by_session_key, earlier.stored.request) == (
            session.by_session_key,
            stored.request,
        ):
            return earlier
    turns.take_turn(session, voter)
    transaction.put(records.voter_key(session.ballot.voter_id), voter)
    if guiding:
        casting.inherit_tags(transaction, voter, session.ballot)
    said = casts_in(transaction.get(Entry, key) or Entry() for key in guiding)
    if request.keep_answers:
        await questioner_of(session).keep(said, keeping.reconsidered(session, request))
    elif said:
        await questioner_of(session).recall(said)
    return None
