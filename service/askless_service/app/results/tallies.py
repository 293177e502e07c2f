"""The result of a poll."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.target_pb2 import SCOPE_POPULATION, SCOPE_VOTERS
from askless_service.app.ballots.current import affinity, current_table
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.polls.targets import target_of
from askless_service.app.priors import settling
from askless_service.app.records import Transaction
from askless_service.app.results import sharing
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.results.progress import progress_of, with_defaults
from askless_service.app.results.selection import check_selection, select
from askless_service.app.results.standings import check_inquiry, to_standings
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.errors import BusyError, InvalidError, PreconditionError
from askless_service.engine.arrays import Floats
from askless_service.engine.exposure import Shown
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.rules import Reads
from askless_service.store.base import StoreError
from askless_service.store.location import Location

if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Tally

# Shares are given among this many alternatives, so that a reply stays small.
_MOST_COMPARED = 200


async def tally(context: Context, request: pb.TallyRequest) -> pb.TallyResponse:
    if request.counting not in pb.Counting.values():
        raise InvalidError("counting", "is not a known kind of count")
    poll, transaction = await open_poll(context, request.poll_id, *sharing.READS)
    request = with_defaults(request, poll)
    rule = rule_of(request.rule)
    if not (size := len(poll.roster.offered)):
        raise _no_alternatives()
    check_inquiry(request, size)
    check_selection(request)
    with within_limits():
        rule.check_size(size)
    key = request.SerializeToString(deterministic=True)
    found = await sharing.shared(poll, transaction, key, partial(_count, request))
    return pb.TallyResponse.FromString(found)


async def _count(request: pb.TallyRequest, poll: PollState, transaction: Transaction) -> bytes:
    context = transaction.context
    response, revision, claim = await context.workers.run(
        _tally_poll, context.location, request, affinity=affinity(transaction, "tally")
    )
    if claim not in (b"", poll.head.settled):
        # Whoever is told that the poll is settled must not find it waiting for a refit to say so.
        with suppress(StoreError, BusyError):
            await settling.note(context, poll, revision, claim)
    return response


def _no_alternatives() -> PreconditionError:
    return PreconditionError("NO_ALTERNATIVES", "The poll has no alternatives. Use Decide.")


def _tally_poll(location: Location, request: pb.TallyRequest) -> tuple[bytes, int, bytes]:
    """The reply, the revision of the poll that was counted, and its claim if that is settled."""

    async def job(context: Context) -> tuple[bytes, int, bytes]:
        poll, _ = await open_poll(context, request.poll_id)
        target, claim = target_of(poll.config), b""
        async with current_table(context, poll, unfinished=takes_unfinished(request)) as table:
            response, result = _tally(request, table, target)
        if target:
            if not result.progress:
                async with current_table(context, poll, unfinished=True) as table:
                    with within_limits():
                        result = settling.count_for(target, table)
            progress, claim = await progress_of(context, poll, target, result)
            response.progress.CopyFrom(progress)
        return response.SerializeToString(), poll.head.revision, claim

    return in_context(location, job)


def takes_unfinished(request: pb.TallyRequest) -> bool:
    """Whether the profiles should hold unfinished ballots. Any that they hold make an estimate."""
    return request.counting != pb.COUNTING_STATED


def tally_profiles(request: pb.TallyRequest, profiles: Profiles) -> pb.TallyResponse:
    """The result for ballots from any source. The request's `poll_id` is not read."""
    return _tally(request, BallotTable.of(profiles), None)[0]


