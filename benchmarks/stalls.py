"""How long calls at the limits hold up the event loop, and the memory that they leave behind.

python -m benchmarks.stalls [limits] [memory]. Needs redis-server and Linux.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from askless import Alternative, AsklessError, Attribute, Ballot, Client, Ranking, Refit
from askless.v1 import elicitation_pb2, poll_pb2, prior_pb2
from benchmarks import crowd, tables
from benchmarks.processes import Server, redis_server, server

_MANUAL = Refit(mode="REFIT_MODE_MANUAL")
_ANY_SIZE = {"grpc.max_receive_message_length": -1}
_NAMES = [f"attribute {number}" for number in range(200)]

Case = tuple[str, Callable[[], object]]


def _wordy(count: int, label_bytes: int = 4000) -> list[Alternative]:
    return [Alternative(id=str(at), label="x" * label_bytes) for at in range(count)]


def _described(count: int, prefix: str = "") -> list[Alternative]:
    rows = enumerate(np.random.default_rng(0).random((count, len(_NAMES))).tolist())
    return [
        Alternative(id=f"{prefix}{at}", numbers=dict(zip(_NAMES, row, strict=True)))
        for at, row in rows
    ]


def _ballots(count: int, voter_id: Callable[[int], str]) -> list[Ballot]:
    return [
        Ballot(voter_id=voter_id(at), rankings=[Ranking(alternative_ids=order)])
        for at, order in enumerate(crowd.rankings(count, 0))
    ]


def _answer(client: Client, *arguments: object, **options: object) -> None:
    session = client.start_session(*arguments, **options).session  # type: ignore[arg-type]
    for _ in range(3):
        session = client.answer(session, session.query.alternatives[0].id)


def _export(client: Client, poll_id: str, pages: int = 3) -> list[bytes]:
    found, token = list[bytes](), ""
    while len(found) < pages and (token or not found):
        page = client.call(poll_pb2.ExportPollRequest(poll_id=poll_id, page_token=token))
        found, token = [*found, page.data], page.next_page_token
    return found


def _restore(client: Client, poll_id: str) -> None:
    for number, data in enumerate(_export(client, poll_id)):
        name = {"poll_id": f"{poll_id} again", "request_id": "r"}
        client.call(poll_pb2.RestorePollRequest(**name, page=number, data=data))


def _large_polls(client: Client) -> Iterator[Case]:
    attributes = [Attribute(name=name, min=0, max=1) for name in _NAMES]
    wordy, described = _wordy(5000), _described(5000)
    yield "CreatePoll, 5,000 labels of 4 KB", lambda: client.create_poll("wordy", wordy)
    yield "Sessions in it", lambda: _answer(client, "wordy", settings={"subset_size": 500})
    yield "GetPoll", lambda: client.get_poll("wordy")
    yield "UpdatePoll", lambda: client.update_poll("wordy", title="Another")
    yield "ExportPoll and RestorePoll", lambda: _restore(client, "wordy")
    yield (
        "CreatePoll, 5,000 alternatives of 200 attributes",
        lambda: client.create_poll("described", described, attributes=attributes, refit=_MANUAL),
    )
    case = _described(500, "new ")
    yield "A session of 500 more in it", lambda: _answer(client, "described", alternatives=case)
    for number in range(1000):
        client.create_poll(f"poll {number}", _wordy(1000, 1000) if number < 30 else ["a", "b"])
    request = poll_pb2.ListPollsRequest(page_size=1000)
    yield "ListPolls of 1,000, some of them large", lambda: client.call(request)


def _many_ballots(client: Client) -> Iterator[Case]:
    client.create_poll("poll", crowd.IDS, refit=_MANUAL, ballot_mode="BALLOT_MODE_ACCUMULATE")
    anonymous, named = _ballots(10_000, lambda _: ""), _ballots(100_000, str)
    yield "AddBallots, 10,000", lambda: client.add_ballots("poll", anonymous)
    yield "An import of 100,000 named voters", lambda: client.add_ballots("poll", named)
    client.add_ballots("poll", _ballots(4000, lambda _: "busy"))
    yield "GetVoter with 4,000 ballots", lambda: client.get_voter("poll", "busy")
    yield "A session of that voter", lambda: _answer(client, "poll", "busy")
    for kind in ("Ballots", "Sessions", "Voters", "Events"):
        request = getattr(poll_pb2, f"List{kind}Request")(poll_id="poll", page_size=10_000)
        yield f"List{kind}, the largest page", partial(client.call, request)
    yield "ExportPoll and RestorePoll", lambda: _restore(client, "poll")
    yield "DeleteVoter with 4,000 ballots", lambda: client.delete_voter("poll", "busy")
    yield "Tally", lambda: client.tally("poll")
    fit = elicitation_pb2.FitPriorRequest(
        alternatives=[Alternative(id=id_) for id_ in crowd.IDS],
        ballots=named,
        family="PRIOR_FAMILY_PLACKETT_LUCE",
    )
    yield "FitPrior, 100,000 ballots sent along", lambda: client.call(fit)
    yield "DeletePoll", lambda: client.delete_poll("poll")


def _voters_calls(client: Client) -> Iterator[Case]:
    yield "A session of 500 labels of 4 KB", lambda: _answer(client, alternatives=_wordy(500))
    ids = [str(number) for number in range(100_000)]
    prior = prior_pb2.Prior(alternative_ids=ids, plackett_luce={"weights": [1.0] * len(ids)})
    yield (
        "One with a prior over 100,000",
        lambda: _answer(client, alternatives=ids[:9], prior=prior),
    )
    swollen = Alternative(id="a", categories=dict.fromkeys(ids, "x" * 250))

    def refused() -> None:
        with suppress(AsklessError):
            client.start_session(alternatives=[swollen])

    yield "26 MB in `categories`, refused", refused


def limits(client: Client, _: Server, longest: np.memmap) -> None:
    tables.heading("Calls at the limits", ["Call", "Seconds", "Longest hold-up, ms"])
    _answer(client, alternatives=_wordy(40, 1))
    for cases in (_large_polls, _many_ballots, _voters_calls):
        for name, call in cases(client):
            longest[0], began = 0, time.perf_counter()
            call()
            tables.row(name, time.perf_counter() - began, round(1000 * longest[0]))


def memory(client: Client, serving: Server, _: np.memmap) -> None:
    client.create_poll("updated", _wordy(1250), settings={"subset_size": 8})
    before = serving.process.memory_info().rss
    for number in range(150):
        client.update_poll("updated", title=str(number))
        client.start_session("updated")
    grown = (serving.process.memory_info().rss - before) / 1e6
    print(f"A 5 MB poll, 150 updates, an abandoned session after each: {grown:.0f} MB more")


def main() -> None:
    parts = {part.__name__: part for part in (limits, memory)}
    for name in sys.argv[1:] or parts:
        with redis_server() as url, tempfile.NamedTemporaryFile() as file:
            longest = np.memmap(file.name, np.float64, "w+", shape=1)
            with (
                server("benchmarks.watched_server", url, file.name) as serving,
                Client(serving.address, options=_ANY_SIZE, timeout=600) as client,
            ):
                parts[name](client, serving, longest)


if __name__ == "__main__":
    main()
