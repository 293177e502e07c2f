import pytest
from hypothesis import settings

from tests.servers import redis_server

settings.register_profile("askless", deadline=None, derandomize=True, max_examples=100)
settings.load_profile("askless")


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url
