"""Every RPC, command and library call, at the usual size and at ten times that.

python -m benchmarks.scaling

Each cell is the CPU, in milliseconds, of the caller, the service and its workers together. Commands
run inside this process, so without Python's start. Needs redis-server and Linux.
"""

import io
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import askless
from askless import Ballot, Choice, Client, Ranking, Refit
from askless_service.api.methods import METHODS
from askless_service.cli.main import main as command_line
from benchmarks import calls, tables
from benchmarks.processes import Server, redis_server, service
from benchmarks.reference_population import ReferencePopulation

_MANUAL = Refit(mode="REFIT_MODE_MANUAL")

Case = tuple[str, Callable[[], object]]


class Size(NamedTuple):
    """A poll with attributes has a tenth of the `voters`, with 20 answers each."""

    voters: int
    alternatives: int


_SIZES = {
    "Usual": Size(1000, 12),
    "10× voters": Size(10_000, 12),
    "10× alternatives": Size(1000, 120),
}
# A first turn at this size loads the libraries and the kernels.
_WARM_UP = Size(200, 40)


def _rankings(size: Size) -> list[list[str]]:
    rng = np.random.default_rng(0)
    utilities = rng.standard_normal(size) + 0.5 * rng.standard_normal(size.alternatives)
    return [[f"a{number}" for number in row] for row in np.argsort(-utilities).tolist()]


def _pairs(order: list[str], rng: np.random.Generator) -> list[Choice]:
    places = np.sort([rng.choice(len(order), 2, replace=False) for _ in range(12)]).tolist()
    return [Choice(offered_ids=[order[a], order[b]], chosen_ids=[order[a]]) for a, b in places]


