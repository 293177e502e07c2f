"""The engine as set up for a session: its prior, its method and its forecasts."""

import asyncio
import weakref
from collections.abc import Hashable
from dataclasses import dataclass

from askless.v1.prior_pb2 import Prior as PriorMessage
from askless_service.app.ballots.conversion import all_values, ids_of
from askless_service.app.polls.settings import method_of
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.priors import conversion
from askless_service.app.runtime.caches import CacheSpec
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
# By the poll's incarnation and the prior's version: the prior, and its alternatives' ids.
_PRIORS = CacheSpec[tuple[bytes, int], tuple[Prior, list[str]]](mebibytes=32)


async def asker_of(session: SessionState) -> Asker:
    """The session's Asker. Like sessions share one, and the rehearsal behind its forecasts."""
    version, reference = session.asker or (None, None)
    asker: Asker | None = reference and reference()
    if not asker or version != session.stored.prior_version:
        asker = await _find(session)
        session.asker = session.stored.prior_version, weakref.ref(asker)
    return asker


async def _find(session: SessionState) -> Asker:
    stored, poll = session.stored, session.poll
    method, previous_ballot = method_of(stored.settings), tuple(stored.previous_ballot)
    fallible, unchanged = stored.previous_fallible, stored.previous_unchanged
    kept = tuple(stored.kept)
    source: Hashable = stored.stated_prior or None
    if poll and not source and (stored.prior_version or poll.roster.attributes):
        whose = session.key if stored.personal else None
        # An update may change attribute values.
        versions = (stored.prior_version, poll.head.revision if poll.roster.attributes else 0)
        source = (poll.head.incarnation, *versions, whose, *session.ballot.members)

    async def make() -> tuple[Asker, int]:
        prior, common = await _prior(session)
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


async def _prior(session: SessionState) -> tuple[Prior, bool]:
    """The session's prior, and whether many sessions are likely to share it."""
    transaction, poll, ids = (
        session.transaction,
        session.poll,
        ids_of(session.ballot, session.roster),
    )
    if session.stored.stated_prior:
        await transaction.read(session.stated_prior_key)
        if (stated := transaction.get(PriorMessage, session.stated_prior_key)) is None:
            # The session was just deleted. Others that stated the same prior must still get it.
            raise ConflictError
        prior = conversion.stated_prior(stated, ids)
        return prior, isinstance(prior, Thurstone)
    if not poll or not (session.stored.prior_version or poll.roster.attributes):
        return Uniform(len(ids)), True
    common = list(session.members) == poll.roster.offered and not session.stored.personal
    fitted = None if session.ballot.extras else await _fitted(session, poll, ids)
    if not poll.roster.attributes:
        return fitted or Uniform(len(ids)), common
    population, earlier = await background(session, poll)
    earlier = earlier if session.stored.personal else []
    model, _ = await asyncio.to_thread(models.model_of, poll, population, earlier)
    modelled = model.as_prior(all_values(session.ballot, poll.roster))
    if fitted is None:
        return modelled, common
    # Attributes teach sooner, and the alternatives' own ballots teach more in the end.
    return Thurstone.mixture([(0.5, modelled), (0.5, fitted.utilities())]), common


async def _fitted(session: SessionState, poll: PollState, ids: list[str]) -> Prior | None:
    """The poll's prior over these of its alternatives, if it has fitted one."""
    context, version = session.transaction.context, session.stored.prior_version
    message = (await read_prior(context, poll, version)).prior
    if not message.WhichOneof("model"):
        return None

    async def decode() -> tuple[tuple[Prior, list[str]], int]:
        known = message.alternative_ids[:]
        return (conversion.to_engine(message, known), known), 3 * message.ByteSize()

    whole, known = await context.cache(_PRIORS).get_or_make(
        (poll.head.incarnation, version), decode
    )
    return whole if known == ids else whole.reindexed(conversion.sources(known, ids))
