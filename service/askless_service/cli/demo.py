"""`askless demo`: a small app, written on the public API alone, to try and to copy.

This is its backend, which holds the API key. The page in demo_page/ holds only a session token.
"""

import json
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import click
from google.protobuf.json_format import MessageToDict

from askless import Client
from askless.testing import local_service
from askless_service.cli.demo_poll import POLL, create_poll

_HOST = "127.0.0.1"
_FILES = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/style.css": ("style.css", "text/css"),
}


class _Backend(ThreadingHTTPServer):
    client: Client
    service_url: str


class _Handler(BaseHTTPRequestHandler):
    server: _Backend

    def do_GET(self) -> None:
        client = self.server.client
        if self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send(files(__package__).joinpath("demo_page", name).read_bytes(), kind)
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


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--open/--no-open", "opens", default=True, help="Open the page in a browser.")
def demo(port: int, opens: bool) -> None:
    """Rank a made-up poll in your browser. Nothing is kept."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        backend = _Backend((_HOST, port), _Handler)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on port {port}: {error.strerror}.") from None
    page, key = f"http://{_HOST}:{backend.server_port}", secrets.token_hex(16)
    http_port, origins = _free_port(), f"{page},http://localhost:{backend.server_port}"
    backend.service_url = f"http://{_HOST}:{http_port}"
    click.echo("Starting. The first run compiles the engine, which takes a while.", err=True)
    with (
        suppress(KeyboardInterrupt),
        backend,
        local_service(
            "--api-key", key, "--http-port", str(http_port), "--cors-origin", origins
        ) as address,
        Client(address, key=key) as backend.client,
    ):
        create_poll(backend.client)
        click.echo(f"Press Ctrl+C to stop. The demo is at {page}")
        if opens:
            # A browser in the terminal blocks until it is closed, and needs the page served.
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        backend.serve_forever()
