"""Stands between a client and a service on loopback, as a NAT or a load balancer does."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    """`sent` has the number of bytes that the client sent on each connection, oldest first."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = ("127.0.0.1", int(target.rpartition(":")[2]))
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.sent, self.forgotten = {}, set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def forget(self):
        """Drops all that the connections so far will send, and tells neither end."""
        self.forgotten.update(self.sent)

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        self.server.sent[self] = 0
        with socket.create_connection(self.server.target) as service:
            threading.Thread(target=self._pass, args=[service, self.request], daemon=True).start()
            self._pass(self.request, service)

    def _pass(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                self.server.sent[self] += len(data) * (source is self.request)
                if self not in self.server.forgotten:
                    sink.sendall(data)
            if self not in self.server.forgotten:
                sink.shutdown(socket.SHUT_WR)
