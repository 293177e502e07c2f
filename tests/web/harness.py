"""A service with its HTTP listener, and plain ways to call it."""

import http.client
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from askless_service.api.methods import METHODS

ROOT = Path(__file__).parents[2]
KEY, ORIGIN = "backend-key", "https://app.example.org"
ASKLESS = [sys.executable, "-m", "askless_service"]
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("ASKLESS_")}


def need(program):
    """The path of a tool. Without it the test is skipped, except in CI."""
    if not (path := shutil.which(program)):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is missing. scripts/install-web-tools installs it.")
    return path


def path_of(method):
    service = (
        METHODS[method].descriptor.containing_service.name
        if method in METHODS
        else "ElicitationService"
    )
    return f"/askless.v1.{service}/{method}"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def reply_of(connection):
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Service(NamedTuple):
    process: subprocess.Popen
    address: str
    url: str

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def connect(self, tls=None):
        if tls:
            return closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=tls))
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90))

    def request(self, verb, path, body=None, tls=None, **headers):
        with self.connect(tls) as connection:
            connection.request(verb, path, body, _spelt(headers))
            return reply_of(connection)

    def call(self, method, body, key=KEY, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        usual = {"content_type": "application/json", "authorization": f"Bearer {key}"}
        return self.request("POST", path_of(method), body, **usual | headers)

    @contextmanager
    def begun(self, method, length, key=KEY, **headers):
        """A connection on which a call's headers are sent, and none of its body."""
        headers |= {"content_type": "application/json", "authorization": f"Bearer {key}"}
        with self.connect() as connection:
            connection.putrequest("POST", path_of(method))
            for name, value in _spelt(headers | {"content_length": length}).items():
                connection.putheader(name, value)
            connection.endheaders()
            yield connection


def _spelt(headers):
    return {name.replace("_", "-"): value for name, value in headers.items()}


@contextmanager
def running(*arguments, **options):
    command = [*ASKLESS, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def web_service(*flags, **options):
    with tempfile.TemporaryDirectory() as folder:
        store = () if "--redis-url" in flags else ("--data-dir", folder)
        with running("serve", "--port", 0, "--http-port", 0, *store, *flags, **options) as process:
            yield Service(process, *(process.stdout.readline().split()[-1] for _ in range(2)))
