"""A table of ballots counted as a request asks: the kind of count, its groups and its reply."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.target_pb2 import SCOPE_POPULATION, SCOPE_VOTERS
from askless_service.app.ballots.partitions import Voters
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.results.selection import Selection, select
from askless_service.app.results.standings import check_inquiry, to_standings
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import PreconditionError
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
    rule, selection = rule_of(request.rule), select(request, table)
    with within_limits():
        rule.check_size(len(ids))
        plan = _plan(request, table, selection.matching, target)
        selection.check_size(rule, len(ids), in_doubt=plan.estimating or plan.inquiry.population)
        response = pb.TallyResponse(
            rule=request.rule or pb.RULE_BORDA,
            counting=pb.COUNTING_ESTIMATED if plan.estimating else pb.COUNTING_STATED,
            scope=SCOPE_POPULATION if plan.inquiry.population else SCOPE_VOTERS,
            top_k=plan.inquiry.top_k,
            unfinished_sessions=plan.unfinished_sessions,
        )
        chosen, result = _count(response, plan, table, selection, target)
    _describe(response.outcome, response, result, table, chosen, plan)
    _add_shares(response, result, ids)
    return response, result


def _plan(
    request: pb.TallyRequest,
    table: BallotTable,
    matching: Voters,
    target: Target | None,
) -> _Plan:
    """What the request asks or, where it is silent, what the `matching` ballots call for."""
    from askless_service.engine.voting.tally import Inquiry
    from askless_service.engine.voting.totals import Turnout

    rule, unfinished = rule_of(request.rule), table.unfinished_among(matching)
    must_estimate = request.counting == pb.COUNTING_ESTIMATED or unfinished > 0
    unasked = must_estimate or matching.counted.summary(Turnout).leaves_unasked()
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
    selection: Selection,
    target: Target | None,
) -> tuple[list[Voters], "Tally"]:
    """Those whom the result is of, and that result. Each group's is written into the response."""
    from askless_service.engine.forms import is_large
    from askless_service.engine.voting.large import tally_census
    from askless_service.engine.voting.strata import Strata

    (rule, inquiry, estimating, *_), (matching, groups) = plan, selection
    weighted = [group.voters for group in groups if group.weight]
    said, counted = table.everyone if estimating else matching
    strata = Strata(
        rule, counted, said if estimating else None, inquiry, [one.counted for one in weighted]
    )
    # A count that is in no doubt is the sum of its groups', which spares counting all again.
    # Not so for STV, whose lots depend on how the papers are bundled, or where sums are kept.
    summed = bool(groups) and not (weighted or estimating or inquiry.population or target)
    summed &= rule.reads is not Reads.PAPERS and not is_large(counted)
    for value, voters, weight in groups:
        if not (value or weight or summed):
            continue
        result = strata.group(voters.counted, voters.said, weight or float(summed))
        if value:
            details = response.group_details[value]
            _describe(response.groups[value], details, result, table, [voters], plan)
            if weighted:
                details.voter_weight = weight
    if weighted or summed:
        return weighted or [matching], strata.weighted()
    if matching.counted.voters < table.counted.voters:
        return [matching], strata.group(matching.counted, matching.said)
    return [matching], tally_census(
        rule, table.counted, table.said if estimating else None, inquiry
    )


def _add_shares(response: pb.TallyResponse, result: "Tally", ids: Sequence[str]) -> None:
    leading = [member for tier in result.outcome.tiers for member in tier][:_MOST_COMPARED]
    for a, b in combinations(sorted(leading), 2):
        share, reverse = result.shares[a, b], result.shares[b, a]
        response.shares.add(first_id=ids[a], second_id=ids[b], share=share, reverse_share=reverse)


def _describe(
    outcome: pb.Outcome,
    details: pb.TallyResponse | pb.GroupDetails,
    result: "Tally",
    table: BallotTable,
    chosen: list[Voters],
    plan: _Plan,
) -> None:
    """Fills in the messages for the result of the `chosen` voters."""
    from askless_service.engine.voting.totals import Turnout

    ids, voters, shown = table.ids, 0.0, np.zeros(len(table.ids))
    for some in chosen:
        voters += some.counted.voters
        shown += some.counted.summary(Turnout).times_shown()[0] + table.shown_before_joining(some)
    # One count whose search may have missed a winner says nothing of its own chances.
    chances = plan.chances and (
        result.outcome.proved or plan.inquiry.population or result.estimated_share > 0
    )
    outcome.CopyFrom(to_outcome(result.outcome, result.win_probabilities, ids, voters))
    if not chances:
        outcome.ClearField("win_probabilities")
    details.estimated_share = result.estimated_share
    if result.condorcet_winner is not None:
        details.condorcet_winner_id = ids[result.condorcet_winner]
    details.uncompared_ids.extend(ids[number] for number in result.uncompared)
    details.standings.extend(to_standings(result, ids, shown, chances=chances))
