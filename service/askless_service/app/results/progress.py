"""How near a poll is to its target, and which voters could bring it nearer."""

import heapq
from typing import TYPE_CHECKING

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.conversion import all_said
from askless_service.app.ballots.reading import voters_ballots
from askless_service.app.polls.settings import method_of
from askless_service.app.polls.state import PollState
from askless_service.app.priors.settling import claim_of
from askless_service.app.runtime.context import Context
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.callbacks import most_useful
from askless_service.engine.targets.elicitation import AimedElicitor
from askless_service.engine.targets.target import Target

if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Tally

# The voters to ask are sought among this many, who have said least.
_MOST_WEIGHED = 5000


def with_defaults(request: pb.TallyRequest, poll: PollState) -> pb.TallyRequest:
    """The request, with the poll's target standing in for what it leaves out."""
    target = poll.config.target
    filled = pb.TallyRequest(rule=target.rule, scope=target.scope)
    filled.top_k = 0 if request.seats else target.top_k
    filled.MergeFrom(request)
    return filled


async def progress_of(
    context: Context, poll: PollState, target: Target, result: "Tally"
) -> tuple[pb.Progress, bytes]:
    """The progress that a count for the target shows, and its claim if that is settled."""
    if not (found := result.progress):
        return pb.Progress(expected_questions_left=len(poll.roster.offered)), b""
    claim = claim_of(poll, result)
    # A few answers may have come between the count that closed the poll and the closing.
    closed_on_it = poll.config.target.close_when_settled and poll.head.settled == claim
    if found.settled or (closed_on_it and poll.head.closed):
        return pb.Progress(settled=True, confidence=found.confidence), claim
    progress = pb.Progress(
        confidence=found.confidence, expected_questions_left=found.questions_left
    )
    if not (target.population or poll.head.closed):
        aim = Aim.before_any_ballot(target, len(poll.roster.offered))
        if result.prior:
            aim = Aim.of_voters(target, result.prior, found.contests)
        elicitor = AimedElicitor(aim, method_of(poll.config.settings))
        progress.voters_to_ask.extend(
            await _voters_to_ask(context, poll, elicitor, found.confidence)
        )
    return progress, b""


async def _voters_to_ask(
    context: Context, poll: PollState, elicitor: AimedElicitor, confidence: float
) -> list[str]:
    """The named voters whose next question is worth most, best first."""
    numbers = np.array(poll.roster.renumbering(poll.roster.offered), np.int64)
    kept: list[tuple[int, str, list[int], bool]] = []
    voters = 0
    async for some in voters_ballots(context, poll, True):
        for ballots in some:
            if voter_id := ballots[0][0].voter_id:
                tokens, fallible = all_said(ballots, numbers)
                keep = heapq.heappush if voters < _MOST_WEIGHED else heapq.heappushpop
                keep(kept, (-len(tokens), voter_id, tokens, fallible))
                voters += 1
    return most_useful(elicitor, sorted(voter[1:] for voter in kept), voters, confidence)
