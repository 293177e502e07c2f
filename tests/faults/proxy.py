"""Stands between services and a Redis, and meddles with the replies to commits."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.servers import LOGIN


class Proxy(ThreadingTCPServer):
    """`on_commit` is called when Redis has replied to a commit, and says whether to pass that on.

    If not, the connection is cut. `on_request` is shown what is about to reach Redis.
    """

    daemon_threads = True

    def __init__(self, redis):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.redis, self.on_commit = redis, lambda: True
        self.on_request = lambda _: None
        self.url = f"redis://{LOGIN}127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Relay(BaseRequestHandler):
    committing = False

    def handle(self):
        address = ("127.0.0.1", self.server.redis.port)
        with suppress(OSError), socket.create_connection(address) as redis:
            threading.Thread(target=self._forward, args=[redis], daemon=True).start()
            while reply := redis.recv(2**16):
                committed, self.committing = self.committing, False
                if committed and b"-NOSCRIPT" not in reply and not self.server.on_commit():
                    return
                self.request.sendall(reply)

    def _forward(self, redis):
        with suppress(OSError):
            while request := self.request.recv(2**16):
                self.committing |= b"EVALSHA" in request
                self.server.on_request(request)
                redis.sendall(request)
            redis.shutdown(socket.SHUT_RDWR)
