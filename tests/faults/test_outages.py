"""A store that is down, full or loses a reply, as callers and health checks see it."""

import resource

import pytest

from askless import Client
from askless.v1.poll_pb2 import StageBallotsRequest
from tests.faults.proxy import Proxy
from tests.servers import eventually
from tests.service.charity import CASE, charity, large, near
from tests.service.voters import complete, counted, prefers, ranked, refused
from tests.web.harness import running

VOTER = prefers("dbca")


def begin(client):
    client.create_poll("poll", list("abcd"))
    return client.start_session("poll").session


def finish(service, client, session):
    eventually(service.is_serving)
    complete(client, session, VOTER)
    assert counted(client, "poll") == ["dbca"]
    assert client.get_poll("poll").ballot_count == 1


def test_redis_goes_down_and_hangs(redis, serve):
    (service,) = serve(redis.url)
    with Client(service.address) as client:
        session = begin(client)
        redis.kill()
        with refused("UNAVAILABLE", "STORE_UNAVAILABLE"):
            service.answer_once(session, VOTER)
        eventually(lambda: not service.is_serving())
        redis.start()
        eventually(service.is_serving)
        session = service.answer_once(session, VOTER)
        with redis.frozen():
            eventually(lambda: not service.is_serving())
            with refused("UNAVAILABLE", "STORE_UNAVAILABLE"):
                service.answer_once(session, VOTER)
        finish(service, client, session)


def test_redis_is_full_even_as_the_service_starts(redis, serve):
    (service,) = serve(redis.url)
    with Client(service.address) as client:
        session = begin(client)
        client.create_poll("other", list("ab"))
        redis.call("CONFIG", "SET", "maxmemory", 1)
        service.restart()
        # Otherwise no load balancer would pass on the calls that make room.
        assert service.is_serving()
        with refused("RESOURCE_EXHAUSTED", "STORE_FULL"):
            service.answer_once(session, VOTER)
        assert client.next_query(session.id) == session
        client.delete_poll("other")
        redis.call("CONFIG", "SET", "maxmemory", 0)
        finish(service, client, session)


def test_a_worker_starts_on_a_full_redis(redis):
    redis.call("CONFIG", "SET", "maxmemory", 1)
    with running("worker", "--redis-url", redis.url) as worker:
        assert worker.stdout.readline() == "askless is doing refits\n"


def test_a_full_redis_still_erases_and_closes(redis, serve):
    (service,) = serve(redis.url)
    with Client(service.address) as client:
        nightly = {"mode": "REFIT_MODE_SCHEDULED", "cron": "0 3 * * *"}
        client.create_poll("poll", list("abcd"), refit=nightly)
        client.add_ballots("poll", [ranked("abcd", voter_id=name) for name in ("ann", "bo", "cy")])
        staged = [ranked("abcd", voter_id="ann")]
        client.call(StageBallotsRequest(poll_id="poll", import_id="file", ballots=staged))
        session = client.rank(VOTER, "poll", "di")
        redis.call("CONFIG", "SET", "maxmemory", 1)
        client.delete_voter("poll", "ann")
        client.delete_session(session.id)
        assert client.close_poll("poll").closed
        client.delete_voter("poll", "bo")
        assert sorted(ballot.voter_id for ballot in client.list_ballots("poll")) == ["", "cy"]
        client.delete_poll("poll")
        assert redis.admin.keys() == []


def test_a_full_redis_still_erases_a_voter_from_kept_decisions(redis, serve):
    (service,) = serve(redis.url)
    with Client(service.address) as client:
        charity(client, "poll", ann=near, bo=large)
        client.decide("poll", CASE, decision_id="monday")
        redis.call("CONFIG", "SET", "maxmemory", 1)
        client.delete_voter("poll", "ann")
        kept = client.get_decision("poll", "monday")
        assert [line.voter_id for line in kept.predictions] == ["", "bo"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_disk_under_sqlite_is_full(tmp_path, serve):
    (service,) = serve(tmp_path)
    with Client(service.address) as client:
        session = service.answer_once(begin(client), VOTER)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        with refused("RESOURCE_EXHAUSTED", "STORE_FULL"):
            service.answer_once(session, VOTER)
        assert client.next_query(session.id) == session
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
        finish(service, client, session)


def test_an_answer_whose_reply_was_lost_counts_once(redis, serve):
    with Proxy(redis) as proxy:
        (service,) = serve(proxy.url)
        with Client(service.address) as client:
            session = begin(client)
            while session.HasField("query"):
                proxy.on_commit = lambda: False
                with refused("UNAVAILABLE", "STORE_UNAVAILABLE"):
                    service.answer_once(session, VOTER)
                proxy.on_commit = lambda: True
                stored = client.next_query(session.id)
                assert stored.questions_answered == session.questions_answered + 1
                session = service.answer_once(session, VOTER)
                assert session == stored
            finish(service, client, session)
