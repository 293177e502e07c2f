"""The made-up poll: a throw-away service that holds it, and what the page may ask about it."""

import random
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from google.protobuf.json_format import MessageToDict

from askless import Client, Settings
from askless.testing import local_service
from askless.v1.decision_pb2 import COUNTING_ESTIMATED
from askless_service.demo.backend import Backend, Routes
from askless_service.demo.holidays import ALTERNATIVES, TITLE, simulated_ranking
from askless_service.demo.settling import Settling

POLL = "holidays"

_VOTERS = 300


@contextmanager
def made_up_service(backend: Backend) -> Iterator[tuple[str, Routes]]:
    """The URL of a service that the backend's page may call, and the backend's routes."""
    with socket.create_server((backend.host, 0)) as probe:
        port = probe.getsockname()[1]
    key, origins = secrets.token_hex(16), f"{backend.url},http://localhost:{backend.server_port}"
    flags = "--host", backend.host, "--http-port", str(port), "--cors-origin", origins
    with local_service("--api-key", key, *flags) as address, Client(address, key=key) as client:
        create_poll(client)
        settling = Settling(client)
        routes: Routes = {
            "POST /settling/start": settling.start,
            "POST /settling/more": settling.more,
            "POST /session": partial(_session, client),
            "GET /result": partial(_result, client),
        }
        yield f"http://{backend.host}:{port}", routes


def create_poll(client: Client) -> None:
    # With estimates, a voter who skips a question is still shown a whole ranking.
    client.create_poll(POLL, ALTERNATIVES, title=TITLE, settings=Settings(show_estimates=True))
    rng = random.Random(1)
    client.add_ballots(POLL, [simulated_ranking(rng) for _ in range(_VOTERS)])
    client.fit_prior(POLL)


def _session(client: Client) -> dict[str, str]:
    # A real backend passes the id of whoever is signed in, so that they vote once.
    return {"token": client.start_session(POLL, voter_id=secrets.token_hex(8)).session_token}


def _result(client: Client) -> dict[str, Any]:
    tally, by_id = client.tally(POLL), {one.id: MessageToDict(one) for one in ALTERNATIVES}
    return {
        "alternatives": [by_id[id_] for id_ in tally.outcome.ranking.alternative_ids],
        "outcome": MessageToDict(tally.outcome),
        "estimated": tally.counting == COUNTING_ESTIMATED,
    }
