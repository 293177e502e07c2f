"""`askless import` of a million ballots in each format, through gRPC and Redis. Needs Linux.

python -m benchmarks.files [FORMAT ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from askless import Client, Refit
from benchmarks import crowd
from benchmarks.processes import Server, redis_server, service
from benchmarks.tables import heading, row

_BALLOTS, _AT_ONCE = 1_000_000, 10_000
_NUMBERS = {id_: str(number) for number, id_ in enumerate(crowd.IDS, 1)}
_ALTERNATIVES = json.dumps({"alternatives": [{"id": id_} for id_ in crowd.IDS]})

Order = list[str]


def _ranks(order: Order) -> str:
    return ",".join([str(order.index(id_) + 1) for id_ in crowd.IDS])


def _choices(order: Order) -> str:
    pairs = ((order[at], order[at + 6]) for at in range(5))
    choices = [{"offeredIds": sorted(pair), "chosenIds": pair[:1]} for pair in pairs]
    return json.dumps({"choices": choices, "fallible": True})


def _duel(order: Order) -> str:
    return json.dumps({"model_a": order[5], "model_b": order[2], "winner": "model_b"})


# What stands before the ballots, how one is written, and what stands after them.
_FORMATS: dict[str, tuple[str, Callable[[Order], str], str]] = {
    "preflib": (
        "\n".join(f"# ALTERNATIVE NAME {number}: {id_}" for id_, number in _NUMBERS.items()),
        lambda order: "1: " + ",".join(map(_NUMBERS.__getitem__, order)),
        "",
    ),
    "blt": (
        "12 1",
        lambda order: f"1 {' '.join(map(_NUMBERS.__getitem__, order))} 0",
        "\n".join(["0", *crowd.IDS]),
    ),
    "abif": ("", lambda order: "1: " + " > ".join(order), ""),
    "csv-ranks": (",".join(crowd.IDS), _ranks, ""),
    "csv-places": (",".join(f"rank{number}" for number in _NUMBERS.values()), ",".join, ""),
    "jsonl-rankings": (
        _ALTERNATIVES,
        lambda order: json.dumps({"rankings": [{"alternativeIds": order}]}),
        "",
    ),
    "jsonl-choices": (_ALTERNATIVES, _choices, ""),
    "json-records": ("", _duel, ""),
}


def _lines(name: str) -> Iterator[str]:
    before, written, after = _FORMATS[name]
    yield before
    for seed in range(_BALLOTS // _AT_ONCE):
        yield from map(written, crowd.rankings(_AT_ONCE, seed))
    yield after


def _server_seconds(server: Server) -> float:
    workers = (sum(child.cpu_times()[:2]) for child in server.process.children())
    return server.cpu_seconds() + float(sum(workers))


def _measure(name: str, path: Path, server: Server) -> None:
    with path.open("w") as file:
        file.writelines(line + "\n" for line in _lines(name))
    command = [sys.executable, "-m", "askless_service", "import", str(path)]
    before = _server_seconds(server)
    importer = subprocess.Popen(
        [*command, "--poll", name, "--server", server.address], stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(importer.pid, 0)
    assert not status
    seconds = used.ru_utime + used.ru_stime, _server_seconds(server) - before
    row(name, *(f"{one:.1f} s" for one in seconds), f"{used.ru_maxrss / 1024:.0f} MB")


def main() -> None:
    heading("A million ballots", ["Format", "Command's CPU", "Service's CPU", "Command's memory"])
    for name in sys.argv[1:] or _FORMATS:
        with (
            redis_server() as url,
            service(url) as server,
            Client(server.address) as client,
            tempfile.TemporaryDirectory() as folder,
        ):
            client.create_poll(name, crowd.IDS, refit=Refit(mode="REFIT_MODE_MANUAL"))
            _measure(name, Path(folder, "million"), server)


if __name__ == "__main__":
    main()
