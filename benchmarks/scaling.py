"""Every RPC, command and library call, at the usual size and at ten times that.

python -m benchmarks.scaling

Each cell is the CPU, in milliseconds, of the caller, the service and its workers together. Commands
run inside this process, so without Python's start. `serve`, `demo` and `worker` run until they are
stopped, and have no row. Needs redis-server and Linux.
"""

import asyncio
import io
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
import numpy as np

import askless
from askless import AsyncClient, Ballot, Choice, Client, Goal, Ranking, Refit, Settings
from askless_service.api.methods import SERVICES
from askless_service.cli.main import askless as commands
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
    yield "ask, 5 questions", partial(run, "ask --poll pairs --voter asked --max-questions 5")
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
    yield (
        "export, utilities",
        partial(run, "export --poll poll --format utilities -o", folder / "u"),
    )
    for name in ("tally", "sessions", "events"):
        yield name, partial(run, name, "--poll", "poll")
    yield "health", partial(run, "health")
    yield "polls create", partial(run, "polls create another", *ids)
    yield "polls list", partial(run, "polls list")
    for line in ("polls show", "polls close", "polls delete --yes"):
        yield line.split(" -")[0], partial(run, line, "csv")
    yield "report", partial(run, "report --poll poll -o", folder / "report.html")
    yield "refit", partial(run, "refit --poll poll")
    yield "tally FILE", partial(run, "tally", folder / "b.csv", remote=False)
    yield "fit FILE", partial(run, "fit", folder / "b.csv", remote=False)
    simulate = "simulate --shuffles 1 --processes 1 --max-questions 10 --voters"
    yield "simulate", partial(run, simulate, size.voters // 10, folder / "b.csv", remote=False)
    yield "askless.fit", lambda: askless.fit(rankings, family="plackett-luce")
    yield "askless.tally", lambda: askless.tally(rankings)
    yield "askless.rank", lambda: askless.rank(ids, min)
    yield "askless.local", lambda: askless.local().close()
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


def _streams(address: str, *_: object) -> Iterator[Case]:
    async def vote() -> None:
        async with AsyncClient(address) as own:
            await own.rank(lambda query: query.alternatives[0].id, "pairs", settings=settings)

    settings = Settings(goal=Goal(max_questions=10))
    yield "StreamAnswers, a session of 10", lambda: asyncio.run(vote())


def _measure(client: Client, server: Server, size: Size) -> dict[str, float]:
    def run(line: str, *arguments: object, remote: bool = True) -> None:
        given = [*line.split(), *map(str, arguments), *["--server", server.address] * remote]
        with (
            patch("sys.argv", ["askless", *given]),
            patch("sys.stdin", io.StringIO("1\n" * 5)),
            redirect_stdout(io.TextIOWrapper(io.BytesIO())),
            redirect_stderr(errors := io.StringIO()),
        ):
            try:
                command_line()
            except SystemExit as end:
                assert not end.code, errors.getvalue()

    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for cases in (_polls, partial(_streams, server.address), _decisions):
            for name, call in cases(client, size, run, Path(folder)):
                began = server.all_cpu_seconds() + time.process_time()
                call()
                found[name] = time.process_time() + server.all_cpu_seconds() - began
    for poll in list(client.list_polls()):
        client.delete_poll(poll.id)
    return found


def _check_coverage(names: Iterable[str]) -> None:
    """Raises if some RPC or command has no row."""
    ending = set(commands.list_commands(click.Context(commands))) - {"serve", "demo", "worker"}
    wanted = {method.name for service in SERVICES for method in service.methods} | ending
    missing = wanted - {word for name in names for word in re.findall(r"(?<!\.)\b\w+", name)}
    assert not missing, f"no row for {missing}"


def main() -> None:
    with (
        redis_server() as url,
        service(url, "--no-refits") as server,
        Client(server.address) as client,
    ):
        names = _measure(client, server, _WARM_UP)
        _check_coverage(names)
        columns = [_measure(client, server, size) for size in _SIZES.values()]
    tables.heading("Milliseconds of CPU", ["Call", *_SIZES])
    for name in names:
        tables.row(name, *(f"{1000 * column[name]:,.0f}" for column in columns))


if __name__ == "__main__":
    main()
