"""The demo's backend, which holds the API key. The app in page/ holds only a session token."""

import json
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from askless import AsklessError

# By verb and path, such as "GET /poll": what gives the reply's JSON.
Routes = Mapping[str, Callable[[], Mapping[str, Any]]]

_KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_FILES = {f"/{file.name}": file for file in files(__package__).joinpath("page").iterdir()}
_FILES["/"] = _FILES["/index.html"]


class Backend(ThreadingHTTPServer):
    """Listens at `url` from the start, and answers once `serve` is called."""

    routes: Routes
    service_url: str

    def __init__(self, host: str, port: int) -> None:
        super().__init__((host, port), _Handler)
        self.host, self.url = host, f"http://{host}:{self.server_port}"

    def serve(self, service_url: str, title: str, routes: Routes) -> None:
        """Serves the page for ever. Only the made-up poll has `routes` of its own."""
        about = {"title": title, "serviceUrl": service_url, "madeUp": bool(routes)}
        self.service_url, self.routes = service_url, {"GET /poll": lambda: about, **routes}
        self.serve_forever()


class _Handler(BaseHTTPRequestHandler):
    server: Backend
    # Seconds after which a silent connection gives its thread back.
    timeout = 60

    def do_GET(self) -> None:
        # Mail and chat programs add queries to links.
        if file := _FILES.get(urlsplit(self.path).path):
            self._send(200, file.read_bytes(), _KINDS[PurePath(file.name).suffix])
        else:
            self._call_route()

    def do_POST(self) -> None:
        self._call_route()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _call_route(self) -> None:
        if not (route := self.server.routes.get(f"{self.command} {self.path}")):
            self.send_error(404)
            return
        try:
            status, reply = 200, route()
        except AsklessError as error:
            status, reply = 502, {"code": error.code.name.lower(), "message": error.message}
        self._send(status, json.dumps(reply).encode(), "application/json")

    def _send(self, status: int, body: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("content-type", f"{kind}; charset=utf-8")
        self.send_header("cache-control", "no-store")
        policy = f"default-src 'self' data: {self.server.service_url}/"
        self.send_header("content-security-policy", policy)
        self.end_headers()
        self.wfile.write(body)
