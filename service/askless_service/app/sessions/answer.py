"""Answering, undoing, finishing and deleting. Each is safe to repeat."""

import asyncio
from collections.abc import Sequence

from askless.v1 import elicitation_pb2 as pb
from askless.v1.ballot_pb2 import Ranking
from askless_service.app.ballots.checking import ranking_tokens
from askless_service.app.polls import events, refit_schedule
from askless_service.app.polls.roster import Roster
from askless_service.app.records import retrying, times
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError, quote
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions import turns
from askless_service.app.sessions.questioners import questioner_of
from askless_service.app.sessions.state import (
    RECENT_SESSIONS,
    SessionState,
    find_session,
    open_session,
)
from askless_service.app.sessions.view import with_view
from askless_service.engine import statements as say
from askless_service.engine.elicitation import answer as picked
from askless_service.store.overdraft import even_if_full

# A retried Undo is recognised for this many undos after it.
_REMEMBERED_UNDOS = 8


async def next_query(
    context: Context, request: pb.NextQueryRequest, role: Role = Role.API_KEY
) -> pb.NextQueryResponse:
    session = await open_session(context, request.session_id, role)
    return await with_view(pb.NextQueryResponse(), session, role)


@retrying
async def answer(
    context: Context, request: pb.AnswerRequest, role: Role = Role.API_KEY
) -> pb.AnswerResponse:
    session = context.cache(RECENT_SESSIONS).pop((request.session_id, request.query_id))
    session = session or await open_session(context, request.session_id, role)
    session.check_access(role)
    position = _position(session, request.query_id)
    statement = _statement(session, session.question_at(position), request)
    if position < session.answered:
        if statement != session.answer_at(position):
            raise AbortedError("ALREADY_ANSWERED", "query_id: has another answer already")
    else:
        turns.check_writable(session)
        session.ballot.statements.extend(statement)
        times.note_answer(session.entry, session.transaction.now)
        del session.pending[:]
        await questioner_of(session).advance()
        await turns.cast_if_done(session)
        await session.save()
    return await with_view(pb.AnswerResponse(), session, role)


@retrying
async def undo(
    context: Context, request: pb.UndoRequest, role: Role = Role.API_KEY
) -> pb.UndoResponse:
    limits.check_id("query_id", request.query_id)
    session = await open_session(context, request.session_id, role)
    stored, ballot = session.stored, session.ballot
    if request.query_id not in stored.undone:
        last = session.answered - 1
        if _position(session, request.query_id) != last:
            raise AbortedError("STALE_QUERY", "query_id: is not the last one answered")
        await turns.reopen(session)
        session.drop_pending()
        question, nonce = session.question_at(last), session.nonces.pop()
        del ballot.statements[-len(question) :], ballot.reviewed[:], stored.result[:]
        del stored.undone[: 1 - _REMEMBERED_UNDOS], stored.answer_ticks[-1:]
        stored.undone.append(request.query_id)
        stored.exact = False
        stored.ClearField("consistency")
        await questioner_of(session).pose_again(question, nonce)
        await session.save()
    return await with_view(pb.UndoResponse(), session, role)


@retrying
async def finish_session(
    context: Context, request: pb.FinishSessionRequest, role: Role = Role.API_KEY
) -> pb.FinishSessionResponse:
    session = await open_session(context, request.session_id, role)
    stored, ballot = session.stored, session.ballot
    reviewed = []
    if request.HasField("ranking"):
        reviewed = await asyncio.to_thread(_reviewed, session, request.ranking)
    done = stored.state == pb.SESSION_STATE_DONE
    repeat = done and reviewed in ([], ballot.reviewed[:])
    if request.revision and request.revision not in (stored.revision, stored.revision - repeat):
        raise AbortedError("STALE_REVISION", "revision: the session has changed since")
    if not repeat:
        await turns.reopen(session)
        if session.pending:
            await questioner_of(session).stop()
        ballot.reviewed[:], stored.state = reviewed, pb.SESSION_STATE_DONE
        await turns.cast_if_done(session)
        await session.save()
    return await with_view(pb.FinishSessionResponse(), session, role)


@even_if_full
@retrying
async def delete_session(
    context: Context, request: pb.DeleteSessionRequest, role: Role = Role.API_KEY
) -> pb.DeleteSessionResponse:
    if session := await find_session(context, request.session_id):
        session.check_access(role)
        transaction = session.transaction
        if session.poll:
            session.poll.check_open()
            await turns.withdraw_if_cast(session)
            events.note_change(transaction, session.key)
            transaction.put(session.key, turns.deleted_entry(session))
            transaction.delete(session.stated_prior_key)
        else:
            transaction.drop_space()
        await refit_schedule.commit(transaction, session.poll)
    return pb.DeleteSessionResponse()


def _position(session: SessionState, query_id: str) -> int:
    if not query_id:
        raise InvalidError("query_id", "is required")
    if (position := session.position_of(query_id)) is not None:
        return position
    if session.stored.state == pb.SESSION_STATE_SUPERSEDED:
        raise turns.superseded()
    raise AbortedError("STALE_QUERY", "query_id: is not pending. NextQuery gives the one that is.")


def _statement(
    session: SessionState, question: Sequence[int], request: pb.AnswerRequest
) -> list[int]:
    numbers = {session.alternative(number).id: number for number in question}
    asks_worst = len(question) > 2 and session.stored.settings.ask_worst
    if (best := numbers.get(request.best_id)) is not None and not (asks_worst or request.worst_id):
        return picked(question, best, None)
    if request.worst_id and not (asks_worst and request.best_id):
        raise InvalidError("worst_id", "goes only with best_id, where the query asks for it")
    if request.tie:
        return say.tiers([question])
    if request.skip:
        return say.skip(question)
    if not request.best_id:
        raise InvalidError("best_id", "is required, unless tie or skip is true")
    for field in ("best_id", "worst_id") if asks_worst else ("best_id",):
        if (given := getattr(request, field)) not in numbers:
            problem = f"{quote(given)} is not in the query" if given else "is required"
            raise InvalidError(field, problem)
    if request.best_id == request.worst_id:
        raise InvalidError("worst_id", "must differ from best_id")
    return picked(question, numbers[request.best_id], numbers.get(request.worst_id))


def _reviewed(session: SessionState, ranking: Ranking) -> list[int]:
    if session.stored.made_up:
        raise InvalidError("ranking", "has no part in a session of made-up profiles")
    try:
        return ranking_tokens(ranking, Roster([*map(session.alternative, range(session.size))]))
    except InvalidError as error:
        raise error.within("ranking") from None
