"""What a client can do, written once for both the blocking and the asyncio client.

Each operation is a generator that yields requests, and is sent their responses. It yields a
function without arguments to have the caller's own code run.
"""

import enum
import uuid
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from askless.names import Id, id_text, message
from askless.v1 import decision_pb2 as decisions
from askless.v1 import elicitation_pb2 as elicitation
from askless.v1 import poll_pb2 as polls
from askless.v1.ballot_pb2 import Alternative, Ballot, Ranking, Unranked
from askless.v1.elicitation_pb2 import Query, Session, Settings
from askless.v1.poll_pb2 import Poll
from askless.v1.prior_pb2 import Prior, PriorFamily

_Result = TypeVar("_Result")
Steps = Generator[Any, Any, _Result]


class Reply(enum.Enum):
    """What a voter can say besides naming the best. `rank` also takes UNDO and FINISH."""

    TIE = enum.auto()
    SKIP = enum.auto()
    UNDO = enum.auto()
    FINISH = enum.auto()


# An alternative, or just its id.
Named = Alternative | Id
# The best, the best and the worst, or another reply.
Pick = Named | tuple[Named, Named] | Reply
# A ballot, or just its ranking, best first.
Cast = Ballot | Sequence[Id]

_BATCH_BALLOTS, _BATCH_BYTES = 10_000, 8 * 2**20


def _alternatives(alternatives: Iterable[Named]) -> list[Alternative]:
    if isinstance(alternatives, str):
        raise TypeError("alternatives must be a list, not one string")
    return [
        one if isinstance(one, Alternative) else Alternative(id=_id(one)) for one in alternatives
    ]


def _id(alternative: Named) -> str:
    return alternative.id if isinstance(alternative, Alternative) else id_text(alternative)


def _ballots(ballots: Iterable[Cast], unranked: Unranked | str | None) -> Iterator[Ballot]:
    for one in ballots:
        if not isinstance(one, Ballot | Mapping):
            one = Ballot(rankings=[message(Ranking, alternative_ids=one, unranked=unranked)])
        yield one if isinstance(one, Ballot) else message(Ballot, **one)


def _send(request: Any, field: str) -> Steps[Any]:
    return getattr((yield request), field)


def create_poll(poll_id: Id, alternatives: Iterable[Named] = (), **fields: Any) -> Steps[Poll]:
    """`fields` are those of Poll, such as title and settings."""
    poll = message(Poll, id=poll_id, alternatives=_alternatives(alternatives), **fields)
    return _send(message(polls.CreatePollRequest, poll=poll, request_id=uuid.uuid4().hex), "poll")


def get_poll(poll_id: Id) -> Steps[Poll]:
    """The poll, with its alternatives and its count of ballots."""
    return _send(message(polls.GetPollRequest, poll_id=poll_id), "poll")


def update_poll(poll_id: Id, *, etag: str = "", **fields: Any) -> Steps[Poll]:
    """Changes the given fields of Poll. Alternatives that are left out are withdrawn.

    With the `etag` of a poll that was read, it fails if the poll has been updated since.
    """
    if "alternatives" in fields:
        fields["alternatives"] = _alternatives(fields["alternatives"])
    request = message(polls.UpdatePollRequest, poll=message(Poll, id=poll_id, etag=etag, **fields))
    request.update_mask.paths.extend(fields)
    return _send(request, "poll")


def add_alternatives(poll_id: Id, alternatives: Iterable[Named]) -> Steps[Poll]:
    """Adds those that the poll does not list yet. Safe beside other callers, and to repeat."""
    request = message(
        polls.AddAlternativesRequest, poll_id=poll_id, alternatives=_alternatives(alternatives)
    )
    return _send(request, "poll")


def close_poll(poll_id: Id) -> Steps[Poll]:
    """Ends the voting."""
    return _send(message(polls.ClosePollRequest, poll_id=poll_id), "poll")


def delete_poll(poll_id: Id) -> Steps[None]:
    yield message(polls.DeletePollRequest, poll_id=poll_id)


def _pages(request: Any, field: str) -> Steps[list[Any]]:
    found: list[Any] = []
    while True:
        response = yield request
        found += getattr(response, field)
        request.page_token = response.next_page_token
        if not request.page_token:
            return found


def list_polls(id_prefix: str = "") -> Steps[list[Poll]]:
    """All polls, or those whose ids start with `id_prefix`, without their alternatives."""
    return _pages(polls.ListPollsRequest(page_size=1000, id_prefix=id_prefix), "polls")


