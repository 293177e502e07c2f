"""What counting unfinished sessions gains, against a known truth: python -m benchmarks.drop_outs.

Each poll is tallied as it stands, and again once its unfinished sessions are deleted. The truth is
the result had all who came ranked everything.
"""

import sys
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import askless
from askless import Client
from askless.v1.decision_pb2 import TallyResponse
from askless_service.engine.arrays import Bools
from benchmarks import populations
from benchmarks.populations import Population
from benchmarks.tables import heading, row

RUNS, VOTERS = 20, 100
BUDGET = {"goal": {"max_questions": 10}}

Leavers = Callable[[Population, np.random.Generator], Bools]


class Score(NamedTuple):
    """The mean error of the pairwise shares in points, and the first winner's claim and truth."""

    share_error: float
    winner_claimed: float
    winner_right: bool


def at_random(voters: Population, rng: np.random.Generator) -> Bools:
    return rng.random(len(voters.utilities)) < 0.5


def by_opinion(voters: Population, rng: np.random.Generator) -> Bools:
    """Four in five of those on one side of the main divide, and one in five of the others."""
    centred = voters.utilities - voters.utilities.mean(0)
    side = np.linalg.svd(centred, full_matrices=False)[0][:, 0] > 0
    return rng.random(len(side)) < np.where(side, 0.8, 0.2)


def _score(result: TallyResponse, voters: Population) -> Score:
    utilities = voters.utilities
    true = (utilities[:, :, None] > utilities[:, None, :]).mean(0)
    errors = [abs(one.share - true[int(one.first_id), int(one.second_id)]) for one in result.shares]
    winner, borda = result.outcome.winner_ids[0], true.sum(1)
    right = bool(np.isclose(borda[int(winner)], borda.max()))
    return Score(100 * float(np.mean(errors)), result.outcome.win_probabilities[winner], right)


def run(
    client: Client, voters: Population, leavers: Leavers, settings: Mapping[str, Any], seed: int
) -> tuple[Score, Score]:
    """One poll's scores, with its unfinished sessions and without."""
    rng, poll = np.random.default_rng(seed), uuid.uuid4().hex
    size = voters.utilities.shape[1]
    client.create_poll(poll, range(size), settings=settings, refit={"mode": "manual"})
    for voter, leaves in enumerate(leavers(voters, rng)):
        if voter == len(voters.utilities) // 2:
            client.fit_prior(poll)
        session = client.start_session(poll, voter).session
        expected = max(round(session.expected_questions_left), 2)
        patience = rng.integers(1, expected) if leaves else np.inf
        while session.HasField("query") and session.questions_answered < patience:
            shown = [int(one.id) for one in session.query.alternatives]
            session = client.answer(session, voters.order(voter, shown, rng)[0])
    counted = _score(client.tally(poll, counting="estimated"), voters)
    for session in client.list_sessions(poll, "asking"):
        client.delete_session(session.id)
    return counted, _score(client.tally(poll, counting="estimated"), voters)


def _careless(rng: np.random.Generator) -> Population:
    """The close race, where all err and a tenth click at random."""
    noise = np.where(np.arange(VOTERS) % 10, 0.5, np.inf)
    return populations.close_race(rng, VOTERS)._replace(noise=noise)


def main(runs: int) -> None:
    close = partial(populations.close_race, voters=VOTERS)
    cells: list[tuple[str, populations.Recipe, Leavers, Mapping[str, Any]]] = [
        ("10 questions; at random", close, at_random, BUDGET),
        ("10 questions; by opinion", close, by_opinion, BUDGET),
        ("Accuracy 0.85; at random", close, at_random, {"goal": {"accuracy": 0.85}}),
        (
            "10 fallible answers; at random",
            _careless,
            at_random,
            BUDGET | {"tolerate_mistakes": True},
        ),
    ]
    columns = ["Goal; who leaves", "Drop-outs", "Share error", "Winner claimed", "Winner right"]
    heading(f"Half of {VOTERS} voters leave early, means of {runs} polls", columns)
    with askless.local() as client:
        for name, recipe, leavers, settings in cells:
            scores = [
                run(client, recipe(np.random.default_rng([1, seed])), leavers, settings, seed)
                for seed in range(runs)
            ]
            for how, means in zip(("counted", "ignored"), np.mean(scores, 0), strict=True):
                row(name, how, *means)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else RUNS)
