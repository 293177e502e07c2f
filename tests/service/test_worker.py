"""`askless worker`, as Prometheus sees it."""

import socket
import subprocess
from http.client import HTTPConnection

from askless import Client
from askless.testing import local_service
from tests.servers import eventually
from tests.service.voters import ranked
from tests.web.harness import running


def test_a_worker_serves_the_metrics_of_its_refits(tmp_path):
    with (
        local_service("--data-dir", str(tmp_path), "--no-refits") as address,
        Client(address) as client,
        running("worker", "--data-dir", tmp_path, "--metrics-port", 0) as worker,
    ):
        assert worker.stdout.readline() == "askless is doing refits\n"
        connection = HTTPConnection(worker.stdout.readline().split("/")[2], timeout=90)

        def metrics():
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

        client.create_poll("poll", list("abc"), prior_family="PRIOR_FAMILY_PLACKETT_LUCE")
        client.add_ballots("poll", [ranked("abc", count=20)])
        eventually(lambda: 'askless_refit_seconds_count{outcome="done"} 1.0' in metrics(), 300)
        assert "\naskless_refit_age_seconds " in metrics()


def test_a_worker_says_that_its_port_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = "--data-dir", tmp_path, "--metrics-port", taken.getsockname()[1]
        with running("worker", *flags, stderr=subprocess.PIPE) as worker:
            assert "Cannot listen on 127.0.0.1" in worker.stderr.read()
            assert worker.wait() == 1
