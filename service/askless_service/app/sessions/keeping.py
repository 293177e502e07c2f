"""A request to keep a voter's earlier answers: who may make it, and what it names."""

from askless.v1 import elicitation_pb2 as pb
from askless_service.app.ballots.conversion import ids_of
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import ForbiddenError, InvalidError, quote
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions.state import SessionState


def check_request(request: pb.StartSessionRequest, role: Role) -> None:
    count = len(request.reconsider_ids)
    limits.check_size("reconsider_ids", count, limits.SESSION_ALTERNATIVES, "alternatives")
    if count and not request.keep_answers:
        raise InvalidError("reconsider_ids", "goes only with keep_answers")
    if request.keep_answers and role is not Role.API_KEY:
        # It can name any voter, and the questions and the result would show what they said.
        raise ForbiddenError("KEEP_ANSWERS_NOT_ALLOWED", "keep_answers needs an API key.")
    if request.keep_answers and not (request.poll_id and request.voter_id):
        raise InvalidError("keep_answers", "needs a poll_id and a voter_id")


def reconsidered(session: SessionState, request: pb.StartSessionRequest) -> list[int]:
    """The session's own numbers for the request's `reconsider_ids`."""
    if not request.reconsider_ids:
        return []
    numbers = {id_: at for at, id_ in enumerate(ids_of(session.ballot, session.roster))}
    for at, id_ in enumerate(request.reconsider_ids):
        if id_ not in numbers:
            problem = f"{quote(id_)} is not one of the session's alternatives"
            raise InvalidError(f"reconsider_ids[{at}]", problem)
    return [numbers[id_] for id_ in request.reconsider_ids]
