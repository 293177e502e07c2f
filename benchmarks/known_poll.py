"""Runs one poll through the API with voters whose utilities are known, and scores its claims."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from askless import Alternative, AsyncClient, Attribute, Query, Reply, Session, Settings
from askless.operations import Pick
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, TallyResponse
from askless.v1.elicitation_pb2 import STRATEGY_LEARN_VOTER_MODEL
from askless_service.engine.arrays import Floats
from askless_service.engine.simulation import share_right
from benchmarks.populations import Population

_ATTRIBUTES = [
    *(Attribute(name=f"number {at}", min=0, max=1) for at in range(6)),
    Attribute(name="kind", categories=["0", "1", "2"]),
]


class Disturbances(NamedTuple):
    """Shares of voters, and of answers for `skips` and `slips`.

    Half of those who `vote_again` have by then taken the opinion of a random other voter. Half of
    those who `drop_out` finish early, and the rest just leave. An alternative that is `late` is
    added after a third of the voters.
    """

    vote_again: float = 0.0
    drop_out: float = 0.0
    skips: float = 0.0
    slips: float = 0.0
    late: bool = False


class Score(NamedTuple):
    """A poll against its truth. Scores are Borda shares, and errors are in points of those."""

    estimated: bool
    voters_missed: int
    winner_claimed: float
    winner_right: bool
    winner_loss: float
    share_error: float
    questions: float
    questions_forecast: float
    accuracy_claimed: float
    accuracy: float
    wrongly_exact: int


@dataclass
class KnownPoll:
    client: AsyncClient
    poll_id: str
    population: Population
    settings: Settings
    disturbances: Disturbances
    seed: int
    offered: list[int] = field(default_factory=list)
    # For each voter who cast a ballot: their utilities then, and the pairs that it leaves level.
    cast: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)
    # For each whole session: its voter, its first forecast, itself and its real accuracy.
    sessions: list[tuple[int, float, Session, float]] = field(default_factory=list)

    async def run(self, ballot_mode: str, at_once: int) -> Score:
        voters, size = self.population.utilities.shape
        rng, alternatives = np.random.default_rng(self.seed), self._alternatives()
        # The late alternative is one of the two best, where leaving it out would matter most.
        late = int(rng.choice(np.argsort(-self.population.utilities.mean(0))[:2]))
        waiting = [alternatives.pop(late)] if self.disturbances.late else []
        self.offered = [int(alternative.id) for alternative in alternatives]
        attributes = _ATTRIBUTES if self.population.values is not None else []
        await self.client.create_poll(
            self.poll_id, alternatives, attributes=attributes, ballot_mode=ballot_mode
        )
        again = np.flatnonzero(rng.random(voters) < self.disturbances.vote_again).tolist()
        late_at = voters // 3
        await self._vote_all(range(late_at), 0, at_once)
        if waiting:
            await self.client.add_alternatives(self.poll_id, waiting)
            self.offered.append(late)
        await self._vote_all(range(late_at, voters), 0, at_once)
        for voter in again[::2]:
            self.population.utilities[voter] = self.population.utilities[rng.integers(voters)]
        await self._vote_all(again, 1, at_once)
        return self._score(await self.client.tally(self.poll_id), size)

    async def _vote_all(self, voters: Sequence[int], visit: int, at_once: int) -> None:
        """A refit that some voters make due ends before the next ones come."""
        for first in range(0, len(voters), at_once):
            await asyncio.gather(*(self._vote(one, visit) for one in voters[first:][:at_once]))
            while await self._refit_is_due():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    async def _refit_is_due(self) -> bool:
        return (await self.client.get_poll(self.poll_id)).refit_status.HasField("next_time")

    def _alternatives(self) -> list[Alternative]:
        found = [Alternative(id=str(at)) for at in range(self.population.utilities.shape[1])]
        if self.population.values is not None:
            for alternative, (*numbers, kind) in zip(found, self.population.values, strict=True):
                alternative.numbers.update({f"number {at}": x for at, x in enumerate(numbers)})
                alternative.categories["kind"] = str(int(kind))
        return found

    async def _vote(self, voter: int, visit: int) -> None:
        rng = np.random.default_rng([self.seed, voter, visit])
        drops_out = not visit and rng.random() < self.disturbances.drop_out
        started = await self.client.start_session(
            self.poll_id, voter, settings=self.settings, restart=True
        )
        session, forecast = started.session, started.session.expected_questions_left
        patience = rng.uniform(0.5, max(forecast - 1, 1)) if drops_out else np.inf
        said = False
        while session.HasField("query") and session.questions_answered < patience:
            pick = self._pick(voter, session.query, rng)
            session, said = await self.client.answer(session, pick), said or pick != Reply.SKIP
        if cut_short := session.HasField("query"):
            if rng.random() < 0.5:
                if said and self._counts_unfinished:
                    utilities = self.population.utilities[voter].copy()
                    self.cast[voter] = utilities, np.zeros((len(utilities), len(utilities)))
                return
            session = await self.client.finish_session(session)
        utilities = self.population.utilities[voter].copy()
        ranked = list(map(int, session.ranking.alternative_ids))
        if said:
            self.cast[voter] = utilities, self._level(session, ranked, utilities)
        if not cut_short:
            right = share_right([ranked], np.argsort(-utilities))
            self.sessions.append((voter, forecast, session, right))

    @property
    def _counts_unfinished(self) -> bool:
        settings = self.settings
        learns = settings.strategy == STRATEGY_LEARN_VOTER_MODEL
        stops_early = settings.goal.max_questions or settings.goal.accuracy
        return bool(stops_early or settings.tolerate_mistakes or learns)

    def _pick(self, voter: int, query: Query, rng: np.random.Generator) -> Pick:
        shown = [int(alternative.id) for alternative in query.alternatives]
        if rng.random() < self.disturbances.skips:
            return Reply.SKIP
        order = self.population.order(voter, shown, rng)
        if rng.random() < self.disturbances.slips:
            order.reverse()
        return (order[0], order[-1]) if query.ask_worst else order[0]

    def _level(self, session: Session, ranked: list[int], utilities: Floats) -> Floats:
        """One for each pair that a top-k ballot leaves level by design, and else zero.

        An alternative that came later would have been unranked too, unless it beats the last.
        """
        rest = np.zeros(len(utilities))
        if self.settings.goal.top_k and session.exact:
            rest[utilities < utilities[ranked[-1]]] = rest[self.offered] = 1
            rest[ranked] = 0
        return np.outer(rest, rest)

    def _score(self, result: TallyResponse, size: int) -> Score:
        wins = np.mean([(u[:, None] > u) * (1 - level) for u, level in self.cast.values()], axis=0)
        borda, winner = 50 * (wins - wins.T).sum(1) / (size - 1), result.outcome.winner_ids[0]
        errors = [one.share - wins[int(one.first_id), int(one.second_id)] for one in result.shares]
        faultless = (self.population.noise == 0) & (self.disturbances.slips == 0)
        voters, forecasts, sessions, right = zip(*self.sessions, strict=True)
        # A top-k session claims the accuracy of a whole ranking, which it does not show.
        claims = [1 if s.exact or self.settings.goal.top_k else s.accuracy for s in sessions]
        return Score(
            estimated=result.counting == COUNTING_ESTIMATED,
            voters_missed=len(self.cast) - result.outcome.voter_count,
            winner_claimed=result.outcome.win_probabilities[winner],
            winner_right=bool(borda[int(winner)] > borda.max() - 1e-9),
            winner_loss=float(borda.max() - borda[int(winner)]),
            share_error=100 * float(np.abs(errors).mean()),
            questions=float(np.mean([session.questions_answered for session in sessions])),
            questions_forecast=float(np.mean(forecasts)),
            accuracy_claimed=float(np.mean(claims)),
            accuracy=float(np.mean(right)),
            wrongly_exact=sum(
                session.exact and faultless[voter] and share < 1
                for voter, session, share in zip(voters, sessions, right, strict=True)
            ),
        )