def _polls(client: Client, size: Size, run: Callable[..., object], folder: Path) -> Iterator[Case]:
    rankings, rng = _rankings(size), np.random.default_rng(0)
    ids, tags = sorted(rankings[0]), [{"side": side} for side in "abcd"]
    ballots = [
        Ballot(voter_id=str(at), rankings=[Ranking(alternative_ids=order)], tags=tags[at % 4])
        for at, order in enumerate(rankings)
    ]
    client.create_poll("pairs", ids, refit=_MANUAL)
    client.add_ballots("pairs", [Ballot(choices=_pairs(order, rng)) for order in rankings])
    yield "CreatePoll", lambda: client.create_poll("poll", ids, refit=_MANUAL)
    yield "StageBallots, CommitImport, AddBallots", lambda: client.add_ballots("poll", ballots)
    yield "FitPrior", lambda: client.fit_prior("poll")
    yield "GetPoll, GetPrior", lambda: (client.get_poll("poll"), client.get_prior("poll"))
    yield "ListPolls", lambda: list(client.list_polls())
    yield "StartSession", lambda: client.start_session("poll", "new")
    now = client.start_session("poll", "other").session
    yield "NextQuery", lambda: client.next_query(now.id)
    yield "Answer, Undo", lambda: client.undo(client.answer(now, now.query.alternatives[0].id))
    yield "FinishSession", lambda: client.finish_session(client.next_query(now.id), ids)
    yield "DeleteSession", lambda: client.delete_session(now.id)
    for rule in ("borda", "plurality", "schulze", "kemeny", "instant_runoff", "stv"):
        yield f"Tally, {rule}", partial(client.tally, "poll", rule=rule)
    yield "Tally, for the population", lambda: client.tally("poll", scope="population")
    yield "Tally, by group", lambda: client.tally("poll", group_by="side")
    yield "Tally, estimated", lambda: client.tally("pairs")
    yield "ListBallots, all", lambda: list(client.list_ballots("poll"))
    yield "ListSessions, all", lambda: list(client.list_sessions("poll"))
    yield "ListEvents, a page", lambda: client.list_events("poll")
    yield "ListVoters, all", lambda: list(client.list_voters("poll"))
    yield "GetVoter", lambda: client.get_voter("poll", "1")
    for kind, name in (("backup", "b.backup"), ("jsonl", "b.jsonl"), ("csv", "b.csv")):
        note = ": ExportPoll" if kind == "backup" else ""
        path = folder / name
        yield f"export, {kind}{note}", partial(run, "export --poll poll --format", kind, "-o", path)
        note = ": RestorePoll" if kind == "backup" else ""
        yield f"import, {kind}{note}", partial(run, "import", path, "--poll", kind)
    for line in ("tally --poll poll", "sessions --poll poll", "polls show poll", "health"):
        yield line.split(" -")[0], partial(run, line)
    yield "report", partial(run, "report --poll poll -o", folder / "report.html")
    yield "refit", partial(run, "refit --poll poll")
    yield "tally FILE", partial(run, "tally", folder / "b.csv", remote=False)
    yield "fit FILE", partial(run, "fit", folder / "b.csv", remote=False)
    simulate = "simulate --shuffles 1 --processes 1 --max-questions 10 --voters"
    yield "simulate", partial(run, simulate, size.voters // 10, folder / "b.csv", remote=False)
    yield "askless.fit", lambda: askless.fit(rankings, family="plackett-luce")
    yield "askless.tally", lambda: askless.tally(rankings)
    yield "askless.rank", lambda: askless.rank(ids, min)
    yield "UpdatePoll", lambda: client.update_poll("poll", title="Another")
    yield "AddAlternatives", lambda: client.add_alternatives("poll", ["late"])
    yield "ClosePoll", lambda: client.close_poll("poll")
    yield "DeleteVoter", lambda: client.delete_voter("poll", "2")
    yield "DeletePoll", lambda: client.delete_poll("poll")


def _decisions(client: Client, size: Size, run: Callable[..., object], _: Path) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    case = calls.described(ReferencePopulation.of(10, rng).alternatives((size.alternatives,), rng))
    calls.electorate(client, size.voters // 10)
    yield "FitPrior, with attributes", lambda: client.fit_prior("voters")
    yield "Decide, the first", lambda: client.decide("voters", case)
    yield "Decide, kept", lambda: client.decide("voters", case, decision_id="kept")
    yield "GetDecision", lambda: client.get_decision("voters", "kept")
    yield "ListDecisions", lambda: list(client.list_decisions("voters"))
    points = {"attribute 0": {-1.0: 0.0, 1.0: 10.0}}
    yield "SetVoterModel", lambda: client.set_voter_model("voters", "voter 1", points)
    yield "decide", partial(run, "decide --poll voters --id kept")
    yield "model", partial(run, "model --poll voters --voter", "voter 2")
    yield "DeleteVoter, with attributes", lambda: client.delete_voter("voters", "voter 3")


def _measure(client: Client, server: Server, size: Size) -> dict[str, float]:
    def run(line: str, *arguments: object, remote: bool = True) -> None:
        given = [*line.split(), *map(str, arguments), *["--server", server.address] * remote]
        with (
            patch("sys.argv", ["askless", *given]),
            redirect_stdout(io.TextIOWrapper(io.BytesIO())),
            redirect_stderr(errors := io.StringIO()),
        ):
            try:
                command_line()
            except SystemExit as end:
                assert not end.code, errors.getvalue()

    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for cases in (_polls, _decisions):
            for name, call in cases(client, size, run, Path(folder)):
                began = server.all_cpu_seconds() + time.process_time()
                call()
                found[name] = time.process_time() + server.all_cpu_seconds() - began
    for poll in list(client.list_polls()):
        client.delete_poll(poll.id)
    return found


def main() -> None:
    with (
        redis_server() as url,
        service(url, "--no-refits") as server,
        Client(server.address) as client,
    ):
        names = _measure(client, server, _WARM_UP)
        assert all(any(method in name for name in names) for method in METHODS), "one is missing"
        columns = [_measure(client, server, size) for size in _SIZES.values()]
    tables.heading("Milliseconds of CPU", ["Call", *_SIZES])
    for name in names:
        tables.row(name, *(f"{1000 * column[name]:,.0f}" for column in columns))


if __name__ == "__main__":
    main()
