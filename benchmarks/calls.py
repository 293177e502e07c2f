"""The heavy calls, timed by the clock through gRPC and Redis. Needs redis-server and Linux.

python -m benchmarks.calls [fit] [tally] [refit]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import choix
import numpy as np

from askless import Alternative, Attribute, Ballot, Choice, Client, Ranking, Refit
from askless.v1.decision_pb2 import Rule
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless_service.engine.arrays import Floats
from askless_service.engine.priors.plackett_luce import PlackettLuce
from benchmarks import crowd
from benchmarks.meters import clock_seconds
from benchmarks.processes import Server, redis_server, service
from benchmarks.reference_population import REACH, ReferencePopulation

_MANUAL = Refit(mode="REFIT_MODE_MANUAL")
_NAMES = [f"attribute {number}" for number in range(10)]


def fit(client: Client, _: Server) -> None:
    rng = np.random.default_rng(0)
    rankings = PlackettLuce(rng.standard_normal(10)).sample(5000, rng).tolist()
    request = FitPriorRequest(
        alternatives=[Alternative(id=id_) for id_ in crowd.IDS[:10]],
        ballots=[
            Ballot(rankings=[Ranking(alternative_ids=[crowd.IDS[n] for n in row])])
            for row in rankings
        ],
        family="PRIOR_FAMILY_PLACKETT_LUCE",
    )
    client.call(request)
    ours = clock_seconds(lambda: client.call(request), 21)
    theirs = clock_seconds(lambda: choix.ilsr_rankings(10, rankings, tol=1e-8), 5)
    print(f"FitPrior on 5,000 rankings of 10: {ours * 1e3:.1f} ms, {theirs / ours:.0f}× choix")


def tally(client: Client, server: Server) -> None:
    client.create_poll("million", crowd.IDS, refit=_MANUAL)
    with tempfile.TemporaryDirectory() as folder:
        path, numbers = (
            Path(folder, "million.soc"),
            {id_: str(n) for n, id_ in enumerate(crowd.IDS, 1)},
        )
        with path.open("w") as file:
            file.writelines(f"# ALTERNATIVE NAME {n}: {id_}\n" for id_, n in numbers.items())
            for seed in range(100):
                orders = crowd.rankings(10_000, seed)
                file.writelines(
                    f"1: {','.join(map(numbers.__getitem__, order))}\n" for order in orders
                )
        command = [sys.executable, "-m", "askless_service", "import", str(path)]
        began = time.perf_counter()
        importer = subprocess.Popen([*command, "--poll", "million", "--server", server.address])
        peak = os.wait4(importer.pid, 0)[2].ru_maxrss / 1024
    print(f"askless import: {time.perf_counter() - began:.1f} s, {peak:.0f} MB")
    for rule in Rule.keys()[1:]:
        count = partial(client.tally, "million", rule=rule, seats=4 * (rule == "RULE_STV"))
        print(f"Tally, {rule}: {clock_seconds(count):.1f} s")
    print(f"The largest process held {server.peak_megabytes():.0f} MB.")
    print(f"FitPrior: {clock_seconds(lambda: client.fit_prior('million')):.1f} s")


def described(values: Floats) -> list[Alternative]:
    rows = enumerate(values.tolist())
    return [
        Alternative(id=str(at), numbers=dict(zip(_NAMES, row, strict=True))) for at, row in rows
    ]


def electorate(client: Client, voters: int) -> None:
    """Fills the poll "voters", each with 20 answers."""
    rng = np.random.default_rng(0)
    world = ReferencePopulation.of(len(_NAMES), rng)
    pairs = [Choice(offered_ids=[str(n), str(n + 1)], chosen_ids=[str(n)]) for n in range(0, 40, 2)]

    def ballots(first: int) -> Iterator[Ballot]:
        for at, answers in enumerate(
            world.random_answers(world.voters(min(voters - first, 1000), rng), 20, rng), first
        ):
            extras = described(answers.reshape(-1, len(_NAMES)))
            yield Ballot(
                voter_id=f"voter {at}", choices=pairs, extra_alternatives=extras, fallible=True
            )

    attributes = [Attribute(name=name, min=-REACH, max=REACH) for name in _NAMES]
    client.create_poll("voters", attributes=attributes, refit=_MANUAL)
    for first in range(0, voters, 1000):
        client.add_ballots("voters", ballots(first))


def refit(client: Client, server: Server) -> None:
    electorate(client, 100_000)
    seconds = clock_seconds(lambda: client.fit_prior("voters"))
    print(f"FitPrior for 100,000 voters: {seconds:.1f} s, {server.peak_megabytes():.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (fit, tally, refit)}
    for name in sys.argv[1:] or parts:
        with redis_server() as url, service(url) as server, Client(server.address) as client:
            parts[name](client, server)


if __name__ == "__main__":
    main()
