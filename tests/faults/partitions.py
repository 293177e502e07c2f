"""Real network partitions, held to the table of losses in docs/operating.md.

They take minutes, and a namespace of their own, so `make check-partitions` runs them.
"""

import string
from contextlib import suppress

import pytest

from askless import AsklessError, Client
from tests.client.relay import Relay
from tests.faults.network import Network
from tests.servers import LOGIN, eventually
from tests.service.voters import complete, counted, prefers, ranked, refused, spelt

ORDER = "qwertyuiopasdfghjklzxcvbnm"
VOTER = prefers(ORDER)


@pytest.fixture
def network():
    with Network() as network:
        yield network


class Deployment:
    """A primary and its replicas on hosts of their own, and a sentinel. Services run `here`."""

    def __init__(self, network, replicas=1):
        options = ("--repl-ping-replica-period", 1)
        self.primary = network.redis(network.host(), *options)
        place = self.primary.host.address, self.primary.port
        self.replicas = [
            network.redis(network.host(), *options, "--replicaof", *place) for _ in range(replicas)
        ]
        self.wait_until_led_by(self.primary)
        config = "sentinel monitor main {} {} 1\n".format(*place)
        config += "sentinel down-after-milliseconds main 2000\n"
        config += "sentinel failover-timeout main 10000\n"
        self.sentinel = network.redis(network.host(), "--sentinel", config=config)
        self.url = f"redis+sentinel://{LOGIN}{self.sentinel.address}/main"
        eventually(
            lambda: (
                str(self.sentinel.call("SENTINEL", "REPLICAS", "main")).count("'ok'") == replicas
            )
        )

    def wait_until_promoted(self, replica):
        named = [replica.host.address, str(replica.port)]
        eventually(
            lambda: self.sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main") == named
        )

    def wait_until_led_by(self, leader):
        def followers():
            return leader.call("INFO", "replication").count("state=online")

        eventually(lambda: leader.is_followed() and followers() == len(self.replicas))


class Voter:
    """One who has given five answers, in a poll of their own. `session` is as last acknowledged."""

    def __init__(self, service, poll):
        self.service, self.poll, self.client = service, poll, Client(service.address)
        manual = {"mode": "REFIT_MODE_MANUAL"}
        self.client.create_poll(poll, list(string.ascii_lowercase), refit=manual)
        self.session = self.client.start_session(poll).session
        for _ in range(5):
            self.answer()

    def answer(self):
        self.session = self.service.answer_once(self.session, VOTER)

    def is_acknowledged(self):
        with suppress(AsklessError):
            self.answer()
            return True
        return False

    def is_refused(self):
        with refused("UNAVAILABLE", "STORE_UNAVAILABLE"):
            self.answer()
        return True

    def stored(self):
        """The session as the store has it, once the service can tell."""

        def read():
            with suppress(AsklessError):
                return self.client.next_query(self.session.id)

        return eventually(read)

    def finish(self, others=()):
        """Goes on from what the store has. Their ballot must then count, once."""
        assert spelt(complete(self.client, self.stored(), VOTER).ranking) == ORDER
        assert sorted(counted(self.client, self.poll)) == sorted([ORDER, *others])
        assert self.client.get_poll(self.poll).ballot_count == 1 + len(others)


@pytest.fixture
def voter(serve):
    """Starts a service with a Redis URL, and gives a voter of it."""
    voters = []

    def voter(url):
        voters.append(Voter(*serve(url), f"poll {len(voters)}"))
        return voters[-1]

    yield voter
    for one in voters:
        one.client.close()


def test_a_service_that_is_cut_off_fails_calls_and_loses_nothing(network, voter):
    one = voter(Deployment(network).url)
    network.cut([network.here])
    assert one.is_refused()
    eventually(lambda: not one.service.is_serving())
    network.heal()
    eventually(one.service.is_serving)
    # The refused answer may yet arrive.
    assert one.stored().questions_answered in (5, 6)
    one.answer()
    assert one.stored() == one.session
    one.finish()


def test_a_failover_to_the_replica_that_acknowledged_loses_nothing(network, voter):
    servers = Deployment(network)
    one = voter(servers.url)
    network.cut([servers.primary.host])
    servers.wait_until_promoted(servers.replicas[0])
    assert one.stored() == one.session
    one.answer()
    network.heal()
    servers.wait_until_led_by(servers.replicas[0])
    assert one.stored() == one.session
    one.finish()


def test_a_primary_that_is_cut_off_with_the_service_loses_what_it_acknowledged_alone(
    network, voter
):
    servers = Deployment(network)
    (heir,) = servers.replicas
    usual, strict, hasty = (voter(servers.url + end) for end in ("", "?replicas=1", "?replicas=0"))
    usual.client.add_ballots(usual.poll, [ranked(ORDER[::-1], voter_id="erased")])
    network.cut([network.here, servers.primary.host])

    assert hasty.is_acknowledged()
    assert usual.is_refused()
    assert strict.is_refused()
    servers.wait_until_promoted(heir)
    eventually(usual.is_acknowledged)
    usual.client.delete_voter(usual.poll, "erased")
    late = usual.client.rank(VOTER, usual.poll)
    assert strict.is_refused()

    network.heal()
    servers.wait_until_led_by(heir)
    assert strict.stored() == strict.session
    for one in (usual, hasty):
        assert (one.session.questions_answered, one.stored().questions_answered) == (6, 5)
        with refused("ABORTED", "STALE_QUERY"):
            one.answer()
    with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
        usual.client.next_query(late.id)
    usual.finish(others=[ORDER[::-1]])
    strict.finish()
    hasty.finish()


def test_a_failover_to_a_replica_that_lags_loses_what_it_lacked_unless_all_must_hold(
    network, voter
):
    servers = Deployment(network, replicas=2)
    current, lagging = servers.replicas
    usual, strict = voter(servers.url), voter(servers.url + "?replicas=2")
    network.cut([lagging.host], [servers.primary.host])
    assert usual.is_acknowledged()
    assert strict.is_refused()

    network.cut([servers.primary.host, current.host])
    servers.wait_until_promoted(lagging)
    assert (usual.session.questions_answered, usual.stored().questions_answered) == (6, 5)
    network.heal()
    servers.wait_until_led_by(lagging)
    assert strict.stored() == strict.session
    usual.finish()
    strict.finish()


def test_with_its_usual_settings_a_call_outlives_a_connection_that_a_nat_forgot(serve, tmp_path):
    (service,) = serve(tmp_path)
    with Relay(service.address) as relay, Client(relay.address) as client:
        assert client.list_polls() == []
        relay.forget()
        assert client.list_polls() == []
