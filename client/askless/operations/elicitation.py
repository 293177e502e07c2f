"""The operations of ElicitationService: a session's questions and answers, and fitting a prior."""

import enum
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from askless.names import Id, message
from askless.operations.arguments import Cast, Named, as_alternatives, as_ballots, id_of
from askless.operations.steps import Steps, send
from askless.v1 import elicitation_pb2 as elicitation
from askless.v1.ballot_pb2 import Ranking, Unranked
from askless.v1.elicitation_pb2 import Query, Session, Settings
from askless.v1.prior_pb2 import Prior, PriorFamily


class Reply(enum.Enum):
    """What a voter can say besides naming the best. `rank` also takes UNDO and FINISH."""

    TIE = enum.auto()
    SKIP = enum.auto()
    UNDO = enum.auto()
    FINISH = enum.auto()


# The best, the best and the worst, or another reply.
Pick = Named | tuple[Named, Named] | Reply


def start_session(
    poll_id: Id = "",
    voter_id: Id = "",
    *,
    alternatives: Iterable[Named] = (),
    prior: Prior | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    restart: bool = False,
    tags: Mapping[str, Id] | None = None,
    keep_answers: bool = False,
    reconsider_ids: Iterable[Id] = (),
    decision_id: Id = "",
    parallel: bool = False,
) -> Steps[elicitation.StartSessionResponse]:
    """Opens a session, or resumes the voter's open one. The response has its token too.

    With `keep_answers` the voter's earlier answers stand, but for those on `reconsider_ids`.
    In a poll with a target, a `parallel` session runs beside the voter's open ones.
    """
    started: elicitation.StartSessionResponse = yield message(
        elicitation.StartSessionRequest,
        poll_id=poll_id,
        voter_id=voter_id,
        alternatives=as_alternatives(alternatives),
        prior=prior,
        settings=settings,
        restart=restart,
        parallel=parallel,
        decision_id=decision_id,
        keep_answers=keep_answers,
        reconsider_ids=reconsider_ids,
        tags=tags,
        request_id=uuid.uuid4().hex,
    )
    return started


def next_query(session_id: str) -> Steps[Session]:
    return send(elicitation.NextQueryRequest(session_id=session_id), "session")


def answer(session: Session, pick: Pick) -> Steps[Session]:
    """Replies to the session's pending query, and returns the session with the next."""
    if pick is Reply.UNDO:
        return undo(session)
    if pick is Reply.FINISH:
        return finish_session(session)
    request = elicitation.AnswerRequest(session_id=session.id, query_id=session.query.id)
    if pick is Reply.TIE:
        request.tie = True
    elif pick is Reply.SKIP:
        request.skip = True
    elif isinstance(pick, tuple):
        request.best_id, request.worst_id = map(id_of, pick)
    else:
        request.best_id = id_of(pick)
    return send(request, "session")


def undo(session: Session) -> Steps[Session]:
    """Takes back the last answer, if there is one."""
    if not session.undo_query_id:
        return next_query(session.id)
    request = elicitation.UndoRequest(session_id=session.id, query_id=session.undo_query_id)
    return send(request, "session")


def finish_session(
    session: Session, ranking: Ranking | Sequence[Id] | None = None
) -> Steps[Session]:
    """Casts the ballot as it stands, or with the ranking as the voter corrected it."""
    if ranking is not None and not isinstance(ranking, Ranking):
        ranking = message(Ranking, alternative_ids=ranking)
    request = elicitation.FinishSessionRequest(
        session_id=session.id, ranking=ranking, revision=session.revision
    )
    return send(request, "session")


def delete_session(session_id: str) -> Steps[None]:
    yield elicitation.DeleteSessionRequest(session_id=session_id)


def rank(
    choose: Callable[[Query], Pick | Awaitable[Pick]],
    poll_id: Id = "",
    voter_id: Id = "",
    *,
    alternatives: Iterable[Named] = (),
    prior: Prior | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    tags: Mapping[str, Id] | None = None,
    keep_answers: bool = False,
    reconsider_ids: Iterable[Id] = (),
    decision_id: Id = "",
    parallel: bool = False,
) -> Steps[Session]:
    """Puts each query to `choose` until the questions are over. See `ranking` in the result."""
    started = yield from start_session(
        poll_id,
        voter_id,
        alternatives=alternatives,
        prior=prior,
        settings=settings,
        parallel=parallel,
        tags=tags,
        keep_answers=keep_answers,
        reconsider_ids=reconsider_ids,
        decision_id=decision_id,
    )
    session = started.session
    while session.state == elicitation.SESSION_STATE_ASKING:
        session = yield from answer(session, (yield partial(choose, session.query)))
    return session


def fit_prior(
    poll_id: Id = "",
    *,
    alternatives: Iterable[Named] = (),
    ballots: Iterable[Cast] = (),
    family: "PriorFamily | str | None" = None,
    components: int = 0,
    validate_only: bool = False,
    standard_errors: bool = False,
    unranked: Unranked | str | None = None,
) -> Steps[elicitation.FitPriorResponse]:
    """Refits a poll's prior now, or fits the ballots given, as `add_ballots` takes them."""
    response: elicitation.FitPriorResponse = yield message(
        elicitation.FitPriorRequest,
        poll_id=poll_id,
        alternatives=as_alternatives(alternatives),
        ballots=as_ballots(ballots, unranked),
        family=family,
        components=components,
        validate_only=validate_only,
        standard_errors=standard_errors,
    )
    return response
