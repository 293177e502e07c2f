"""Streams, several workers, overload, metrics and refits in a process of their own."""

import asyncio
import os
import random
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing, contextmanager

import grpc
import psutil

from askless import AsyncClient, Client
from askless.testing import local_service
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from tests.servers import eventually, free_port
from tests.service.voters import ids, prefers, ranked, refused, spelt


@contextmanager
def running(*arguments, **variables):
    """Yields an askless command that has printed its first line, and that line's last word."""
    command = [sys.executable, "-m", "askless_service", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | variables
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def streamed(session, best_id):
    answer = pb.AnswerRequest(session_id=session.id, query_id=session.query.id, best_id=best_id)
    return pb.StreamAnswersRequest(answer=answer)


def test_a_stream_replies_in_order_and_outlives_refusals(client, addresses):
    sessions = [client.start_session(alternatives=list("abc")).session for _ in range(100)]
    requests = [streamed(session, ids(session.query)[0]) for session in sessions]
    requests[3].answer.best_id, requests[5].answer.query_id = "z", "stale"
    with grpc.insecure_channel(addresses[1]) as channel:
        replies = list(ElicitationServiceStub(channel).StreamAnswers(iter(requests)))
    assert [reply.session_id for reply in replies] == [session.id for session in sessions]
    refusals = [
        (r.refusal.code, r.refusal.reason, r.refusal.field) for r in replies if r.refusal.code
    ]
    assert refusals == [(3, "INVALID_FIELD", "best_id"), (10, "STALE_QUERY", "")]
    assert sum(reply.session.questions_answered for reply in replies) == 98


def test_answers_sent_together_are_replied_to_together(client, addresses):
    sessions = [client.start_session(alternatives=list("abc")).session for _ in range(3)]
    first, *more = [streamed(session, ids(session.query)[0]).answer for session in sessions]
    more[0].best_id = "z"
    requests = [pb.StreamAnswersRequest(answer=first, more=some) for some in (more * 32, more)]
    with grpc.insecure_channel(addresses[1]) as channel:
        too_many, reply = ElicitationServiceStub(channel).StreamAnswers(iter(requests))
    assert (too_many.refusal.field, too_many.more) == ("more", [])
    assert [one.session.questions_answered for one in (reply, *reply.more)] == [1, 0, 1]
    assert reply.more[0].refusal.field == "best_id"


async def test_the_asyncio_client_runs_many_voters_over_one_stream(addresses, poll):
    orders = ["".join(random.Random(seed).sample("abcdef", 6)) for seed in range(100)]
    async with AsyncClient(addresses[0]) as client:
        done = await asyncio.gather(*(client.rank(prefers(order), poll) for order in orders))
        assert [spelt(session.ranking) for session in done] == orders
        assert (await client.get_poll(poll)).ballot_count == 100
        session = (await client.start_session(poll)).session
        with refused("INVALID_ARGUMENT", "best_id"):
            await client.answer(session, "z")


async def test_the_asyncio_client_goes_on_through_a_restart(tmp_path):
    flags = ("serve", "--port", free_port(), "--data-dir", tmp_path)
    with running(*flags) as (first, address):
        client = AsyncClient(address)
        session = (await client.start_session(alternatives=list("abc"))).session
        session = await client.answer(session, prefers("cab")(session.query))
        first.terminate()
        assert await asyncio.to_thread(first.wait) == 0
    with running(*flags):
        while session.HasField("query"):
            session = await client.answer(session, prefers("cab")(session.query))
        assert spelt(session.ranking) == "cab"
        await client.close()


def test_workers_share_a_port_and_metrics_and_a_dead_one_is_replaced(tmp_path):
    metrics_port = free_port()
    variables = {
        "ASKLESS_WORKERS": "2",
        "ASKLESS_METRICS_PORT": str(metrics_port),
        "ASKLESS_PORT": "0",
    }
    with running("serve", "--data-dir", tmp_path, **variables) as (process, address):

        def workers():
            children = psutil.Process(process.pid).children()
            port = int(address.split(":")[1])
            return [
                c
                for c in children
                if any(s.status == "LISTEN" and s.laddr.port == port for s in c.net_connections())
            ]

        killed = eventually(lambda: len(workers()) == 2 and workers())[0]
        killed.kill()
        eventually(lambda: not killed.is_running())
        eventually(lambda: len(workers()) == 2)
        with Client(address) as client:
            for _ in range(3):
                client.rank(prefers("ab"), alternatives=list("ab"))
            with refused("NOT_FOUND", "POLL_NOT_FOUND"):
                client.get_poll("none")
        text = urllib.request.urlopen(f"http://127.0.0.1:{metrics_port}/metrics").read().decode()
        for line in (
            'askless_call_seconds_count{method="Answer"} 3.0',
            'askless_errors_total{code="NOT_FOUND",method="GetPoll"} 1.0',
            "askless_session_questions_sum 3.0",
            "askless_refit_age_seconds 0.0",
        ):
            assert line in text
        second = [sys.executable, "-m", "askless_service", "serve", "--workers", "2"]
        second += ["--data-dir", tmp_path, "--port", address.split(":")[1]]
        assert (
            "Cannot listen"
            in subprocess.run(second, capture_output=True, text=True, timeout=90).stderr
        )
        left = workers()
        process.terminate()
        assert process.wait() == 0
        assert not any(worker.is_running() for worker in left)


async def test_overload_is_shed_wave_after_wave_and_cancelled_streams_free_their_places(tmp_path):
    with (
        local_service("--max-calls", "4", "--data-dir", str(tmp_path)) as address,
        closing(sqlite3.connect(tmp_path / "askless.sqlite")) as db,
    ):
        async with grpc.aio.insecure_channel(address) as channel:
            stub = ElicitationServiceStub(channel)
            start = pb.StartSessionRequest(alternatives=[{"id": str(i)} for i in range(3)])

            async def is_admitted(stream):
                try:
                    await stream.write(pb.StreamAnswersRequest())
                    return bool(await stream.read())
                except (grpc.RpcError, asyncio.InvalidStateError):
                    # A write that crosses the refusal hides its code.
                    return False

            for _ in range(3):
                db.execute("BEGIN IMMEDIATE")  # Calls pile up behind this lock.
                calls = [stub.StartSession(start) for _ in range(40)]
                first = await next(asyncio.as_completed([call.code() for call in calls]))
                db.rollback()
                assert first == grpc.StatusCode.RESOURCE_EXHAUSTED
                assert {(await call.code()).name for call in calls} == {"OK", "RESOURCE_EXHAUSTED"}
                assert (await stub.StartSession(start)).session.HasField("query")
                streams = []
                for _ in range(500):
                    if len(streams) < 4 and await is_admitted(stream := stub.StreamAnswers()):
                        streams.append(stream)
                assert len(streams) == 4
                assert await stub.StreamAnswers().code() == grpc.StatusCode.RESOURCE_EXHAUSTED
                for stream in streams:
                    stream.cancel()


def test_refits_can_run_in_a_process_of_their_own(tmp_path):
    with (
        local_service("--data-dir", str(tmp_path), "--no-refits") as address,
        Client(address) as client,
    ):
        client.create_poll("poll", list("abc"))
        client.add_ballots("poll", [ranked("abc", count=20)])
        assert client.get_poll("poll").refit_status.HasField("next_time")
        with running("worker", "--data-dir", tmp_path):
            assert eventually(lambda: client.get_poll("poll").prior_version) == 1
