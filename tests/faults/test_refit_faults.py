"""Refits whose processes die."""

import time

from askless import Client
from askless_service.app.records import LEASE, poll_space
from tests.servers import eventually
from tests.service.voters import ranked


def stall_a_refit(redis, service, client):
    """Leaves the poll with one prior, and with a refit that holds its lease and cannot go on."""

    def is_leased():
        return redis.admin.hexists(f"askless:{{{poll_space('poll')}}}:records", LEASE)

    client.create_poll("poll", list("abcd"))
    client.add_ballots("poll", [ranked("abcd", count=20)])
    eventually(lambda: client.get_poll("poll").prior_version and not is_leased())
    for fitter in (fitters := service.fitters()):
        fitter.suspend()
    client.add_ballots("poll", [ranked("dcba", count=20)])
    eventually(is_leased)
    return fitters


def test_the_refit_of_a_killed_service_is_taken_over_and_published_once(redis, serve):
    (doomed,) = serve(redis.url)
    with Client(doomed.address) as client:
        stall_a_refit(redis, doomed, client)
    with Client(serve(redis.url, 2)[0].address) as client:
        assert client.get_poll("poll").prior_version == 1
        doomed.kill()
        # The list also holds reminders for tomorrow, when staged imports expire.
        now = b"(/due" + int(time.time() * 1000).to_bytes(8)
        eventually(lambda: not redis.admin.zlexcount("askless:{directory}:ordered", "(/due", now))
        poll = client.get_poll("poll")
    assert (poll.prior_version, poll.refit_status.ballots_used) == (2, 40)


def test_a_failed_fit_leaves_the_last_good_prior(redis, serve):
    (service,) = serve(redis.url)
    with Client(service.address) as client:
        fitters = stall_a_refit(redis, service, client)
        prior = client.get_prior("poll")
        for fitter in fitters:
            fitter.kill()
        assert "died" in eventually(lambda: client.get_poll("poll").refit_status.last_error)
        status = client.get_poll("poll").refit_status
        assert (client.get_prior("poll"), status.ballots_used) == (prior, 20)
        assert status.next_time.seconds > status.last_time.seconds
        assert client.fit_prior("poll").prior.version == 2
        assert not client.get_poll("poll").refit_status.last_error