def list_ballots(poll_id: Id, *, include_unfinished: bool = False) -> Steps[list[Ballot]]:
    """All the ballots that count. For a very large poll, see `Client.each_ballot`."""
    return _pages(
        message(
            polls.ListBallotsRequest,
            poll_id=poll_id,
            page_size=_BATCH_BALLOTS,
            include_unfinished=include_unfinished,
        ),
        "ballots",
    )


def list_sessions(
    poll_id: Id, state: "elicitation.SessionState | str | None" = None
) -> Steps[list[Session]]:
    """A poll's sessions, oldest first: all, or those in a state such as "asking"."""
    request = message(polls.ListSessionsRequest, poll_id=poll_id, state=state, page_size=1000)
    return _pages(request, "sessions")


def list_events(
    poll_id: Id, cursor: str = "", *, wait_seconds: float = 0, page_size: int = 0
) -> Steps[polls.ListEventsResponse]:
    """One page of a poll's events, and the cursor for the next. See also `each_event`."""
    page: polls.ListEventsResponse = yield message(
        polls.ListEventsRequest,
        poll_id=poll_id,
        cursor=cursor,
        wait_seconds=wait_seconds,
        page_size=page_size,
    )
    return page


def add_ballots(
    poll_id: Id,
    ballots: Iterable[Cast],
    *,
    import_id: str = "",
    unranked: Unranked | str | None = None,
) -> Steps[int]:
    """Adds any number of ballots, all or none, and returns the poll's ballot count.

    A ballot may be just a list or tuple of ids, best first. `unranked` says whether what such a
    one leaves out is "worse" or "unknown". A later call with the same `import_id` adds nothing.
    """
    import_id = import_id or uuid.uuid4().hex
    request = message(polls.StageBallotsRequest, poll_id=poll_id, import_id=import_id)
    batch, room = request.ballots, _BATCH_BYTES
    for ballot in _ballots(ballots, unranked):
        if len(batch) == _BATCH_BALLOTS or room < 0:
            if (yield request).committed:
                break
            request = message(
                polls.StageBallotsRequest,
                poll_id=poll_id,
                import_id=import_id,
                batch=request.batch + 1,
            )
            batch, room = request.ballots, _BATCH_BYTES
        batch.append(ballot)
        room -= ballot.ByteSize()
    else:
        yield request
    done = message(
        polls.CommitImportRequest, poll_id=poll_id, import_id=import_id, batches=request.batch + 1
    )
    return int((yield done).ballot_count)


def get_prior(poll_id: Id) -> Steps[Prior]:
    """The prior that new sessions get."""
    return _send(message(polls.GetPriorRequest, poll_id=poll_id), "prior")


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
        alternatives=_alternatives(alternatives),
        ballots=_ballots(ballots, unranked),
        family=family,
        components=components,
        validate_only=validate_only,
        standard_errors=standard_errors,
    )
    return response


def get_voter(poll_id: Id, voter_id: Id) -> Steps[polls.GetVoterResponse]:
    voter: polls.GetVoterResponse = yield message(
        polls.GetVoterRequest, poll_id=poll_id, voter_id=voter_id
    )
    return voter


def list_voters(poll_id: Id) -> Steps[list[polls.VoterSummary]]:
    """The named voters who have a ballot, each with their tags and utilities."""
    return _pages(message(polls.ListVotersRequest, poll_id=poll_id, page_size=1000), "voters")


def set_voter_model(
    poll_id: Id,
    voter_id: Id,
    effects: Iterable[polls.Effect | Mapping[str, Any]] | Mapping[str, Mapping[Any, float]] = (),
    limits: Iterable[polls.Limit | Mapping[str, Any]] = (),
) -> Steps[polls.VoterModel]:
    """Sets a voter's own word on their model, and returns the model. With neither, clears it.

    `effects` may be just points, such as `{"minutes": {5: 0, 60: -50}, "kind": {"shelter": 10}}`.
    """
    if isinstance(effects, Mapping):
        effects = [
            polls.Effect(attribute=name, levels=map(_level, points.items()))
            for name, points in effects.items()
        ]
    request = message(
        polls.SetVoterModelRequest,
        poll_id=poll_id,
        voter_id=voter_id,
        effects=list(effects),
        limits=list(limits),
    )
    return _send(request, "model")


def _level(worth: tuple[float | str, float]) -> polls.Level:
    value, points = worth
    if isinstance(value, str):
        return polls.Level(category=value, points=points)
    return polls.Level(number=value, points=points)