def _tally(
    request: pb.TallyRequest, table: BallotTable, target: Target | None
) -> tuple[pb.TallyResponse, "Tally"]:
    """The result in both forms. If it is the count for the `target`, the second has progress."""
    # They need the fitters, which a process that only serves questions should not wait for.
    from askless_service.engine.voting.counting import leaves_unasked
    from askless_service.engine.voting.large import tally_census
    from askless_service.engine.voting.strata import Strata
    from askless_service.engine.voting.tally import Inquiry
    from askless_service.engine.voting.totals import Turnout

    ids = table.ids
    if not table.counted.voters:
        raise PreconditionError("NO_BALLOTS", "There are no ballots to count.")
    if not ids:
        raise _no_alternatives()
    limits.check_size("alternatives", len(ids), limits.POLL_ALTERNATIVES, "alternatives")
    check_inquiry(request, len(ids))
    # Only a count by tags needs the ballots written out.
    profiles = table.profiles(None if request.where or request.group_by else np.zeros(0, np.int64))
    _, said, counted, *_ = profiles
    rule, selection = rule_of(request.rule), select(request, profiles)
    matching, chosen, groups = selection
    unfinished = table.unfinished_sessions
    if profiles.unfinished is not None:
        unfinished -= int(profiles.unfinished[~matching].sum())
    with within_limits():
        rule.check_size(len(ids))
        must_estimate = request.counting == pb.COUNTING_ESTIMATED or unfinished > 0
        unasked = must_estimate or (
            table.counted.summary(Turnout).leaves_unasked()
            if matching.all()
            else leaves_unasked(counted.where(matching & counted.elicited))
        )
        counting = request.counting or (pb.COUNTING_ESTIMATED if unasked else pb.COUNTING_STATED)
        estimating = counting == pb.COUNTING_ESTIMATED
        # A stated count of questions that were chosen says nothing of its own chances.
        chances = estimating or not unasked
        population, seats = chances and request.scope == SCOPE_POPULATION, request.seats or 1
        inquiry = Inquiry(population, request.top_k or seats, seats=seats)
        selection.check_size(rule, len(ids), in_doubt=estimating or population)
        response = pb.TallyResponse(
            rule=request.rule or pb.RULE_BORDA,
            counting=counting,
            scope=SCOPE_POPULATION if population else SCOPE_VOTERS,
            top_k=inquiry.top_k,
            unfinished_sessions=unfinished,
        )
        describe = partial(_describe, ids=ids, chances=chances, population=population)
        fitted, weighted = said if estimating else None, sum(one.weight > 0 for one in groups)
        strata = Strata(rule, counted, fitted, ids, inquiry, weighted, chosen)
        ballots: Shown
        # A count that is in no doubt is the sum of its groups', which spares counting all again.
        # Not so for STV, whose lots depend on how the papers are bundled.
        summed = bool(groups) and not (weighted or estimating or population or target)
        summed &= rule.reads is not Reads.PAPERS
        for value, rows, weight in groups:
            if not (value or weight or summed):
                continue
            ballots, result = strata.group(rows, weight or float(summed))
            if value:
                details, lacking = response.group_details[value], table.shown_before_joining(rows)
                describe(response.groups[value], details, result, ballots, lacking)
                if weighted:
                    details.voter_weight = weight
        if weighted or summed:
            ballots = table.counted.summary(Turnout) if chosen.all() else counted.where(chosen)
            result = strata.weighted()
        elif chosen.all():
            if (
                target
                and not request.counting
                and (target.rule, target.population) == (rule, population)
            ):
                inquiry = inquiry._replace(target=target)
            ballots = table.counted.summary(Turnout)
            result = tally_census(rule, table.counted, table.said if estimating else None, inquiry)
        else:
            ballots, result = strata.group(np.flatnonzero(chosen))
    lacking = table.shown_before_joining(None if chosen.all() else chosen)
    describe(response.outcome, response, result, ballots, lacking)
    leading = [member for tier in result.outcome.tiers for member in tier][:_MOST_COMPARED]
    for a, b in combinations(sorted(leading), 2):
        shares = {"share": result.shares[a, b], "reverse_share": result.shares[b, a]}
        response.shares.add(first_id=ids[a], second_id=ids[b], **shares)
    return response, result


def _describe(
    outcome: pb.Outcome,
    details: pb.TallyResponse | pb.GroupDetails,
    result: "Tally",
    ballots: Shown,
    lacking: Floats,
    *,
    ids: Sequence[str],
    chances: bool,
    population: bool,
) -> None:
    """Fills in the messages for the result of these ballots, `lacking` some times shown."""
    # One count whose search may have missed a winner says nothing of its own chances.
    chances &= result.outcome.proved or population or result.estimated_share > 0
    outcome.CopyFrom(to_outcome(result.outcome, result.win_probabilities, ids, ballots.voters))
    if not chances:
        outcome.ClearField("win_probabilities")
    details.estimated_share = result.estimated_share
    if result.condorcet_winner is not None:
        details.condorcet_winner_id = ids[result.condorcet_winner]
    details.uncompared_ids.extend(ids[number] for number in result.uncompared)
    shown = ballots.times_shown()[0] + lacking
    details.standings.extend(to_standings(result, ids, shown, chances=chances))
