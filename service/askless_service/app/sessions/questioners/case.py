"""Sessions that help to settle one kept decision."""

import asyncio

import numpy as np

from askless_service.app.ballots.conversion import Cast, all_values
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records.records_pb2 import CaseAim
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.sessions.questioners.base import Questioner
from askless_service.app.sessions.state import SessionState
from askless_service.app.voter_models import current
from askless_service.app.voter_models.decisions import blocs_of
from askless_service.engine import statements as say
from askless_service.engine.evidence import stated_pairs
from askless_service.engine.targets.target import Contests
from askless_service.engine.voters.answers import Answers, CaseBelief, repeats, steadiness
from askless_service.engine.voters.asking import Doubt
from askless_service.engine.voters.blocs import Moments

# Short sessions waste least, as each new one is aimed by all the answers so far.
DEFAULT_QUESTIONS = 5
# A session ends by asking its first question again while the voter's steadiness p is in doubt:
# while p (1 − p) times the share of the variance that turns on it is over this. Otherwise it does
# so in this share of sessions.
_WORTH_A_CHECK, _SPOT_CHECKS = 0.01, 0.1
# Another question must have come between the two. Past this, a session goes on until one has.
_BEFORE_A_CHECK, _WORTH_A_LONGER_SESSION = 2, 0.1

# By the poll's incarnation and the session's key: the voter's model and their steadiness.
_PRIORS = CacheSpec[tuple[bytes, bytes], tuple[Moments | None, float]](mebibytes=16)


def aim_of(doubt: Doubt | None, least_value: float, said: list[int]) -> CaseAim:
    """The stored form. Without any doubt there is nothing to ask."""
    aim = CaseAim(least_value=least_value, said=said)
    if doubt:
        aim.margins = doubt.margins
        for name, column in doubt.contests._asdict().items():
            getattr(aim, name).extend(column.tolist())
    return aim


class CaseQuestioner(Questioner):
    """Asks what bears most on the decision's open contests, while that is worth a question.

    It gives no ranking, as the few answers establish none.
    """

    def __init__(self, session: SessionState, poll: PollState) -> None:
        super().__init__(session)
        self._poll, self._aim = poll, session.stored.case

    async def recall(self, earlier: list[Cast]) -> None:
        """There is nothing to keep, as the voter's model has it all."""

    async def _next_question(self) -> list[int]:
        if self._questions_left() > 0 and self._aim.firsts:
            prior, steady = await self._prior()
            if prior and (question := await asyncio.to_thread(self._pick, prior, steady)):
                await self._rewind()
                return question
        await self._conclude()
        return []

    async def _rewind(self) -> None:
        self.session.stored.questions_left = self._questions_left()

    async def _conclude(self) -> None:
        self.session.stored.questions_left = 0

    def _questions_left(self) -> int:
        return self.session.stored.settings.goal.max_questions - self.session.answered

    def _pick(self, prior: Moments, steady: float) -> list[int]:
        session, aim, own = self.session, self._aim, self.session.ballot.statements[:]
        stated = stated_pairs(say.spell_out(np.array(own, np.int64)))
        if repeats(stated):
            return []
        belief = CaseBelief(prior, Answers([*aim.said, *own], steady))
        ends = np.array(aim.firsts), np.array(aim.seconds)
        doubt = Doubt(Contests(*ends, np.array(aim.leads), np.array(aim.deviations)), aim.margins)
        question, value = belief.best_question(doubt.stakes(session.size))
        at_stake = steady * (1 - steady) * belief.unexplained
        fewest = _BEFORE_A_CHECK if at_stake > _WORTH_A_LONGER_SESSION else 1
        if session.answered >= fewest and value < aim.least_value:
            question = []
        due = at_stake > _WORTH_A_CHECK or session.key[-1] < 256 * _SPOT_CHECKS
        ending = not question or self._questions_left() == 1
        if due and ending and len(stated) == session.answered >= _BEFORE_A_CHECK:
            return session.question_at(0)
        return question

    async def _prior(self) -> tuple[Moments | None, float]:
        """None for a voter whose own word leaves nothing to ask."""
        session, poll = self.session, self._poll
        context, voter_id = session.transaction.context, session.ballot.voter_id

        async def read() -> tuple[tuple[Moments | None, float], int]:
            now, transaction = await open_poll(context, poll.config.id, *current.READS)
            table, populations = await current.read_voters(transaction, now, [voter_id])
            values = all_values(session.ballot, now.roster)

            def work_out() -> tuple[Moments | None, float]:
                if (row := table.rows.get(voter_id)) is None or table.places[row] < 0:
                    return Moments.of(populations.stored.newcomer, values), steadiness([])
                (bloc,) = blocs_of(table, 1.0 * (np.arange(len(table)) == row), values)
                moments = None if bloc.certain else bloc.source(bloc.rows).moments()[0]
                return moments, table.steadiness[row]

            return await asyncio.to_thread(work_out), 8 * (len(values) + 3) ** 2

        return await context.cache(_PRIORS).get_or_make((poll.head.incarnation, session.key), read)
