import pytest
from hypothesis import settings

from tests.servers import redis_server

settings.register_profile("askless", deadline=None, derandomize=True, max_examples=100)
settings.load_profile("askless")

# With two workers, one compiles the engine's kernels while the other runs what needs none.
_FIRST = ("engine", "store", "formats", "faults")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps each file on one worker, and all of the engine's, so that no kernel compiles twice."""

    def folder(item):
        return item.path.parent.name

    items.sort(key=lambda item: (*_FIRST, folder(item)).index(folder(item)))
    for item in items:
        group = "engine" if folder(item) == "engine" else f"{folder(item)}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url
