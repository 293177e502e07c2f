"""A made-up poll of 12 alternatives, whose voters have a shared taste and two axes of their own."""

from collections.abc import Iterator

import numpy as np

from askless import Ballot, Client, Ranking, Refit
from askless_service.engine.arrays import Ints

IDS = [f"candidate-{number}" for number in range(12)]


def orders(count: int, seed: int) -> Ints:
    """A row for each voter, with the positions among IDS of their best first."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means, axes = 0.5 * world.standard_normal(len(IDS)), 0.6 * world.standard_normal((2, len(IDS)))
    utilities = (
        means + rng.standard_normal((count, 2)) @ axes + rng.standard_normal((count, len(IDS)))
    )
    return np.argsort(-utilities)


def rankings(count: int, seed: int) -> Iterator[list[str]]:
    for row in orders(count, seed):
        yield [IDS[number] for number in row.tolist()]


def fill(client: Client, poll_id: str, ballots: int) -> None:
    """Makes a poll with this many ballots and a fitted prior, which refits only when told."""
    client.create_poll(poll_id, IDS, refit=Refit(mode="REFIT_MODE_MANUAL"))
    cast = (Ballot(rankings=[Ranking(alternative_ids=order)]) for order in rankings(ballots, 1))
    client.add_ballots(poll_id, cast)
    client.fit_prior(poll_id)
