import secrets

import pytest

from askless import Client
from tests.seeding import reseed, seeded_service


@pytest.fixture(scope="session")
def replicas(redis_url):
    """The addresses of two services on one Redis."""
    with (
        seeded_service("--redis-url", redis_url) as first,
        seeded_service("--redis-url", redis_url) as second,
    ):
        yield first, second


@pytest.fixture(scope="session")
def embedded():
    with seeded_service() as address:
        yield address


@pytest.fixture(params=["redis", "sqlite"])
def addresses(request):
    """Two addresses of one store. Each test gets the same random choices on every run."""
    if request.param == "redis":
        found = request.getfixturevalue("replicas")
    else:
        found = [request.getfixturevalue("embedded")] * 2
    for address in found:
        reseed(address)
    return found


@pytest.fixture
def client(addresses):
    with Client(addresses[0]) as client:
        yield client


@pytest.fixture
def other(addresses):
    """A client of the other replica."""
    with Client(addresses[1]) as client:
        yield client


@pytest.fixture
def poll_id():
    """Unique, and with the characters that could break out of a key or a hash tag."""
    return "}{:*\0é " + secrets.token_hex(4)


@pytest.fixture
def poll(client, poll_id):
    client.create_poll(poll_id, list("abcdef"))
    return poll_id
