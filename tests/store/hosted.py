"""A proxy before a real Redis, which caps the arguments of a command as hosted ones do."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler

import hiredis

MOST_ARGUMENTS = 3999


class CappedRelay(BaseRequestHandler):
    """Hangs up on a longer command."""

    def handle(self):
        address, commands = ("127.0.0.1", self.server.redis.port), hiredis.Reader()
        with suppress(OSError), socket.create_connection(address) as redis:
            threading.Thread(target=self._reply, args=[redis], daemon=True).start()
            while data := self.request.recv(2**16):
                commands.feed(data)
                while command := commands.gets():
                    if len(command) > MOST_ARGUMENTS:
                        self.request.shutdown(socket.SHUT_RDWR)
                        return
                    redis.sendall(hiredis.pack_command(tuple(command)))

    def _reply(self, redis):
        with suppress(OSError):
            while reply := redis.recv(2**16):
                self.request.sendall(reply)
