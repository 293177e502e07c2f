"""How long a poll with a target takes to ask, to refit and to count.

python -m benchmarks.target_timing
"""

import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from askless import Ballot, Choice, Client, Query
from askless_service.engine import statements as say
from askless_service.engine.elicitation import Method
from askless_service.engine.goal import Goal
from askless_service.engine.targets.elicitation import default_questions
from askless_service.engine.targets.simulation import AimedPoll
from askless_service.engine.targets.target import Target
from askless_service.engine.warm_up import warm_up
from askless_service.simulation.sizing import Sizing
from benchmarks import populations, processes
from benchmarks.tables import heading, row

_TIMED_VOTERS = 100
# While the ballots are made up, the aim moves only for so many voters.
_AIMING_VOTERS = 300


def _poll(size: int, voters: int, questions: int) -> tuple[Sizing, AimedPoll]:
    rng, top_k = np.random.default_rng(size), 1 if size < 50 else 10
    rankings = populations.long_list(rng, voters + _TIMED_VOTERS, size).rankings
    sizing = Sizing(rankings, Target(top_k), Method(Goal(max_questions=questions)))
    poll = sizing.aimed(rng)
    poll.visit(range(min(voters, _AIMING_VOTERS)))
    poll.stop_refitting()
    poll.visit(range(poll.visits, voters))
    return sizing, poll


def _ballots(poll: AimedPoll) -> list[Ballot]:
    def choices(tokens: list[int]) -> list[Choice]:
        pairs = (np.array(tokens).reshape(-1, 2) >> say.LINK_BITS).astype(str).tolist()
        return [Choice(offered_ids=pair, chosen_ids=pair[:1]) for pair in pairs]

    return [Ballot(voter_id=str(voter), choices=choices(said)) for voter, said in poll.said.items()]


def _best(places: list[int], query: Query) -> str:
    return min((one.id for one in query.alternatives), key=lambda id_: places[int(id_)])


def measure(size: int, voters: int, questions: int) -> None:
    sizing, poll = _poll(size, voters, questions)
    ballots, name = _ballots(poll), f"{size:,}"
    places = np.argsort(sizing.rankings[voters:])
    began, before = time.process_time(), poll.questions
    poll.visit(range(voters, voters + _TIMED_VOTERS))
    choosing = (time.process_time() - began) / (poll.questions - before)
    with (
        processes.redis_server() as url,
        processes.service(url) as service,
        Client(service.address, timeout=600) as client,
    ):
        fields = {"target": {"top_k": sizing.target.top_k}, "refit": {"mode": "manual"}}
        # The first poll starts the worker, and has it load its kernels.
        for poll_id, own in (("first", ballots[:50]), (name, ballots)):
            client.create_poll(
                poll_id, range(size), settings={"goal": {"max_questions": questions}}, **fields
            )
            client.add_ballots(poll_id, own)
            began = time.perf_counter()
            client.fit_prior(poll_id)
            refit = time.perf_counter() - began
            while client.get_poll(poll_id).refit_status.HasField("next_time"):
                time.sleep(0.05)
        memory, began = service.peak_megabytes(), service.cpu_seconds()
        for voter, own_places in enumerate(places.tolist()):
            client.rank(
                partial(_best, own_places),
                name,
                f"new {voter}",
            )
        answer = (service.cpu_seconds() - began) / (_TIMED_VOTERS * (questions + 1))
        began = time.perf_counter()
        client.tally(name)
        tally = time.perf_counter() - began
    row(
        name,
        f"{voters:,} × {questions}",
        f"{choosing * 1e6:,.0f} µs",
        f"{answer * 1e6:,.0f} µs",
        f"{refit:.2f} s, {memory:.0f} MB",
        f"{tally:.2f} s",
    )


def main() -> None:
    threadpool_limits(1)
    warm_up()
    columns = ["Alternatives", "Voters", "Choosing", "A call, in the service", "FitPrior", "Tally"]
    heading("Polls with a target", columns)
    measure(12, 1000, default_questions(12, population=True))
    measure(100, 10_000, 15)
    measure(5000, 1000, default_questions(5000, population=True))


if __name__ == "__main__":
    main()
