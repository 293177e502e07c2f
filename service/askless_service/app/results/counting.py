"""A table of ballots counted as a request asks: the kind of count, its groups and its reply."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.target_pb2 import SCOPE_POPULATION, SCOPE_VOTERS
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.results.selection import Selection, select
from askless_service.app.results.standings import check_inquiry, to_standings
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import PreconditionError
from askless_service.engine.arrays import Bools, Floats
from askless_service.engine.exposure import Shown
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.rules import Reads, Rule

# The modules that count need the fitters, which a process that only serves questions should not
# wait for. So each function imports its own.
if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Inquiry, Tally

# Shares are given among this many alternatives, so that a reply stays small.
_MOST_COMPARED = 200


class _Plan(NamedTuple):
    """How to count. Without `chances`, the reply gives no probabilities."""

    rule: Rule
    inquiry: "Inquiry"
    estimating: bool
    chances: bool
    unfinished_sessions: int


def no_alternatives() -> PreconditionError:
    return PreconditionError("NO_ALTERNATIVES", "The poll has no alternatives. Use Decide.")


def takes_unfinished(request: pb.TallyRequest) -> bool:
    """Whether the profiles should hold unfinished ballots. Any that they hold make an estimate."""
    return request.counting != pb.COUNTING_STATED


def tally_profiles(request: pb.TallyRequest, profiles: Profiles) -> pb.TallyResponse:
    """The result for ballots from any source. The request's `poll_id` is not read."""
    return tally_table(request, BallotTable.of(profiles), None)[0]


def tally_table(
    request: pb.TallyRequest, table: BallotTable, target: Target | None
) -> tuple[pb.TallyResponse, "Tally"]:
    """The result in both forms. If it is the count for the `target`, the second has progress."""
    ids = table.ids
    if not table.counted.voters:
        raise PreconditionError("NO_BALLOTS", "There are no ballots to count.")
    if not ids:
        raise no_alternatives()
    limits.check_size("alternatives", len(ids), limits.POLL_ALTERNATIVES, "alternatives")
    check_inquiry(request, len(ids))
    # Only a count by tags needs the ballots written out.
    profiles = table.profiles(None if request.where or request.group_by else np.zeros(0, np.int64))
    rule, selection = rule_of(request.rule), select(request, profiles)
    with within_limits():
        rule.check_size(len(ids))
        plan = _plan(request, table, profiles, selection.matching, target)
        selection.check_size(rule, len(ids), in_doubt=plan.estimating or plan.inquiry.population)
        response = pb.TallyResponse(
            rule=request.rule or pb.RULE_BORDA,
            counting=pb.COUNTING_ESTIMATED if plan.estimating else pb.COUNTING_STATED,
            scope=SCOPE_POPULATION if plan.inquiry.population else SCOPE_VOTERS,
            top_k=plan.inquiry.top_k,
            unfinished_sessions=plan.unfinished_sessions,
        )
        ballots, result = _count(response, plan, table, profiles, selection, target)
    lacking = table.shown_before_joining(None if selection.chosen.all() else selection.chosen)
    _describe(response.outcome, response, result, ballots, lacking, ids, plan)
    _add_shares(response, result, ids)
    return response, result


