"""Real servers for the tests, on loopback."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

# The least that the service needs. A test holds docs/operating.md to it.
ACL = (
    "~askless:* +ping +select +info +wait +eval +evalsha +hget +hmget +hexists +hset +hdel "
    "+hincrby +zadd +zrem +zrangebylex +rpush +lrange +pexpire +unlink +hscan"
)
CLUSTER_ACL = "+cluster|slots +asking"
SENTINEL_ACL = "+ping +sentinel|get-master-addr-by-name"
PASSWORD = "hunter2"
LOGIN = f"askless:{PASSWORD}@"
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")

_given_out = set()


def free_port():
    """A port that no other worker and no outgoing connection can take while its server restarts."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    while True:
        port = random.SystemRandom().randrange(10_000 + worker, 32_000, workers)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_out:
                _given_out.add(port)
                return port


def eventually(condition, seconds=90):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def valkey():
    if not shutil.which("valkey-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("scripts/find-redis gets Valkey")
    return "valkey-server"


def _user(rules):
    return f"user askless on >{PASSWORD} {rules}\n"


class Server:
    """A redis-server that can be killed, frozen, and started again on its port and its files.

    `url` logs in with the least ACL. `admin` may do anything. `prefix` is a command to run it by.
    """

    def __init__(self, folder, *options, program="redis-server", config=None, prefix=()):
        self.folder, self.port = Path(tempfile.mkdtemp(dir=folder)), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"redis://{LOGIN}{self.address}"
        self.admin = redis.Redis(
            "127.0.0.1", self.port, protocol=2, decode_responses=True, retry=Retry(NoBackoff(), 1)
        )
        config = config or 'save ""\nrepl-diskless-sync-delay 0\n' + _user(ACL)
        (self.folder / "conf").write_text(f"bind 127.0.0.1\nport {self.port}\n{config}")
        self._command = [*prefix, program, self.folder / "conf", *map(str, options)]

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        eventually(self._answers)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.admin.connection_pool.disconnect()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def call(self, *command):
        """The reply as the server gave it."""
        pool = self.admin.connection_pool
        connection = pool.get_connection()
        try:
            connection.send_command(*command)
            return connection.read_response()
        finally:
            pool.release(connection)

    def is_followed(self):
        """Whether it is a primary with a replica that has caught up."""
        role, *rest = self.call("ROLE")
        if role != "master" or "state=online" not in self.call("INFO", "replication"):
            return False
        return any(int(offset) for *_, offset in rest[1])

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(redis.ConnectionError):
            return self.admin.ping()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@contextmanager
def redis_server(folder, *options):
    """Yields the URL of a new redis-server."""
    with Server(folder, *options) as server:
        yield f"redis://{server.address}"


# Replicas acknowledge nothing until the primary has sent something.
_PINGING = ("--repl-ping-replica-period", 1)


@contextmanager
def replicated(folder, *options, program="redis-server"):
    """Yields a primary and its replica."""
    with (
        Server(folder, *options, *_PINGING, program=program) as primary,
        Server(folder, *options, "--replicaof", "127.0.0.1", primary.port, program=program) as copy,
    ):
        eventually(primary.is_followed)
        yield primary, copy


class Sentinels(ExitStack):
    """A primary, its replica and a sentinel. The URL names a dead sentinel first."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def __enter__(self):
        with ExitStack() as stack:
            self.primary, self.replica = stack.enter_context(replicated(self._folder))
            config = _user(SENTINEL_ACL) + (
                f"sentinel monitor main 127.0.0.1 {self.primary.port} 1\n"
                "sentinel down-after-milliseconds main 2000\n"
                "sentinel failover-timeout main 5000\n"
            )
            self.sentinel = stack.enter_context(Server(self._folder, "--sentinel", config=config))
            eventually(lambda: "ok" in str(self.sentinel.call("SENTINEL", "REPLICAS", "main")))
            self.push(stack.pop_all())
        self.url = (
            f"redis+sentinel://{LOGIN}127.0.0.1:{free_port()},{self.sentinel.address}/main/3"
            f"?sentinel_username=askless&sentinel_password={PASSWORD}"
        )
        return self


class Cluster(ExitStack):
    """Three primaries, each with a replica if asked. None fails over unless told to."""

    def __init__(self, folder, *options, replicas=False, program="redis-server"):
        super().__init__()
        config = 'save ""\nrepl-diskless-sync-delay 0\ncluster-enabled yes\n'
        config += "cluster-node-timeout 2000\ncluster-require-full-coverage no\n"
        config += "cluster-replica-no-failover yes\ncluster-allow-replica-migration no\n"
        config += _user(f"{ACL} {CLUSTER_ACL}")
        self._buses = [free_port() for _ in range(6 if replicas else 3)]
        options = (*options, *_PINGING, "--cluster-port")
        self.nodes = [
            Server(folder, *options, bus, program=program, config=config) for bus in self._buses
        ]
        self.url = f"redis+cluster://{LOGIN}{self.nodes[0].address},{self.nodes[1].address}"

    def __enter__(self):
        with ExitStack() as stack:
            for node in self.nodes:
                stack.enter_context(node)
            self._form()
            self.push(stack.pop_all())
        return self

    def _form(self):
        for at, node in enumerate(self.nodes):
            node.id = node.call("CLUSTER", "MYID")
            node.call("CLUSTER", "SET-CONFIG-EPOCH", at + 1)
            if at < 3:
                node.call("CLUSTER", "ADDSLOTSRANGE", at * 16384 // 3, (at + 1) * 16384 // 3 - 1)
            for other, bus in zip(self.nodes[:at], self._buses, strict=False):
                node.call("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        for primary, replica in zip(self.nodes, self.nodes[3:], strict=False):
            eventually(lambda p=primary, r=replica: p.id in r.call("CLUSTER", "NODES"))
            replica.call("CLUSTER", "REPLICATE", primary.id)
        self.settle()

    def settle(self):
        """Waits until all nodes know each other and agree, and all replicas have caught up."""

        def settled():
            views = [sorted(node.call("CLUSTER", "SLOTS")) for node in self.nodes]
            ports = {node[1] for held in views[0] for node in held[2:]}
            return (
                all(view == views[0] for view in views)
                and len(ports) == len(self.nodes)
                and all("cluster_state:ok" in node.call("CLUSTER", "INFO") for node in self.nodes)
                and sum(node.is_followed() for node in self.nodes) == len(self.nodes) - 3
            )

        eventually(settled)

    def owner(self, space):
        slot, alive = key_slot(space.encode()), [n for n in self.nodes if n.process.poll() is None]
        ranges = alive[0].call("CLUSTER", "SLOTS")
        (port,) = (held[2][1] for held in ranges if held[0] <= slot <= held[1])
        return next(node for node in self.nodes if node.port == port)

    def fail_over(self, space):
        """Kills the space's primary, promotes its replica, and returns the dead one."""
        dead = self.owner(space)
        heir = next(n for n in self.nodes if n.call("ROLE")[2] == dead.port)
        dead.kill()
        heir.call("CLUSTER", "FAILOVER", "TAKEOVER")
        return dead

    def move(self, space):
        """Moves the space's slot to another primary, pausing before each step."""
        slot, source = key_slot(space.encode()), self.owner(space)
        primaries = [node for node in self.nodes if node.call("ROLE")[0] == "master"]
        target = next(node for node in primaries if node is not source)
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        yield
        while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.call("MIGRATE", "127.0.0.1", target.port, keys[0], 0, 30_000)
            yield
        for node in dict.fromkeys([target, source, *primaries]):
            node.call("CLUSTER", "SETSLOT", slot, "NODE", target.id)
        yield


class Tls:
    """One self-signed certificate, for servers and for the clients that they demand one of."""

    def __init__(self, folder):
        key, pem = folder / "key.pem", folder / "certificate.pem"
        command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=askless -addext"
        command = [*command.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", pem]
        subprocess.run(command, check=True, capture_output=True)
        self._folder = folder
        self._files = ("--tls-key-file", key, "--tls-cert-file", pem, "--tls-ca-cert-file", pem)
        self.query = f"ssl_certfile={pem}&ssl_keyfile={key}&ssl_ca_certs={pem}"

    def server(self, *options, config=None):
        port = free_port()
        server = Server(self._folder, *options, "--tls-port", port, *self._files, config=config)
        server.tls_port, server.url = port, f"rediss://{LOGIN}127.0.0.1:{port}/1?{self.query}"
        return server
