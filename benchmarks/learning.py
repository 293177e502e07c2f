"""What sessions learn of made-up stakeholders, through gRPC and Redis with every default.

python -m benchmarks.learning [--polls 8] [--answers 60] [--noise 0.3] [--others] [--seed 0]
"""

import click
import numpy as np

from askless import Client, Goal, Settings
from askless_service.engine.arrays import Floats
from benchmarks.charity import ATTRIBUTES, afresh, case_of
from benchmarks.processes import redis_server, service
from benchmarks.stakeholders import KINDS, OTHER_KINDS, Stakeholders, alternatives
from benchmarks.tables import heading, row

VOTERS, ALTERNATIVES, DECISIONS = 25, 8, 60


def measure(
    client: Client, poll: str, people: Stakeholders, answers: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For each voter the share of pairs claimed and right, and the same for the winners."""
    client.create_poll(poll, attributes=ATTRIBUTES)
    settings = Settings(goal=Goal(max_questions=answers))
    for voter in range(VOTERS):
        client.rank(afresh(people, voter, rng), poll, voter, settings=settings)
    client.fit_prior(poll)
    pairs, winners, (a, b) = np.zeros((VOTERS, 2)), np.zeros(2), np.triu_indices(ALTERNATIVES, 1)
    for _ in range(DECISIONS):
        values = alternatives((ALTERNATIVES,), rng)
        decision = client.decide(poll, case_of(values), explain=True)
        felt = np.array([people.felt(voter, values, rng) for voter in range(VOTERS)])
        for line in decision.predictions:
            own, real = np.array(line.utilities), felt[int(line.voter_id)]
            right = np.mean((own[a] > own[b]) == (real[a] > real[b]))
            pairs[int(line.voter_id)] += line.accuracy, right
        scores, winner = felt.argsort().argsort().sum(0), decision.outcome.winner_ids[0]
        best = scores == scores.max()
        winners += decision.outcome.win_probabilities[winner], best[int(winner)] / best.sum()
    return pairs / DECISIONS, winners / DECISIONS


def report(name: str, polls: Floats) -> None:
    """Rows are polls, of (claimed, right). Standard errors are from their spread."""
    columns = 100 * np.column_stack((polls[:, 1], polls[:, 0], polls[:, 0] - polls[:, 1]))
    errors = columns.std(0, ddof=1) / len(polls) ** 0.5
    row(name, *map("{:.1f} ± {:.1f}".format, columns.mean(0), errors))


@click.command(help=__doc__)
@click.option("--polls", default=8)
@click.option("--answers", default=60, help="From each voter. Zero is the service's default.")
@click.option("--noise", default=0.3, help="Straight utilities have a deviation of 3.")
@click.option("--others", is_flag=True, help="Kinds of voter that no model here describes.")
@click.option("--seed", default=0)
def main(polls: int, answers: int, noise: float, others: bool, seed: int) -> None:
    kinds, found = ("straight", *OTHER_KINDS) if others else KINDS, []
    with redis_server() as url, service(url) as server, Client(server.address) as client:
        for poll in range(polls):
            rng = np.random.default_rng([seed, poll])
            people = Stakeholders.of(VOTERS, rng, kinds, noise)
            found.append(measure(client, str(poll), people, answers, rng))
    pairs, winners = map(np.array, zip(*found, strict=True))
    heading("Stakeholders, in per cent", ["", "Right", "Claimed", "Claimed less right"])
    for at, kind in enumerate(kinds):
        report(f"Pairs: {kind}", pairs[:, at :: len(kinds)].mean(1))
    report("Winners", winners)


if __name__ == "__main__":
    main()
