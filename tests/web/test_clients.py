"""The TypeScript and Kotlin examples, generated, compiled and run over a connection that breaks."""

import json
import re
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.service.voters import counted, ids
from tests.web.harness import ROOT, need

TYPESCRIPT, KOTLIN = ROOT / "client/typescript", ROOT / "client/kotlin"


@pytest.fixture(scope="module")
def generated():
    plugin = TYPESCRIPT / "node_modules/.bin/protoc-gen-es"
    for tool in (ROOT / ".tools/bin/buf", plugin, "protoc", "grpc_java_plugin"):
        need(tool)
    subprocess.run([ROOT / "scripts/generate-clients"], check=True)


@pytest.fixture(scope="module")
def typescript(generated):
    subprocess.run([need("npm"), "run", "--silent", "build"], cwd=TYPESCRIPT, check=True)
    return [need("node"), TYPESCRIPT / "dist/main.js"]


@pytest.fixture(scope="module")
def kotlin(generated):
    need(ROOT / ".tools/kotlin/libexec/kotlin/bin/kotlinc")
    subprocess.run([KOTLIN / "compile"], check=True)
    return [KOTLIN / "build/vote"]


@contextmanager
def lossy_link(port):
    """A proxy. Once `cut` is set, it drops the next reply that holds a session, and hangs up."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                peers = {server: self.request, self.request: server}
                while data := (source := select.select(list(peers), [], [])[0][0]).recv(2**16):
                    if source is server and link.cut and link.cut in data:
                        link.cut = None
                        return
                    peers[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as link:
        link.cut, link.daemon_threads = None, True
        threading.Thread(target=link.serve_forever).start()
        try:
            yield link
        finally:
            link.shutdown()


class App:
    def __init__(self, process):
        self.process = process
        process.stdout.readline()
        self.line = process.stdout.readline()

    def type(self, key):
        print(key, file=self.process.stdin, flush=True)
        self.line = self.process.stdout.readline()
        return self.line

    def choose(self, pick=min):
        keys = {label: key for key, label in re.findall(r"\[(\d)] (\w+)", self.line)}
        return self.type(keys[pick(keys)])


@pytest.fixture(params=["connect", "grpc-web", "kotlin"])
def launch(request, service, started):
    """Starts the example with a session's token and no key."""
    web = request.param != "kotlin"
    program = request.getfixturevalue("typescript" if web else "kotlin")

    @contextmanager
    def launch():
        address = ("http://" if web else "") + f"127.0.0.1:{link.server_address[1]}"
        command = [*program, address, started.session.id, started.session_token, request.param]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            try:
                yield App(process), link
            finally:
                process.kill()

    with lossy_link(service.port if web else int(service.address.rpartition(":")[2])) as link:
        yield launch


def test_an_app_retries_undoes_and_resumes(launch, client, started, poll_id):
    session_id = started.session.id
    with launch() as (app, link):
        first = app.line
        assert app.type("u") == first
        for key in "ts":
            assert app.type(key).startswith("Question 2")
            assert app.type("u") == first
        second = app.choose()
        link.cut = session_id.encode()
        assert app.choose(max).startswith("Question 3")
        assert not link.cut
        link.cut = session_id.encode()
        assert app.type("u") == second
        assert not link.cut
        # Another device answers first, and otherwise.
        session = client.next_query(session_id)
        client.answer(session, min(ids(session.query)))
        third = app.choose(max)
        assert third.startswith("Question 3")
    with launch() as (app, _):
        assert app.line == third
        while app.choose().startswith("Question"):
            pass
        assert app.line == "Ranking: a, b, c, d, e\n"
        assert app.process.wait() == 0
    assert counted(client, poll_id) == ["abcde"]


def test_an_app_finishes_early(launch, client, poll_id):
    with launch() as (app, _):
        app.choose()
        assert app.type("f").startswith("Ranking")
    assert client.get_poll(poll_id).ballot_count == 1


def test_the_lock_file_names_no_registry_and_one_connect_version():
    packages = json.loads((TYPESCRIPT / "package-lock.json").read_text())["packages"]
    assert not any("resolved" in package for package in packages.values())
    assert len({one["version"] for name, one in packages.items() if "@connectrpc/" in name}) == 1