def delete_voter(poll_id: Id, voter_id: Id) -> Steps[None]:
    yield message(polls.DeleteVoterRequest, poll_id=poll_id, voter_id=voter_id)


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
        alternatives=_alternatives(alternatives),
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
    return _send(elicitation.NextQueryRequest(session_id=session_id), "session")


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
        request.best_id, request.worst_id = map(_id, pick)
    else:
        request.best_id = _id(pick)
    return _send(request, "session")


def undo(session: Session) -> Steps[Session]:
    """Takes back the last answer, if there is one."""
    if not session.undo_query_id:
        return next_query(session.id)
    request = elicitation.UndoRequest(session_id=session.id, query_id=session.undo_query_id)
    return _send(request, "session")


def finish_session(
    session: Session, ranking: Ranking | Sequence[Id] | None = None
) -> Steps[Session]:
    """Casts the ballot as it stands, or with the ranking as the voter corrected it."""
    if ranking is not None and not isinstance(ranking, Ranking):
        ranking = message(Ranking, alternative_ids=ranking)
    request = elicitation.FinishSessionRequest(
        session_id=session.id, ranking=ranking, revision=session.revision
    )
    return _send(request, "session")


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


def tally(
    poll_id: Id,
    *,
    rule: "decisions.Rule | str | None" = None,
    counting: "decisions.Counting | str | None" = None,
    scope: "decisions.Scope | str | None" = None,
    top_k: int = 0,
    seats: int = 0,
    where: Mapping[str, Id] | None = None,
    group_by: str = "",
    group_weights: Mapping[str, float] | Mapping[int, float] | None = None,
) -> Steps[decisions.TallyResponse]:
    """Counts a poll's ballots under a rule such as "borda", the default, or "schulze".

    The standings are for a `scope`, "voters" or "population", and the best `top_k`.
    The rule "stv" fills so many `seats`. `where` counts only the voters with those tags.
    `group_by` also counts each value of a tag, and `group_weights` gives each value its share.
    """
    request = message(
        decisions.TallyRequest,
        where=where,
        group_by=group_by,
        group_weights=group_weights,
        poll_id=poll_id,
        rule=rule,
        counting=counting,
        scope=scope,
        top_k=top_k,
        seats=seats,
    )
    result: decisions.TallyResponse = yield request
    return result


def decide(
    poll_id: Id,
    alternatives: Iterable[Named],
    *,
    rule: "decisions.Rule | str | None" = None,
    weights: Mapping[str, float] | Mapping[int, float] | None = None,
    group_by: str = "",
    group_weights: Mapping[str, float] | None = None,
    explain: bool = False,
    overrides: Iterable[str] = (),
    decision_id: Id = "",
    confidence: float = 0.0,
) -> Steps[decisions.DecideResponse]:
    """Lets the voters' models decide. `weights` names the electorate; `overrides` are sessions.

    `group_weights` are the shares of the values of the tag `group_by`. With a `decision_id` the
    decision is kept, and a repeat returns the kept one. If the winner is less sure than
    `confidence`, it names `voters_to_ask`, for `rank` with that `decision_id` and then a recount.
    """
    everyone = weights is None and group_weights is None and not group_by
    electorate = {"weights": weights, "group_by": group_by, "group_weights": group_weights}
    decision: decisions.DecideResponse = yield message(
        decisions.DecideRequest,
        poll_id=poll_id,
        alternatives=_alternatives(alternatives),
        rule=rule,
        electorate=None if everyone else electorate,
        explain=explain,
        override_session_ids=overrides,
        confidence=confidence,
        decision_id=decision_id,
    )
    return decision


def get_decision(
    poll_id: Id, decision_id: Id, *, recount: bool = False, keep_as: Id = ""
) -> Steps[decisions.DecideResponse]:
    """A kept decision as it was made, or its `recount` now, which `keep_as` keeps as well."""
    request = message(
        decisions.GetDecisionRequest,
        poll_id=poll_id,
        decision_id=decision_id,
        recount=recount,
        keep_as=id_text(keep_as),
    )
    return _send(request, "decision")


def list_decisions(poll_id: Id) -> Steps[list[decisions.DecideResponse]]:
    """All kept decisions, oldest first, without their predictions."""
    request = message(decisions.ListDecisionsRequest, poll_id=poll_id, page_size=1000)
    return _pages(request, "decisions")
