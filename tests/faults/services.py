"""`askless serve` as a process that a test can kill, and a caller who never retries."""

import os
import subprocess
import sys
from contextlib import suppress

import grpc
import psutil
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from askless.errors import error_of_call
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from tests.servers import free_port

# A channel comes back soon after its service does.
RECONNECTING = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 200)]


class Service:
    """`store` is a Redis URL or a folder. `log` has all that its runs wrote to standard error."""

    def __init__(self, store, log):
        port, flag = free_port(), "--redis-url" if isinstance(store, str) else "--data-dir"
        self.address, self.log = f"127.0.0.1:{port}", log
        self.command = [sys.executable, "-m", "askless_service", "serve", "--port", str(port)]
        self.command += [flag, str(store)]
        self._channel = grpc.insecure_channel(self.address, RECONNECTING)

    def launch(self):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("ASKLESS_")}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, env=variables
            )

    def wait_until_ready(self):
        assert self.process.stdout.readline(), self.log.read_text()
        grpc.channel_ready_future(self._channel).result(90)

    def kill(self):
        """kill -9, of the service and of its workers."""
        children = self.children() if self.process.poll() is None else []
        for process in (self.process, *children):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.process.stdout.close()

    def restart(self):
        self.kill()
        self.launch()
        self.wait_until_ready()

    def close(self):
        self.kill()
        self._channel.close()

    def children(self):
        return psutil.Process(self.process.pid).children()

    def fitters(self):
        return [child for child in self.children() if "spawn_main" in " ".join(child.cmdline())]

    def is_serving(self):
        with suppress(grpc.RpcError):
            reply = HealthStub(self._channel).Check(HealthCheckRequest(), timeout=60)
            return reply.status == HealthCheckResponse.SERVING
        return False

    def answer_once(self, session, choose):
        try:
            stub = ElicitationServiceStub(self._channel)
            return stub.Answer(answer_to(session, choose), timeout=60).session
        except grpc.RpcError as error:
            raise error_of_call(error) from None


def answer_to(session, choose):
    query = session.query
    return pb.AnswerRequest(session_id=session.id, query_id=query.id, best_id=choose(query))
