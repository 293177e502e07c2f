"""The operations of DecisionService: tallies, and decisions by the voters' models."""

from collections.abc import Iterable, Mapping

from askless.names import Id, id_text, message
from askless.operations.arguments import Named, as_alternatives
from askless.operations.steps import Steps, all_pages, send
from askless.v1 import decision_pb2 as decisions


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
        alternatives=as_alternatives(alternatives),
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
    return send(request, "decision")


def list_decisions(poll_id: Id) -> Steps[list[decisions.DecideResponse]]:
    """All kept decisions, oldest first, without their predictions."""
    request = message(decisions.ListDecisionsRequest, poll_id=poll_id, page_size=1000)
    return all_pages(request, "decisions")
