"""A session as its caller sees it."""

import asyncio
from functools import cache
from itertools import permutations
from typing import TypeVar

from askless.v1 import elicitation_pb2 as pb
from askless_service.app.ballots.conversion import ids_of, to_ranking
from askless_service.app.records import times
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions.state import ORDER_BITS, SessionState
from askless_service.engine import statements as say

# A ranking of up to so many alternatives, and attribute values in all, is viewed in a millisecond.
_FEW_ALTERNATIVES, _FEW_VALUES = 32, 1000

_Reply = (
    pb.StartSessionResponse
    | pb.NextQueryResponse
    | pb.AnswerResponse
    | pb.UndoResponse
    | pb.FinishSessionResponse
)
_Response = TypeVar("_Response", bound=_Reply)


@cache
def _orders(count: int) -> list[tuple[int, ...]]:
    return list(permutations(range(count)))


def view(session: SessionState, role: Role = Role.API_KEY) -> pb.Session:
    _fill(message := pb.Session(), session, role)
    return message


async def with_view(response: _Response, session: SessionState, role: Role) -> _Response:
    """The response with the session in it. A long ranking is written in a thread."""
    if session.pending or (
        session.size <= min(_FEW_ALTERNATIVES, _FEW_VALUES / (len(session.roster.attributes) or 1))
    ):
        _fill(response.session, session, role)
    else:
        await asyncio.to_thread(_fill, response.session, session, role)
    return response


def _fill(message: pb.Session, session: SessionState, role: Role) -> None:
    """Writes the view into an empty message, which saves a reply the copying.

    Estimates hint at other ballots, so they need an API key or the setting.
    """
    stored, answered, by_key = session.stored, session.answered, role is Role.API_KEY
    estimates, state = by_key or stored.settings.show_estimates, stored.state
    message.id, message.state = session.id, state
    message.questions_answered, message.revision = answered, stored.revision
    if by_key:
        message.voter_id, began = session.ballot.voter_id, session.entry.create_time
        if not stored.began_earlier:
            times.set_time(message.create_time, began)
        times.set_time(message.update_time, began + stored.age)
    if answered and state != pb.SESSION_STATE_SUPERSEDED:
        message.undo_query_id = session.query_id(answered - 1)
    if estimates or (stored.exact and not stored.settings.goal.top_k):
        message.accuracy = stored.accuracy
    if question := session.pending[:]:
        orders, query = _orders(len(question)), message.query
        order = orders[session.nonces[-1] % 2**ORDER_BITS % len(orders)]
        query.id = session.query_id(answered)
        query.alternatives.extend([session.alternative(question[at]) for at in order])
        if len(question) > 2:
            query.ask_worst = stored.settings.ask_worst
        message.expected_questions_left = stored.questions_left
    if shown := session.ballot.reviewed or (stored.result if estimates or stored.exact else ()):
        ids = ids_of(session.ballot, session.roster)
        message.ranking.CopyFrom(to_ranking(shown, ids, ids))
        message.exact = stored.exact and shown[:] == stored.result[:]
        listed = [number for tier in say.groups(shown) for number in tier]
        count = len(message.ranking.alternative_ids)
        message.alternatives.extend(map(session.alternative, listed[:count]))
        if not (stored.exact or session.ballot.reviewed):
            established = set(stored.established)
            message.guessed_ids.extend(ids[at] for at in listed[:count] if at not in established)