def _plan(
    request: pb.TallyRequest,
    table: BallotTable,
    profiles: Profiles,
    matching: Bools,
    target: Target | None,
) -> _Plan:
    """What the request asks or, where it is silent, what the `matching` rows' ballots call for."""
    from askless_service.engine.voting.counting import leaves_unasked
    from askless_service.engine.voting.tally import Inquiry
    from askless_service.engine.voting.totals import Turnout

    rule, counted, unfinished = rule_of(request.rule), profiles.counted, table.unfinished_sessions
    if profiles.unfinished is not None:
        unfinished -= int(profiles.unfinished[~matching].sum())
    must_estimate = request.counting == pb.COUNTING_ESTIMATED or unfinished > 0
    unasked = must_estimate or (
        table.counted.summary(Turnout).leaves_unasked()
        if matching.all()
        else leaves_unasked(counted.where(matching & counted.elicited))
    )
    estimating = request.counting == pb.COUNTING_ESTIMATED if request.counting else bool(unasked)
    # A stated count of questions that were chosen says nothing of its own chances.
    chances = estimating or not unasked
    population, seats = chances and request.scope == SCOPE_POPULATION, request.seats or 1
    inquiry = Inquiry(population, request.top_k or seats, seats=seats)
    if target and not request.counting and (target.rule, target.population) == (rule, population):
        inquiry = inquiry._replace(target=target)
    return _Plan(rule, inquiry, estimating, chances, unfinished)


def _count(
    response: pb.TallyResponse,
    plan: _Plan,
    table: BallotTable,
    profiles: Profiles,
    selection: Selection,
    target: Target | None,
) -> tuple[Shown, "Tally"]:
    """The chosen ballots and their result. Each group's is written into the response."""
    from askless_service.engine.voting.large import tally_census
    from askless_service.engine.voting.strata import Strata
    from askless_service.engine.voting.totals import Turnout

    (rule, inquiry, estimating, *_), (_, chosen, groups) = plan, selection
    ids, said, counted, *_ = profiles
    weighted = sum(group.weight > 0 for group in groups)
    strata = Strata(rule, counted, said if estimating else None, ids, inquiry, weighted, chosen)
    # A count that is in no doubt is the sum of its groups', which spares counting all again.
    # Not so for STV, whose lots depend on how the papers are bundled.
    summed = bool(groups) and not (weighted or estimating or inquiry.population or target)
    summed &= rule.reads is not Reads.PAPERS
    for value, rows, weight in groups:
        if not (value or weight or summed):
            continue
        own, result = strata.group(rows, weight or float(summed))
        if value:
            details, lacking = response.group_details[value], table.shown_before_joining(rows)
            _describe(response.groups[value], details, result, own, lacking, ids, plan)
            if weighted:
                details.voter_weight = weight
    if weighted or summed:
        ballots: Shown = table.counted.summary(Turnout) if chosen.all() else counted.where(chosen)
        return ballots, strata.weighted()
    if not chosen.all():
        return strata.group(np.flatnonzero(chosen))
    turnout = table.counted.summary(Turnout)
    return turnout, tally_census(rule, table.counted, table.said if estimating else None, inquiry)


def _add_shares(response: pb.TallyResponse, result: "Tally", ids: Sequence[str]) -> None:
    leading = [member for tier in result.outcome.tiers for member in tier][:_MOST_COMPARED]
    for a, b in combinations(sorted(leading), 2):
        share, reverse = result.shares[a, b], result.shares[b, a]
        response.shares.add(first_id=ids[a], second_id=ids[b], share=share, reverse_share=reverse)


def _describe(
    outcome: pb.Outcome,
    details: pb.TallyResponse | pb.GroupDetails,
    result: "Tally",
    ballots: Shown,
    lacking: Floats,
    ids: Sequence[str],
    plan: _Plan,
) -> None:
    """Fills in the messages for the result of these ballots, `lacking` some times shown."""
    # One count whose search may have missed a winner says nothing of its own chances.
    chances = plan.chances and (
        result.outcome.proved or plan.inquiry.population or result.estimated_share > 0
    )
    outcome.CopyFrom(to_outcome(result.outcome, result.win_probabilities, ids, ballots.voters))
    if not chances:
        outcome.ClearField("win_probabilities")
    details.estimated_share = result.estimated_share
    if result.condorcet_winner is not None:
        details.condorcet_winner_id = ids[result.condorcet_winner]
    details.uncompared_ids.extend(ids[number] for number in result.uncompared)
    shown = ballots.times_shown()[0] + lacking
    details.standings.extend(to_standings(result, ids, shown, chances=chances))
