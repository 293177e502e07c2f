import gc

import pytest
from hypothesis import settings

from tests.servers import redis_server

settings.register_profile("askless", deadline=None, derandomize=True, max_examples=100)
settings.load_profile("askless")

# Collecting tests and compiling kernels make millions of objects, which the default would have
# Python walk through again and again.
gc.set_threshold(100_000)

# Folders and files. With two workers, one compiles the engine's kernels while the other runs what
# needs few. The other long ones follow, so that neither worker is left with one at the end.
_FIRST = ("engine", "store", "formats", "client", "faults", "web")
_FIRST += ("test_truth", "test_docs", "test_targets", "test_drop_outs", "test_operations")
# Each of these stays on one worker, so that its kernels compile, or its servers start, only once.
_TOGETHER = ("engine", "web")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Orders the tests, and keeps each file on one worker."""

    def turn(item):
        names = item.path.parent.name, item.path.stem
        return min((_FIRST.index(name) for name in names if name in _FIRST), default=len(_FIRST))

    items.sort(key=turn)
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in _TOGETHER else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url
