"""A session in a poll with a target: what its request may ask for, and its defaults."""

from askless.v1 import elicitation_pb2 as pb
from askless.v1.target_pb2 import SCOPE_POPULATION
from askless_service.app.polls.state import PollState
from askless_service.app.polls.targets import check_visit
from askless_service.app.records.records_pb2 import STARTER_API_KEY, StoredSession
from askless_service.app.runtime.errors import ForbiddenError, InvalidError
from askless_service.engine.targets.elicitation import default_questions


def prepare(
    poll: PollState | None,
    request: pb.StartSessionRequest,
    settings: pb.Settings,
    stored: StoredSession,
) -> None:
    """Marks a session as aimed, and gives it a budget, if it is to serve the poll's target.

    One that learns a voter model, or has alternatives that the poll has not, serves its own end.
    """
    stored.aimed = bool(
        poll
        and poll.config.HasField("target")
        and settings.strategy != pb.STRATEGY_LEARN_VOTER_MODEL
        and not stored.HasField("case")
        and all(one.id in poll.roster.numbers for one in request.alternatives)
    )
    if request.parallel and stored.starter != STARTER_API_KEY:
        # It can name any voter, and the questions would show what that voter was asked.
        raise ForbiddenError("PARALLEL_NOT_ALLOWED", "parallel needs an API key.")
    if request.parallel and not (stored.aimed and request.voter_id):
        raise InvalidError("parallel", "needs a poll with a target, and a voter_id")
    if request.parallel and request.restart:
        raise InvalidError("parallel", "leaves the open sessions open, so it goes without restart")
    if not (poll and stored.aimed):
        return
    check_visit("settings", settings)
    if request.HasField("prior"):
        raise InvalidError("prior", "has no part in a poll with a target")
    size = len(request.alternatives) or len(poll.roster.offered)
    usual = default_questions(size, population=poll.config.target.scope == SCOPE_POPULATION)
    settings.goal.max_questions = settings.goal.max_questions or usual
    stored.parallel = request.parallel


def members(poll: PollState) -> list[int]:
    """The alternatives of a visit that names none. Its questioner passes over the withdrawn."""
    return list(range(len(poll.roster)))
