"""Killing and stopping the service itself."""

import random
import string
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from askless import AsklessError, Client
from tests.faults.proxy import Proxy
from tests.servers import eventually
from tests.service.voters import complete, prefers, spelt


@pytest.mark.parametrize("kind", ["redis", "sqlite"])
def test_after_kill_9_every_acknowledged_answer_is_there(kind, request, tmp_path, serve):
    (service,) = serve(request.getfixturevalue("redis").url if kind == "redis" else tmp_path)
    orders = ["".join(random.Random(n).sample(string.ascii_lowercase, 26)) for n in range(8)]
    with Client(service.address) as client, ThreadPoolExecutor(8) as threads:
        client.create_poll("poll", sorted(orders[0]))
        acknowledged = {order: client.start_session("poll").session for order in orders}

        def vote(order):
            with suppress(AsklessError):
                while (session := acknowledged[order]).HasField("query"):
                    if order == orders[0] and session.questions_answered == 20:
                        service.process.kill()
                    acknowledged[order] = service.answer_once(session, prefers(order))

        list(threads.map(vote, orders))
        service.restart()
        for order, before in acknowledged.items():
            session = client.next_query(before.id)
            assert session == before or session.questions_answered == before.questions_answered + 1
            assert spelt(complete(client, session, prefers(order)).ranking) == order
        assert client.get_poll("poll").ballot_count == 8


def test_sigterm_lets_a_call_under_way_finish(redis, serve):
    committed, release = threading.Event(), threading.Event()
    with Proxy(redis) as proxy, ThreadPoolExecutor(1) as thread:
        (service,) = serve(proxy.url)
        with Client(service.address) as client:
            session = client.start_session(alternatives=list("abc")).session
        proxy.on_commit = lambda: committed.set() or release.wait(90)
        call = thread.submit(service.answer_once, session, prefers("abc"))
        assert committed.wait(90)
        service.process.terminate()
        eventually(lambda: not service.is_serving())
        assert not call.done()
        release.set()
        assert call.result().questions_answered == 1
        assert service.process.wait(90) == 0


def test_a_second_service_on_a_used_port_fails(tmp_path, serve):
    (service,) = serve(tmp_path)
    second = subprocess.run(service.command, capture_output=True, text=True, timeout=90)
    assert second.returncode == 1
    assert f"Cannot listen on {service.address}" in second.stderr
    assert service.is_serving()
