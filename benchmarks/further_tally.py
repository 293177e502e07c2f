"""The time of an estimated Tally after one more ballot: `python -m benchmarks.further_tally`.

It is by the clock, through gRPC and Redis. Each voter answers random pairs, and each added ballot
is one that changes the sample, so that the fit is made again. Needs redis-server.
"""

import time
from typing import NamedTuple

import numpy as np

from askless import Ballot, Choice, Client, Refit
from benchmarks.populations import long_list
from benchmarks.processes import redis_server, service
from benchmarks.tables import heading, row
from benchmarks.tally import random_answers

_RULES, _TRIES = ("borda", "schulze", "plurality", "instant-runoff", "stv"), 3


class Case(NamedTuple):
    alternatives: int
    questions: int
    voters: int
    fallible: bool = False


_CASES = (
    Case(12, 12, 1000),
    Case(12, 12, 10_000),
    Case(12, 12, 100_000),
    Case(12, 5, 100_000),
    Case(12, 30, 10_000, fallible=True),
    Case(30, 30, 10_000),
    Case(100, 15, 10_000),
)


def _ballots(case: Case, ids: list[str], count: int) -> list[Ballot]:
    rng = np.random.default_rng(0)
    answers = random_answers(long_list(rng, count, len(ids)).rankings, case.questions, rng)
    return [
        Ballot(
            choices=[Choice(chosen_ids=[ids[a]], offered_ids=[ids[a], ids[b]]) for a, b in own],
            fallible=case.fallible,
        )
        for own in answers.tolist()
    ]


def _seconds(client: Client, case: Case) -> list[str]:
    """The longest of a few, for each rule."""
    poll_id, ids = repr(case), [f"{number:03}" for number in range(case.alternatives)]
    client.create_poll(poll_id, ids, refit=Refit(mode="REFIT_MODE_MANUAL"))
    ballots, found = _ballots(case, ids, case.voters + _TRIES * len(_RULES)), []
    client.add_ballots(poll_id, ballots[: case.voters])
    for rule in _RULES if case.alternatives == 12 else _RULES[:3]:
        client.tally(poll_id, rule=rule)
        times = []
        for _ in range(_TRIES):
            # A ballot that this many voters cast is sure to be in the sample.
            (added := ballots.pop()).count = max(case.voters // 1000, 1)
            client.add_ballots(poll_id, [added])
            began = time.perf_counter()
            client.tally(poll_id, rule=rule)
            times.append(time.perf_counter() - began)
        found.append(f"{max(times):.2f}")
    return found


def main() -> None:
    heading("Seconds", ["Alternatives", "Voters × questions", *_RULES])
    with redis_server() as url, service(url) as server, Client(server.address) as client:
        for case in _CASES:
            shape = f"{case.voters:,} × {case.questions}" + ", fallible" * case.fallible
            row(case.alternatives, shape, *_seconds(client, case))


if __name__ == "__main__":
    main()
