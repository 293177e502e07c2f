"""Starting a session, or finding the one that a request means."""

import hmac
import secrets
from collections.abc import Sequence

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import ids_of, set_extras
from askless_service.app.ballots.reading import Cast, in_numbers
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import Roster, check_alternatives, labelled
from askless_service.app.polls.settings import check_settings, merged
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.priors import conversion
from askless_service.app.records import RECEIPT, Transaction, digest, retrying, session_ids
from askless_service.app.records.records_pb2 import Entry, Receipt, StoredBallot, StoredSession
from askless_service.app.runtime import limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, NotFoundError, quote
from askless_service.app.sessions import questions
from askless_service.app.sessions.learning import learns
from askless_service.app.sessions.state import SessionState, session_in
from askless_service.app.voter_models.models import casts_in
from askless_service.engine.arrays import Floats
from askless_service.engine.subsets import least_certain

# Where ballots accumulate, this many of the latest guide a new session.
_GUIDING_BALLOTS = 20

_SUBSET_CHANCES = CacheSpec[tuple[bytes, int, int], Floats](mebibytes=4)

_rng = np.random.default_rng()


async def start_session(
    context: Context, request: pb.StartSessionRequest
) -> pb.StartSessionResponse:
    for field in ("voter_id", "request_id"):
        limits.check_id(field, getattr(request, field), optional=True)
    check_alternatives("alternatives", request.alternatives, limits.SESSION_ALTERNATIVES)
    name = digest(request.voter_id, request.request_id or secrets.token_bytes(16), size=15)
    session = await _start(context, request, name)
    return pb.StartSessionResponse(
        session=session.view(trusted=True),
        session_token=session_ids.token(session.transaction.space, session.stored.secret),
    )


@retrying
async def _start(context: Context, request: pb.StartSessionRequest, name: bytes) -> SessionState:
    """`name` stands for the voter and the request id."""
    request_digest = digest(*request.alternatives, request.prior, request.settings, size=8)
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
        return _repeated(session_in(transaction, poll, key), request_digest)
    if poll:
        poll.check_open()
    session = await _new_session(transaction, poll, request, secret)
    session.stored.request = request_digest
    if not poll:
        transaction.put(receipt_key, Receipt(session=key))
    else:
        if voter_id and (resumed := await _take_turn(poll, session, request.restart)):
            if request.request_id:
                transaction.delete(session.stated_prior_key)
                transaction.put(receipt_key, Receipt(session=resumed.key))
                transaction.append(receipt_key)
                await transaction.commit()
            return resumed
        transaction.append(key)
    await questions.advance(session)
    if poll and session.stored.state == pb.SESSION_STATE_DONE:
        casting.cast(transaction, key, session.ballot)
    await session.save()
    return session


def _repeated(session: SessionState | None, request_digest: bytes) -> SessionState:
    if not session:
        raise NotFoundError("SESSION_NOT_FOUND", "The session that this request made was deleted.")
    if session.stored.request != request_digest:
        raise InvalidError("request_id", "was used before, with other fields")
    return session


