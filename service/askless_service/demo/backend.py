"""The demo's backend, which holds the API key. The app in page/ holds only a session token."""

import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from google.protobuf.json_format import MessageToDict

from askless import Client
from askless.testing import local_service
from askless_service.demo.poll import POLL, create_poll

_HOST = "127.0.0.1"
_FILES = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/style.css": ("style.css", "text/css"),
}


class Backend(ThreadingHTTPServer):
    """Listens at `url` from the start, and can serve inside `with_service`."""

    client: Client

    def __init__(self, port: int) -> None:
        super().__init__((_HOST, port), _Handler)
        self.url = f"http://{_HOST}:{self.server_port}"
        self._service_port = _free_port()
        self.service_url = f"http://{_HOST}:{self._service_port}"

    @contextmanager
    def with_service(self) -> Iterator[None]:
        """Runs a throw-away service that holds the demo's poll, and that the page may call."""
        key, origins = secrets.token_hex(16), f"{self.url},http://localhost:{self.server_port}"
        flags = "--api-key", key, "--http-port", str(self._service_port), "--cors-origin", origins
        with local_service(*flags) as address, Client(address, key=key) as self.client:
            create_poll(self.client)
            yield


class _Handler(BaseHTTPRequestHandler):
    server: Backend

    def do_GET(self) -> None:
        client = self.server.client
        if self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send(files(__package__).joinpath("page", name).read_bytes(), kind)
        elif self.path == "/poll":
            poll = MessageToDict(client.get_poll(POLL))
            self._send_json(poll=poll, serviceUrl=self.server.service_url)
        elif self.path == "/result":
            self._send_json(outcome=MessageToDict(client.tally(POLL).outcome))
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        if self.path == "/session":
            # A real backend passes the id of whoever is signed in, so that they vote once.
            started = self.server.client.start_session(POLL, voter_id=secrets.token_hex(8))
            self._send_json(sessionId=started.session.id, token=started.session_token)
        else:
            self.send_error(404)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send_json(self, **fields: object) -> None:
        self._send(json.dumps(fields).encode(), "application/json")

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(200)
        self.send_header("content-type", f"{kind}; charset=utf-8")
        self.send_header("cache-control", "no-store")
        policy = f"default-src 'self' data: {self.server.service_url}"
        self.send_header("content-security-policy", policy)
        self.end_headers()
        self.wfile.write(body)


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])
