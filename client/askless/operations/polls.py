"""The operations of PollService: polls, their ballots, voters and events."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from askless.names import Id, message
from askless.operations.arguments import Cast, Named, as_alternatives, as_ballots
from askless.operations.steps import Steps, all_pages, send
from askless.v1 import elicitation_pb2 as elicitation
from askless.v1 import poll_pb2 as polls
from askless.v1.ballot_pb2 import Ballot, Unranked
from askless.v1.elicitation_pb2 import Session
from askless.v1.poll_pb2 import Poll
from askless.v1.prior_pb2 import Prior

# A batch of an import ends at either size, well below the service's limit on a request.
_BATCH_BALLOTS, _BATCH_BYTES = 10_000, 8 * 2**20


def create_poll(poll_id: Id, alternatives: Iterable[Named] = (), **fields: Any) -> Steps[Poll]:
    """`fields` are those of Poll, such as title and settings."""
    poll = message(Poll, id=poll_id, alternatives=as_alternatives(alternatives), **fields)
    return send(message(polls.CreatePollRequest, poll=poll, request_id=uuid.uuid4().hex), "poll")


def get_poll(poll_id: Id) -> Steps[Poll]:
    """The poll, with its alternatives and its count of ballots."""
    return send(message(polls.GetPollRequest, poll_id=poll_id), "poll")


def update_poll(poll_id: Id, *, etag: str = "", **fields: Any) -> Steps[Poll]:
    """Changes the given fields of Poll. Alternatives that are left out are withdrawn.

    With the `etag` of a poll that was read, it fails if the poll has been updated since.
    """
    if "alternatives" in fields:
        fields["alternatives"] = as_alternatives(fields["alternatives"])
    request = message(polls.UpdatePollRequest, poll=message(Poll, id=poll_id, etag=etag, **fields))
    request.update_mask.paths.extend(fields)
    return send(request, "poll")


def add_alternatives(poll_id: Id, alternatives: Iterable[Named]) -> Steps[Poll]:
    """Adds those that the poll does not list yet. Safe beside other callers, and to repeat."""
    request = message(
        polls.AddAlternativesRequest, poll_id=poll_id, alternatives=as_alternatives(alternatives)
    )
    return send(request, "poll")


def close_poll(poll_id: Id) -> Steps[Poll]:
    """Ends the voting."""
    return send(message(polls.ClosePollRequest, poll_id=poll_id), "poll")


def delete_poll(poll_id: Id) -> Steps[None]:
    yield message(polls.DeletePollRequest, poll_id=poll_id)


def list_polls(id_prefix: str = "") -> Steps[list[Poll]]:
    """All polls, or those whose ids start with `id_prefix`, without their alternatives."""
    return all_pages(polls.ListPollsRequest(page_size=1000, id_prefix=id_prefix), "polls")


def list_ballots(poll_id: Id, *, include_unfinished: bool = False) -> Steps[list[Ballot]]:
    """All the ballots that count. For a very large poll, see `Client.each_ballot`."""
    return all_pages(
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
    return all_pages(request, "sessions")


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
    for ballot in as_ballots(ballots, unranked):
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
    return send(message(polls.GetPriorRequest, poll_id=poll_id), "prior")


def get_voter(poll_id: Id, voter_id: Id) -> Steps[polls.GetVoterResponse]:
    voter: polls.GetVoterResponse = yield message(
        polls.GetVoterRequest, poll_id=poll_id, voter_id=voter_id
    )
    return voter


def list_voters(poll_id: Id) -> Steps[list[polls.VoterSummary]]:
    """The named voters who have a ballot, each with their tags and utilities."""
    return all_pages(message(polls.ListVotersRequest, poll_id=poll_id, page_size=1000), "voters")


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
    return send(request, "model")


def _level(worth: tuple[float | str, float]) -> polls.Level:
    value, points = worth
    if isinstance(value, str):
        return polls.Level(category=value, points=points)
    return polls.Level(number=value, points=points)


def delete_voter(poll_id: Id, voter_id: Id) -> Steps[None]:
    yield message(polls.DeleteVoterRequest, poll_id=poll_id, voter_id=voter_id)
