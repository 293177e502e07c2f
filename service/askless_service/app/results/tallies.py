"""The result of a poll."""

from itertools import combinations

from askless.v1 import decision_pb2 as pb
from askless.v1.target_pb2 import SCOPE_POPULATION, SCOPE_VOTERS
from askless_service.app.ballots.profiles import Profiles, read_profiles
from askless_service.app.polls.state import open_poll
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.results.standings import check_inquiry, to_standings
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.errors import InvalidError, PreconditionError
from askless_service.store.location import Location

# Shares are given among this many alternatives, so that a reply stays small.
_MOST_COMPARED = 200


async def tally(context: Context, request: pb.TallyRequest) -> pb.TallyResponse:
    rule = rule_of(request.rule)
    if request.counting not in pb.Counting.values():
        raise InvalidError("counting", "is not a known kind of count")
    poll, _ = await open_poll(context, request.poll_id)
    if not (size := len(poll.roster.offered)):
        raise _no_alternatives()
    check_inquiry(request, size)
    with within_limits():
        rule.check_size(size)
    return await context.workers.run(_tally_poll, context.location, request)


def _no_alternatives() -> PreconditionError:
    return PreconditionError("NO_ALTERNATIVES", "The poll has no alternatives. Use Decide.")


def _tally_poll(location: Location, request: pb.TallyRequest) -> pb.TallyResponse:
    async def job(context: Context) -> pb.TallyResponse:
        poll, _ = await open_poll(context, request.poll_id)
        profiles = await read_profiles(context, poll, unfinished=takes_unfinished(request))
        return tally_profiles(request, profiles)

    return in_context(location, job)


def takes_unfinished(request: pb.TallyRequest) -> bool:
    """Whether the profiles should hold unfinished ballots. Any that they hold make an estimate."""
    return request.counting != pb.COUNTING_STATED


def tally_profiles(request: pb.TallyRequest, profiles: Profiles) -> pb.TallyResponse:
    """The result for ballots from any source. The request's `poll_id` is not read."""
    # They need the fitters, which a process that only serves questions should not wait for.
    from askless_service.engine.voting.counting import leaves_unasked
    from askless_service.engine.voting.tally import Inquiry
    from askless_service.engine.voting.tally import tally as run

    ids, said, counted, *_ = profiles
    unfinished = 0 if profiles.unfinished is None else int(profiles.unfinished.sum())
    if not counted.voters:
        raise PreconditionError("NO_BALLOTS", "There are no ballots to count.")
    if not ids:
        raise _no_alternatives()
    limits.check_size("alternatives", len(ids), limits.POLL_ALTERNATIVES, "alternatives")
    check_inquiry(request, len(ids))
    with within_limits():
        must_estimate = request.counting == pb.COUNTING_ESTIMATED or unfinished > 0
        unasked = must_estimate or leaves_unasked(counted)
        counting = request.counting or (pb.COUNTING_ESTIMATED if unasked else pb.COUNTING_STATED)
        estimating = counting == pb.COUNTING_ESTIMATED
        # A stated count of questions that were chosen says nothing of its own chances.
        chances = estimating or not unasked
        population, seats = chances and request.scope == SCOPE_POPULATION, request.seats or 1
        inquiry = Inquiry(population, request.top_k or seats, seats=seats)
        result = run(rule_of(request.rule), counted, said if estimating else None, ids, inquiry)
    # Nor does one count whose search may have missed a winner.
    chances &= result.outcome.proved or population or result.estimated_share > 0
    winner = result.condorcet_winner
    response = pb.TallyResponse(
        outcome=to_outcome(result.outcome, result.win_probabilities, ids, counted.voters),
        estimated_share=result.estimated_share,
        condorcet_winner_id="" if winner is None else ids[winner],
        counting=counting,
        scope=SCOPE_POPULATION if inquiry.population else SCOPE_VOTERS,
        top_k=inquiry.top_k,
        unfinished_sessions=unfinished,
        uncompared_ids=[ids[number] for number in result.uncompared],
        standings=to_standings(result, ids, counted.times_shown()[0], chances=chances),
    )
    if not chances:
        response.outcome.ClearField("win_probabilities")
    leading = [member for tier in result.outcome.tiers for member in tier][:_MOST_COMPARED]
    for a, b in combinations(sorted(leading), 2):
        shares = {"share": result.shares[a, b], "reverse_share": result.shares[b, a]}
        response.shares.add(first_id=ids[a], second_id=ids[b], **shares)
    return response
