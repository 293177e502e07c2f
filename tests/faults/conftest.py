import pytest

from tests.faults.services import Service
from tests.servers import DURABLE, PASSWORD, Server


@pytest.fixture
def redis(tmp_path):
    with Server(tmp_path, *DURABLE) as server:
        yield server


@pytest.fixture
def serve(tmp_path):
    """Starts services on a store. Whatever befalls them, they log no password or traceback."""
    started, log = [], tmp_path / "service.log"

    def serve(store, count=1):
        services = [Service(store, log) for _ in range(count)]
        for service in services:
            service.launch()
            started.append(service)
        for service in services:
            service.wait_until_ready()
        return services

    yield serve
    for service in started:
        service.close()
    assert PASSWORD not in log.read_text()
    assert "Traceback" not in log.read_text()
