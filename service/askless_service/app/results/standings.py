"""A tally's standings: what a request asks of them, and their messages."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from askless.v1 import decision_pb2 as pb
from askless.v1.target_pb2 import Scope
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine.arrays import Floats

if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Tally


def check_inquiry(request: pb.TallyRequest, size: int) -> None:
    if request.scope not in Scope.values():
        raise InvalidError("scope", "is not a known scope")
    if not 0 <= request.top_k <= size:
        raise InvalidError("top_k", f"must be from 0 to the {size:,} alternatives")
    if request.seats and request.rule != pb.RULE_STV:
        raise InvalidError("seats", "goes only with the rule STV")
    if not 0 <= request.seats <= size:
        raise InvalidError("seats", f"must be from 1 to the {size:,} alternatives")


def to_standings(
    result: "Tally", ids: Sequence[str], shown: Floats, *, chances: bool
) -> Iterator[pb.Standing]:
    """In the outcome's order. Without `chances`, they have no `top_probability`."""
    scores, (low, high, best, worst, top) = result.outcome.scores, result.standings
    for at in (member for tier in result.outcome.tiers for member in tier):
        yield pb.Standing(
            alternative_id=ids[at],
            score=scores[at],
            low=low[at],
            high=high[at],
            best_place=best[at],
            worst_place=worst[at],
            top_probability=top[at] if chances else None,
            times_shown=round(shown[at]),
        )
