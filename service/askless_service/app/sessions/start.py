"""Starting a session, or finding the one that a request means."""

import hmac
import secrets
from functools import partial

from askless.v1 import elicitation_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import casting, tags
from askless_service.app.polls.roster import check_carried
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import RECEIPT, Transaction, digest, retrying, session_ids
from askless_service.app.records.records_pb2 import (
    STARTER_API_KEY,
    STARTER_SESSION_KEY,
    CaseAim,
    DecisionSession,
    Entry,
    Receipt,
    Starter,
    StoredSession,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import ForbiddenError, InvalidError, NotFoundError
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions import keeping, turns
from askless_service.app.sessions.creation import new_session, off_loop_if_large
from askless_service.app.sessions.questioners import questioner_of
from askless_service.app.sessions.state import SessionState, session_in
from askless_service.app.sessions.view import with_view
from askless_service.app.voter_models import kept
from askless_service.app.voter_models.models import casts_in

# This many of a voter's latest ballots guide a new session, which bounds what starting one reads.
_GUIDING_BALLOTS = 20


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
        await off_loop_if_large(request, check, request.alternatives)
    tags.checked_tags(request.tags)
    keeping.check_request(request, role)
    starter = STARTER_API_KEY if role is Role.API_KEY else STARTER_SESSION_KEY
    # A repeat gets the session's token, so session keys have request ids of their own.
    scope = () if role is Role.API_KEY else ("session key",)
    name = digest(request.voter_id, request.request_id or secrets.token_bytes(16), *scope, size=15)
    session = await _start(context, request, name, starter, case)
    token = session_ids.token(session.transaction.space, session.stored.secret)
    return await with_view(pb.StartSessionResponse(session_token=token), session, role)


@retrying
async def _start(
    context: Context,
    request: pb.StartSessionRequest,
    name: bytes,
    starter: Starter,
    case: CaseAim | None,
) -> SessionState:
    """The new, resumed or repeated session. `name` stands for the voter and the request id."""
    request_digest = await off_loop_if_large(request, _digest_of, request)
    poll, voter_id, salt = None, request.voter_id, b""
    if request.poll_id:
        first_key = records.voter_key(voter_id) if voter_id else RECEIPT + name
        poll, transaction = await open_poll(context, request.poll_id, first_key)
        if voter_id and (salt := await turns.salt_of(transaction, voter_id)):
            name = digest(name, salt, size=len(name))
        # The request itself leads to its session, so a repeat needs no record of its own.
        secret = hmac.digest(poll.head.secret, name, "sha256")[: session_ids.SECRET_BYTES]
    else:
        transaction = Transaction(context, "s" + records.to_text(name))
        secret = secrets.token_bytes(session_ids.SECRET_BYTES)
    receipt_key, key = RECEIPT + name, session_ids.entry_key(secret)
    await transaction.read(receipt_key, key)
    if receipt := transaction.get(Receipt, receipt_key):
        await transaction.read(key := receipt.session)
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
    session = await new_session(transaction, poll, request, stored)
    session.entry.salt = salt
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


async def _resume_or_take_turn(
    poll: PollState, session: SessionState, request: pb.StartSessionRequest
) -> SessionState | None:
    """The voter's open session, if it is to be resumed. Otherwise the new one becomes theirs.

    `turns.newest_keys` must have been read.
    """
    transaction, stored = session.transaction, session.stored
    voter = casting.voter_of(transaction, session.ballot.voter_id)
    guided = request.keep_answers or not (session.by_session_key or stored.stated_prior)
    guiding = casting.counted_keys(poll, voter)[-_GUIDING_BALLOTS:] if guided else []
    await transaction.read(*guiding)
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
