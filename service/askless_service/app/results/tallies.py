"""The result of a poll."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Alternative, Ballot
from askless_service.app.ballots.conversion import profile_of, ranking_tokens
from askless_service.app.ballots.reading import read_profiles
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.polls.state import open_poll
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.errors import InvalidError, PreconditionError
from askless_service.engine.profile import Profile
from askless_service.store.location import Location

# Shares are given among this many alternatives, so that a reply stays small.
_MOST_COMPARED = 200


async def tally(context: Context, request: pb.TallyRequest) -> pb.TallyResponse:
    rule = rule_of(request.rule)
    if request.counting not in pb.Counting.values():
        raise InvalidError("counting", "is not a known kind of count")
    poll, _ = await open_poll(context, request.poll_id)
    if not (size := len(poll.roster.offered)):
        raise PreconditionError("NO_ALTERNATIVES", "The poll has no alternatives. Use Decide.")
    with within_limits():
        rule.check_size(size)
    settings = poll.config.settings
    leaves_unasked = (
        0 < settings.goal.accuracy < 1
        or settings.goal.max_questions
        or 0 < settings.subset_size < size
    )
    usual = pb.COUNTING_ESTIMATED if leaves_unasked else pb.COUNTING_STATED
    request.counting = request.counting or usual
    return await context.workers.run(_tally_poll, context.location, request)


def _tally_poll(location: Location, request: pb.TallyRequest) -> pb.TallyResponse:
    async def job(context: Context) -> pb.TallyResponse:
        poll, _ = await open_poll(context, request.poll_id)
        said, counted = await read_profiles(context, poll)
        return _count(request, said, counted, poll.roster.offered_ids)

    return in_context(location, job)


def tally_ballots(
    request: pb.TallyRequest, alternatives: Sequence[Alternative], ballots: Iterable[Ballot]
) -> pb.TallyResponse:
    """Counts ballots that are in no poll. They are read twice."""
    check_alternatives("alternatives", alternatives, limits.POLL_ALTERNATIVES)
    roster = Roster(alternatives)
    said = counted = profile_of(ballots, roster)
    if reviews := {
        row: (ranking_tokens(ballot.reviewed_ranking, roster), False)
        for row, ballot in enumerate(ballots)
        if ballot.HasField("reviewed_ranking")
    }:
        counted = said.replacing(reviews)
    return _count(request, said, counted, roster.ids)


def _count(
    request: pb.TallyRequest, said: Profile, counted: Profile, ids: Sequence[str]
) -> pb.TallyResponse:
    """`counted` is what voters `said`, with the rankings that they reviewed in its place."""
    # It needs the fitters, which a process that only serves questions should not wait for.
    from askless_service.engine.voting.tally import tally as run

    if not counted.voters:
        raise PreconditionError("NO_BALLOTS", "There are no ballots to count.")
    # Where nobody compared anything there is nothing to estimate from.
    estimating = request.counting == pb.COUNTING_ESTIMATED and len(said := said.informative())
    with within_limits():
        result = run(rule_of(request.rule), counted, said if estimating else None)
    winner = result.condorcet_winner
    response = pb.TallyResponse(
        outcome=to_outcome(result.outcome, result.win_probabilities, ids, counted.voters),
        estimated_share=result.estimated_share,
        condorcet_winner_id="" if winner is None else ids[winner],
        counting=request.counting or pb.COUNTING_STATED,
    )
    leading = [member for tier in result.outcome.tiers for member in tier][:_MOST_COMPARED]
    for a, b in combinations(sorted(leading), 2):
        shares = {"share": result.shares[a, b], "reverse_share": result.shares[b, a]}
        response.shares.add(first_id=ids[a], second_id=ids[b], **shares)
    return response