async def _new_session(
    transaction: Transaction, poll: PollState | None, request: pb.StartSessionRequest, secret: bytes
) -> SessionState:
    settings = merged(poll.config.settings if poll else pb.Settings(), request.settings)
    ballot, stored = StoredBallot(), StoredSession(secret=secret)
    attributes = bool(poll and poll.roster.attributes)
    if poll and not request.alternatives and not poll.roster.offered:
        stored.made_up = True
        settings.strategy = settings.strategy or pb.STRATEGY_LEARN_VOTER_MODEL
    learning = settings.strategy == pb.STRATEGY_LEARN_VOTER_MODEL
    check_settings("settings", settings, attributes=attributes)
    if not request.alternatives and (not poll or (stored.made_up and not learning)):
        raise InvalidError("alternatives", "needs at least one, as no poll offers any")
    if learning and request.HasField("prior"):
        raise InvalidError("prior", "has no part in learning a voter model")
    ballot.fallible = settings.tolerate_mistakes or learning
    if settings.ByteSize():
        stored.settings.CopyFrom(settings)
    if poll:
        ballot.voter_id, stored.prior_version = request.voter_id, poll.usable_prior()
        members = (
            _named(poll.roster, request.alternatives, ballot)
            if request.alternatives
            else await _subset(transaction.context, poll, settings.subset_size)
        )
        if members == list(range(len(members))):
            ballot.offered = len(members)
        else:
            ballot.members.extend(members)
        stored.personal = bool(ballot.extras)
    else:
        ballot.extras.extend(map(labelled, request.alternatives))
    entry = Entry(ballots=[ballot], session=stored)
    session = SessionState(transaction, poll, session_ids.entry_key(secret), entry)
    if request.HasField("prior"):
        ids = ids_of(ballot, session.roster)
        try:
            conversion.stated_prior(request.prior, ids)
        except InvalidError as error:
            raise error.within("prior") from None
        session.stored.stated_prior = digest(request.prior, *ids)
        transaction.put(session.stated_prior_key, request.prior)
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
        if alternatives[at] != roster.alternatives[members[-1]]:
            problem = f"differs from the poll's {quote(named[at].id)}; its id alone is enough"
            raise InvalidError(f"alternatives[{at}]", problem)
    return sorted(members)


async def _subset(context: Context, poll: PollState, subset_size: int) -> list[int]:
    """The numbers of all that the poll offers, or of as many as are asked for, ascending."""
    roster = poll.roster
    if not 0 < subset_size < len(roster.offered):
        unit = "alternatives in a session (name some, or set settings.subset_size)"
        limits.check_size("alternatives", len(roster.offered), limits.SESSION_ALTERNATIVES, unit)
        return roster.offered

    async def find_doubt() -> tuple[Floats, int]:
        stored = await read_prior(context, poll, poll.usable_prior())
        known = stored.prior.alternative_ids[:] or roster.offered_ids
        prior, at = (
            conversion.to_engine(stored.prior, known),
            conversion.sources(known, roster.offered_ids),
        )
        exposure = np.append(stored.exposure or np.zeros(len(known)), 0.0)[at]
        return least_certain(prior.over(at), exposure), 8 * len(at)

    key = (poll.head.incarnation, poll.head.revision, poll.usable_prior())
    chances = await context.cache(_SUBSET_CHANCES).get_or_make(key, find_doubt)
    return sorted(_rng.choice(roster.offered, subset_size, replace=False, p=chances).tolist())


async def _take_turn(poll: PollState, session: SessionState, restart: bool) -> SessionState | None:
    """Returns the voter's open session if it is to be resumed. Else makes this one theirs."""
    transaction = session.transaction
    voter = casting.voter_of(transaction, session.ballot.voter_id)
    newest = voter.entries[voter.newest_session - 1 : voter.newest_session]
    counted = casting.counted_keys(poll, voter)[-_GUIDING_BALLOTS:]
    await transaction.read(*newest, *counted)
    earlier = session_in(transaction, poll, newest[0]) if newest else None
    if earlier and earlier.is_open:
        if not restart and earlier.stored.request == session.stored.request:
            return earlier
        earlier.supersede()
    voter.entries.append(session.key)
    voter.newest_session = len(voter.entries)
    transaction.put(records.voter_key(session.ballot.voter_id), voter)
    if counted and not session.stored.stated_prior:
        _recall(poll, session, casts_in(transaction.get(Entry, key) or Entry() for key in counted))
    return None


def _recall(poll: PollState, session: SessionState, earlier: list[Cast]) -> None:
    """Lets the voter's earlier ballots guide the session."""
    if poll.roster.attributes:
        session.stored.personal = True
        # The model weighs fallible answers better than a guide can, and is all that learning uses.
        earlier = [cast for cast in earlier if not cast[0].fallible and not learns(session)]
    numbers = poll.roster.renumbering(session.members)
    for ballot, said in earlier:
        session.stored.previous_ballot.extend(in_numbers(ballot, ballot.reviewed or said, numbers))
