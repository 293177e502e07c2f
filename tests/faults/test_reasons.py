"""The reasons that only a race, an overload or a damaged store brings about."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
import pytest
import redis

from askless import Attribute, Client
from askless.errors import error_of_call
from askless.v1 import poll_pb2 as pb
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from askless_service.app.records import HEAD, LEASE, poll_space
from askless_service.app.records.records_pb2 import Head
from tests.faults.proxy import Proxy
from tests.faults.services import Service
from tests.servers import Server, eventually
from tests.service.voters import ranked, refused

QUICK = {"prior_family": "PRIOR_FAMILY_PLACKETT_LUCE", "refit": {"mode": "REFIT_MODE_MANUAL"}}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("redis")) as server, Proxy(server) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def service(proxy, tmp_path_factory):
    with closing(Service(proxy.url, tmp_path_factory.mktemp("service") / "log")) as service:
        service.launch()
        service.wait_until_ready()
        yield service


@pytest.fixture
def client(service):
    with Client(service.address, options={"grpc.enable_retries": 0}) as client:
        yield client


class StoredPoll:
    """A poll with some ballots, whose records a test can change behind the service's back."""

    def __init__(self, client, proxy):
        self.id, self._proxy = secrets.token_hex(4), proxy
        client.create_poll(self.id, list("abc"), **QUICK)
        client.add_ballots(self.id, [ranked("abc", count=20)])
        self._redis = redis.Redis("127.0.0.1", proxy.redis.port, protocol=2)
        self._key = f"askless:{{{poll_space(self.id)}}}:records"

    def __getitem__(self, key):
        return self._redis.hget(self._key, key)

    def __setitem__(self, key, value):
        self._redis.hset(self._key, key, value)

    @contextmanager
    def changed_before(self, command, change):
        """Merges `change()` into the head before each such command reaches Redis."""

        def meddle(request):
            if command in request:
                self[HEAD] += change().SerializeToString()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self._proxy, "on_request", meddle)
            yield


@pytest.fixture
def poll(client, proxy):
    return StoredPoll(client, proxy)


@contextmanager
def stalled_fit(service, client, poll):
    """Yields a FitPrior that holds the poll's lease, and the stopped processes that would fit."""
    client.fit_prior(poll.id)
    for fitter in (fitters := service.fitters()):
        fitter.suspend()
    with ThreadPoolExecutor(1) as thread:
        try:
            fit = thread.submit(client.fit_prior, poll.id)
            eventually(lambda: poll[LEASE])
            yield fit, fitters
        finally:
            for fitter in service.fitters():
                fitter.resume()


def test_a_newer_releases_record_is_refused_and_left_alone(client, poll):
    head = poll[HEAD]
    poll[HEAD] = newer = b"\xff" + head[1:]
    for call in (client.get_poll, client.start_session, client.close_poll, client.delete_poll):
        with refused("FAILED_PRECONDITION", "NEWER_FORMAT"):
            call(poll.id)
    assert poll[HEAD] == newer
    poll[HEAD] = head
    assert client.get_poll(poll.id).ballot_count == 20


def test_a_damaged_record_is_an_internal_error(client, poll):
    poll[HEAD] = poll[HEAD][:1] + b"\xff"
    with refused("INTERNAL", "INTERNAL"):
        client.get_poll(poll.id)


def test_a_call_that_loses_every_race_gives_up_and_changes_nothing(client, poll):
    with (
        poll.changed_before(b"EVALSHA", lambda: Head(secret=secrets.token_bytes(16))),
        refused("RESOURCE_EXHAUSTED", "CONTENDED"),
    ):
        client.close_poll(poll.id)
    assert not client.get_poll(poll.id).closed
    assert client.close_poll(poll.id).closed


def test_an_export_notices_that_its_poll_was_replaced(client, poll):
    with (
        poll.changed_before(b"LRANGE", lambda: Head(incarnation=secrets.token_bytes(16))),
        refused("ABORTED", "POLL_CHANGED"),
    ):
        client.call(pb.ExportPollRequest(poll_id=poll.id))


def test_a_restore_takes_its_pages_only_in_order(client, poll):
    client.add_ballots(poll.id, [ranked("cab", voter_id=str(number)) for number in range(2100)])
    pages = [client.call(pb.ExportPollRequest(poll_id=poll.id))]
    while token := pages[-1].next_page_token:
        pages.append(client.call(pb.ExportPollRequest(poll_id=poll.id, page_token=token)))

    def restore(page, request_id="first"):
        fields = {"page": page, "data": pages[page].data, "request_id": request_id}
        return client.call(pb.RestorePollRequest(poll_id="copy", **fields)).done

    with refused("ABORTED", "RESTORE_OUT_OF_ORDER"):
        restore(1)
    restore(0)
    for page, request_id in ((2, "first"), (1, "second")):
        with refused("ABORTED", "RESTORE_OUT_OF_ORDER"):
            restore(page, request_id)
    assert [restore(page) for page in range(1, len(pages))][-1]
    assert client.get_poll("copy").ballot_count == 2120


def test_a_fit_whose_poll_is_deleted_publishes_nothing(service, client, poll):
    with stalled_fit(service, client, poll) as (fit, _):
        client.delete_poll(poll.id)
        client.create_poll(poll.id, list("abc"), **QUICK)
        client.add_ballots(poll.id, [ranked("cba", count=20)])
    with refused("ABORTED", "POLL_DELETED"):
        fit.result()
    assert client.get_poll(poll.id).prior_version == 0


def test_a_fit_whose_process_dies_says_so(service, client, poll):
    with stalled_fit(service, client, poll) as (fit, fitters):
        for fitter in fitters:
            fitter.kill()
        with refused("RESOURCE_EXHAUSTED", "WORKER_DIED"):
            fit.result()


def test_jobs_past_the_queue_are_refused_and_cancelled_ones_leave_it(service, client):
    request = FitPriorRequest(
        alternatives=[{"id": id_} for id_ in "abc"],
        ballots=[ranked("abc")],
        family=QUICK["prior_family"],
    )
    with grpc.insecure_channel(service.address) as channel:
        stub, calls = ElicitationServiceStub(channel), []

        def failures():
            calls.extend(stub.FitPrior.future(request) for _ in range(40))
            return [error_of_call(call) for call in calls if call.done() and call.exception()]

        found = {(error.code.name, error.reason) for error in eventually(failures)}
        assert found == {("RESOURCE_EXHAUSTED", "TOO_MANY_JOBS")}
        for call in calls:
            call.cancel()
        assert eventually(lambda: not stub.FitPrior.future(request).exception())


def test_each_kind_of_poll_refuses_the_others_result(client, poll):
    client.create_poll("models", attributes=[Attribute(name="size", min=0, max=9)])
    with refused("FAILED_PRECONDITION", "NO_ALTERNATIVES"):
        client.tally("models")
    with refused("FAILED_PRECONDITION", "NO_ATTRIBUTES"):
        client.decide(poll.id, list("ab"))
