"""The engine as set up for a session: its prior, its method and its forecasts."""

import asyncio
import weakref
from collections.abc import Hashable
from dataclasses import dataclass

from askless.v1.prior_pb2 import Prior as PriorMessage
from askless_service.app.ballots.conversion import all_values, ids_of
from askless_service.app.polls.settings import method_of
from askless_service.app.polls.state import read_prior
from askless_service.app.priors import conversion
from askless_service.app.priors.current import fitted_prior, with_model
from askless_service.app.priors.tag_effects import Membership, membership
from askless_service.app.records import decode
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.heavy import MOST_BYTES_IN_A_THREAD
from askless_service.app.sessions.questioners.voter_model import background
from askless_service.app.sessions.state import SessionState
from askless_service.app.voter_models import models
from askless_service.engine.elicitation import Elicitor
from askless_service.engine.forecast import Forecast, forecast
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.store.base import ConflictError


@dataclass(frozen=True)
class Asker:
    """If it has a `memo_key`, its sessions get the same next question after the same answers."""

    elicitor: Elicitor
    forecast: Forecast
    memo_key: object | None


# By all that shapes one: the prior's source, the size, the method and the earlier answers.
_ASKERS = CacheSpec[Hashable, Asker](mebibytes=96)


async def asker_of(session: SessionState) -> Asker:
    """The session's Asker. Like sessions share one, and the rehearsal behind its forecasts."""
    version, reference = session.asker or (None, None)
    asker: Asker | None = reference and reference()
    if not asker or version != session.stored.prior_version:
        # A count knows nothing of tags, so they must not decide which pairs a ballot leaves open.
        whole = session.ballot.tags and not method_of(session.stored.settings).stops_early
        asker = await _find(session, await _groups(session) if whole else ())
        session.asker = session.stored.prior_version, weakref.ref(asker)
    return asker


async def guesser_of(session: SessionState) -> Asker | None:
    """For a session that stops early, the Asker that also knows what the voter's groups think.

    None if they tell nothing, or if the goal is an accuracy, which the session's own has reached.
    """
    if session.ballot.tags:
        method = method_of(session.stored.settings)
        if method.stops_early and not method.goal.accuracy and (groups := await _groups(session)):
            return await _find(session, groups)
    return None


async def _groups(session: SessionState) -> Membership:
    poll, stored = session.poll, session.stored
    # Once cast, its ballot has the voter's earlier tags too, of which a session key gets no hint.
    if not poll or stored.stated_prior or (session.by_session_key and stored.undone):
        return ()
    prior = await read_prior(session.transaction.context, poll, stored.prior_version)
    return membership(prior, session.ballot.tags)


async def _find(session: SessionState, groups: Membership) -> Asker:
    stored, poll = session.stored, session.poll
    method, previous_ballot = method_of(stored.settings), tuple(stored.previous_ballot)
    fallible, unchanged = stored.previous_fallible, stored.previous_unchanged
    kept = tuple(stored.kept)
    source: Hashable = stored.stated_prior or None
    if poll and not source and (stored.prior_version or poll.roster.attributes):
        whose = session.key if stored.personal else None
        # An update may change attribute values.
        versions = (stored.prior_version, poll.head.revision if poll.roster.attributes else 0)
        source = (poll.head.incarnation, *versions, whose, groups, *session.ballot.members)

    async def make() -> tuple[Asker, int]:
        prior, common = await _prior(session, groups)
        # Several tags make too many kinds of voter to rehearse for each.
        common &= not groups or (len(groups) == 1 and not method.stops_early)
        common &= not (previous_ballot or kept)
        # Where pairs stay unasked, random jitter should spread the voters' questions over them.
        memo_key = object() if common and not method.stops_early else None

        def build() -> Asker:
            own = prior
            if previous_ballot:
                own = returning(prior, previous_ballot, fallible, unchanged=unchanged)
            elicitor = Elicitor(own, method, kept)
            return Asker(elicitor, forecast(elicitor, rehearse=common), memo_key)

        asker = await asyncio.to_thread(build)
        return asker, asker.elicitor.nbytes + 40 * (len(previous_ballot + kept) + session.size)

    return await session.transaction.context.cache(_ASKERS).get_or_make(
        (source, session.size, method, previous_ballot, fallible, unchanged, kept), make
    )


async def _prior(session: SessionState, groups: Membership) -> tuple[Prior, bool]:
    """The session's prior, and whether many sessions are likely to share it."""
    transaction, poll, ids = (
        session.transaction,
        session.poll,
        ids_of(session.ballot, session.roster),
    )
    if session.stored.stated_prior:
        await transaction.read(session.stated_prior_key)
        if (raw := transaction.raw(session.stated_prior_key)) is None:
            # The session was just deleted. Others that stated the same prior must still get it.
            raise ConflictError
        # It never changes, and may be too large to compare at the commit.
        transaction.forget(session.stated_prior_key)
        run = transaction.context.aside if len(raw) > MOST_BYTES_IN_A_THREAD else asyncio.to_thread
        prior = await run(_stated, raw, ids)
        return prior, isinstance(prior, Thurstone)
    if not poll or not (session.stored.prior_version or poll.roster.attributes):
        return Uniform(len(ids)), True
    common = list(session.members) == poll.roster.offered and not session.stored.personal
    fitted, version = None, session.stored.prior_version
    if not session.ballot.extras:
        fitted = await fitted_prior(transaction.context, poll, version, ids, groups)
    if not poll.roster.attributes:
        return fitted or Uniform(len(ids)), common
    population, earlier = await background(session, poll)
    earlier = earlier if session.stored.personal else []

    def modelled() -> Prior:
        model, _ = models.model_of(poll, population, earlier)
        return with_model(fitted, model.as_prior(all_values(session.ballot, poll.roster)))

    return await asyncio.to_thread(modelled), common


def _stated(raw: bytes, ids: list[str]) -> Prior:
    return conversion.stated_prior(decode(PriorMessage, raw), ids)
