"""Hosts in network namespaces of their own, each pair joined by a link that a test can cut."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import count, product

import pytest
import redis

from tests.servers import Server

_numbers = count(2)
_NOBODY = "02:00:00:00:00:00"


class Host:
    """Without a `pid` it is this process's own namespace."""

    def __init__(self, number, pid=None):
        self.address, self.device, self.pid = f"192.0.2.{number}", f"to{number}", pid or os.getpid()
        self.enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        self.ip("link set lo up")
        self.ip(f"address replace {self.address}/32 dev lo")

    def ip(self, words):
        subprocess.run([*self.enter, "ip", *words.split()], check=True)


class Network(ExitStack):
    """`here` is the test's own host, which must have no way to any other network."""

    def __init__(self):
        super().__init__()
        if any(name != "lo" and not name.startswith("to") for _, name in socket.if_nameindex()):
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("This needs a network namespace of its own. Run make check-partitions.")
        self.here = Host(1)
        self._hosts = [self.here]
        # Short, as it holds Unix sockets.
        self._folder = self.enter_context(tempfile.TemporaryDirectory())

    def host(self):
        """A new host, which lasts as long as the process that holds its namespace."""
        command, pipe = ["unshare", "--net", "sh", "-c", "echo; exec cat"], subprocess.PIPE
        holder = self.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        assert holder.stdout.readline()
        new = Host(next(_numbers), holder.pid)
        for old in self._hosts:
            old.ip(f"link add {new.device} type veth peer name {old.device} netns {new.pid}")
            for one, other in ((old, new), (new, old)):
                one.ip(f"link set {other.device} up")
                one.ip(f"route add {other.address} dev {other.device} src {one.address}")
        self._hosts.append(new)
        return new

    def redis(self, host, *options, config=None):
        """A running server on that host. Its `admin` goes by a Unix socket, which no cut stops."""
        path = f"{self._folder}/{next(_numbers)}"
        options = (*options, "--bind", host.address, "--protected-mode", "no", "--unixsocket", path)
        server = Server(self._folder, *options, config=config, prefix=host.enter)
        server.host, server.address = host, f"{host.address}:{server.port}"
        server.admin = redis.Redis(unix_socket_path=path, protocol=2, decode_responses=True)
        return self.enter_context(server)

    def cut(self, some, others=None):
        """Drops, without a word to either end, every packet between these hosts and the others."""
        others = others or [host for host in self._hosts if host not in some]
        for one, other in (*product(some, others), *product(others, some)):
            one.ip(f"neighbour replace {other.address} lladdr {_NOBODY} dev {other.device}")

    def heal(self):
        for host in self._hosts:
            host.ip("neighbour flush nud permanent")
