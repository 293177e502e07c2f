"""How near a poll is to its target, and which voters could bring it nearer."""

from typing import TYPE_CHECKING

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.conversion import all_said
from askless_service.app.ballots.current import current_ledger
from askless_service.app.polls.settings import method_of
from askless_service.app.polls.state import PollState
from askless_service.app.priors.settling import claim_of
from askless_service.app.runtime.context import Context
from askless_service.engine.arrays import Ints
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.callbacks import most_useful
from askless_service.engine.targets.elicitation import AimedElicitor
from askless_service.engine.targets.target import Target

if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Tally

# The voters to ask are sought among this many, who have said least and still leave pairs open.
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
    from askless_service.engine.voting.totals import AskedWins

    async with current_ledger(context, poll, unfinished=True) as ledger:
        table, rows = ledger.table, ledger.named_rows()
        voters = len(rows)
        if voters > _MOST_WEIGHED:
            rows = rows[table.counted.summary(AskedWins).incomplete.values[rows]]
            rows = rows[_least(table.said.lengths()[rows], _MOST_WEIGHED)]
        found = await ledger.ballots_of(context, rows.astype(np.int64))
    numbers = np.array(poll.roster.renumbering(poll.roster.offered), np.int64)
    named = [(own[0][0].voter_id, *all_said(own, numbers)) for own in found if own[0][0].voter_id]
    return most_useful(elicitor, sorted(named), voters, confidence)


def _least(values: Ints, most: int) -> Ints:
    """The positions of so many of the least values. Of equal ones they are the first."""
    if len(values) <= most:
        return np.arange(len(values))
    bound = np.partition(values, most)[most]
    below = np.flatnonzero(values < bound)
    return np.append(below, np.flatnonzero(values == bound)[: most - len(below)])
