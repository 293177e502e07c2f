import resource
import socket
from contextlib import ExitStack

from askless import Client
from tests.web.harness import reply_of, web_service

FILES = 200


def test_silent_connections_cannot_use_up_the_services_files():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))

    with web_service(preexec_fn=limit_files) as service, ExitStack() as stack:
        active = stack.enter_context(service.connect())
        for _ in range(2 * FILES):
            stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            active.request("GET", "/health")
            assert reply_of(active).status == 200
        assert service.request("GET", "/health").status == 200
        with Client(service.address, timeout=10) as client:
            assert client.list_polls() == []
