"""Decisions that ask until they are sure, against the true vote, through gRPC and Redis.

python -m benchmarks.asking
"""

from collections.abc import Iterator
from typing import NamedTuple

import click
import numpy as np

from askless import Client, Refit
from askless.v1.decision_pb2 import Outcome
from askless_service.engine.arrays import Floats
from askless_service.engine.voting.rankings import Scores
from askless_service.engine.voting.rules import Rule, apply, elect
from benchmarks import tables
from benchmarks.charity import ATTRIBUTES, afresh, ballots, case_of, steadily
from benchmarks.processes import redis_server, service
from benchmarks.stakeholders import KINDS, OTHER_KINDS, Stakeholders, alternatives

VOTERS, ALTERNATIVES, ANSWERS = 25, 8, 60


class World(NamedTuple):
    """Voters who are `steady` hold to one ranking of a case. Others draw their noise anew."""

    kinds: tuple[str, ...]
    noise: float
    steady: bool


WORLDS = {
    "stakeholders": World(KINDS, 0.0, True),
    "careful": World(KINDS[:4], 0.0, True),
    "other": World(tuple(kind for kind in OTHER_KINDS if kind != "slips"), 0.5, True),
    "unsteady": World(KINDS, 0.5, False),
}


class Trial(NamedTuple):
    """The winner's claimed chance and its share of the real win: at first, and in the end."""

    first_claim: float
    first_right: float
    claim: float
    right: float
    wins_or_ties: bool
    wins_without_noise: bool
    settled: bool
    questions: int
    sessions: int
    rounds: int


def _scores(outcome: Outcome, truth: Floats) -> tuple[float, float]:
    winner = outcome.winner_ids[0]
    return outcome.win_probabilities[winner], truth[int(winner)]


def trials(
    client: Client,
    poll: str,
    world: World,
    rule: Rule,
    decisions: int,
    rng: np.random.Generator,
    full: list[int],
) -> Iterator[Trial]:
    """Adds to `full` the questions for all voters' exact rankings of a case, guided by models."""
    people = Stakeholders.of(VOTERS, rng, world.kinds, world.noise)
    client.create_poll(poll, attributes=ATTRIBUTES, refit=Refit(mode="REFIT_MODE_MANUAL"))
    client.add_ballots(poll, ballots(people, range(VOTERS), ANSWERS, rng))
    client.fit_prior(poll)
    for number in range(decisions):
        values = alternatives((ALTERNATIVES,), rng)
        felt = np.array([people.felt(voter, values, rng) for voter in range(VOTERS)])
        truth = elect(rule, np.argsort(-felt), np.ones(VOTERS)).win_shares
        first = decision = client.decide(
            poll, case_of(values), rule=rule.name, decision_id=number, confidence=0.95
        )
        questions = sessions = rounds = 0
        while decision.voters_to_ask:
            for voter in map(int, decision.voters_to_ask):
                choose = steadily(felt[voter]) if world.steady else afresh(people, voter, rng)
                questions += client.rank(choose, poll, voter, decision_id=number).questions_answered
            sessions, rounds = sessions + len(decision.voters_to_ask), rounds + 1
            decision = client.get_decision(poll, number, recount=True)
        meant = np.array([people.utilities(voter, values) for voter in range(VOTERS)])
        winners = apply(rule, Scores(meant, np.ones(VOTERS))).winners
        without_noise = int(decision.outcome.winner_ids[0]) in winners
        scores = *_scores(first.outcome, truth), *_scores(decision.outcome, truth)
        yield Trial(
            *scores, scores[3] > 0, without_noise, decision.settled, questions, sessions, rounds
        )
    case = case_of(values := alternatives((ALTERNATIVES,), rng))
    everyone = (steadily(people.felt(voter, values, rng)) for voter in range(VOTERS))
    whole = (client.rank(one, poll, voter, alternatives=case) for voter, one in enumerate(everyone))
    full.append(sum(session.questions_answered for session in whole))


@click.command(help=__doc__)
@click.option(
    "--world", "worlds", type=click.Choice(list(WORLDS)), multiple=True, default=["stakeholders"]
)
@click.option("--rule", type=click.Choice([rule.name.lower() for rule in Rule]), default="borda")
@click.option("--polls", default=3)
@click.option("--decisions", default=30, help="In each poll, one after another.")
@click.option("--seed", default=0)
def main(worlds: tuple[str, ...], rule: str, polls: int, decisions: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    tables.heading(
        f"{polls * decisions} decisions at 0.95", ["voters", *Trial._fields, "full vote"]
    )
    with redis_server() as url, service(url) as server, Client(server.address) as client:
        for name in worlds:
            found, full = list[Trial](), list[int]()
            for poll in range(polls):
                run = trials(
                    client, f"{name} {poll}", WORLDS[name], Rule[rule.upper()], decisions, rng, full
                )
                found += run
            means, errors = np.mean(found, 0), np.std(found, 0) / len(found) ** 0.5
            cells = (f"{mean:.3g} ± {error:.2g}" for mean, error in zip(means, errors, strict=True))
            tables.row(name, *cells, f"{np.mean(full):.0f}")


if __name__ == "__main__":
    main()
