"""`askless serve`."""

import os
import signal
import threading
from pathlib import Path
from typing import Any

import click

from askless_service.api import processes
from askless_service.api.config import Config, StartError
from askless_service.cli.flags import FILE, words
from askless_service.cli.store_options import FROM_ENVIRONMENT, option, with_store

_PORT = click.IntRange(0, 65535)


@click.command(context_settings=FROM_ENVIRONMENT)
@option("--host", default=Config.host, help="Any but a loopback address needs an API key.")
@option("--port", type=_PORT, default=Config.port, help="For gRPC. 0 picks a free one.")
@with_store
@option("--api-key", multiple=True, metavar="KEY", help="May do anything. Repeat it to rotate.")
@option("--api-key-file", type=FILE, help="API keys, one on each line.")
@option("--session-key", multiple=True, metavar="KEY", help="May only run sessions.")
@option("--session-key-file", type=FILE, help="Session keys, one on each line.")
@option("--prefix-key", multiple=True, metavar="PREFIX=KEY", help="An API key for some polls only.")
@option("--prefix-key-file", type=FILE, help="Such keys, one on each line.")
@option("--prefix-session-key", multiple=True, metavar="PREFIX=KEY", help="Such a session key.")
@option("--prefix-session-key-file", type=FILE, help="Such session keys, one on each line.")
@option("--tls-cert", type=FILE, help="The certificate chain, as PEM.")
@option("--tls-key", type=FILE, help="Its private key, as PEM.")
@option("--tls-client-ca", type=FILE, help="Require client certificates that this CA signed.")
@option("--http-port", type=_PORT, help="Also serve Connect and gRPC-Web, on this port.")
@option("--cors-origin", multiple=True, metavar="ORIGIN", help="A web origin that may call it.")
@option("--metrics-port", type=_PORT, help="Serve Prometheus metrics on this port.")
@option("--workers", type=click.IntRange(1), default=Config.workers, help="Serving processes.")
@option(
    "--max-calls",
    type=click.IntRange(1),
    default=Config.max_calls,
    help="Calls under way in one process, past which more are refused.",
)
@option(
    "--connection-age",
    type=click.IntRange(1, 10**6),
    default=Config.connection_age,
    metavar="SECONDS",
    help="Ask clients to connect anew this often, so that replicas share the load.",
)
@option("--refits/--no-refits", default=True, help="Do due refits here, or leave them to `worker`.")
@click.option("--until-stdin-closes", is_flag=True, hidden=True, allow_from_autoenv=False)
def serve(until_stdin_closes: bool, **values: Any) -> None:
    """Run the service."""
    if until_stdin_closes:
        threading.Thread(target=_stop_with_stdin, daemon=True).start()
    for kind in ("api_key", "session_key", "prefix_key", "prefix_session_key"):
        values[f"{kind}s"] = _keys(values.pop(kind), values.pop(f"{kind}_file"))
    config = Config(cors_origins=words(values.pop("cors_origin")), **values)
    try:
        processes.run(config, _announce)
    except StartError as error:
        raise click.ClickException(str(error)) from None


def _stop_with_stdin() -> None:
    # Unbuffered, as a daemon thread that holds the buffer's lock aborts the interpreter's exit.
    while os.read(0, 4096):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _keys(given: tuple[str, ...], file: Path | None) -> tuple[str, ...]:
    """A flag or file that yields no key must not leave the service open."""
    sources = [*given, *([file.read_text("utf-8-sig", "replace")] if file else [])]
    if not all(words([source]) for source in sources):
        raise click.UsageError("A key, or a file of keys, is empty.")
    return words(sources)


def _announce(config: Config) -> None:
    """The first line ends with the gRPC address, for programs that start a service."""
    lines = [f"askless is serving on {config.address(config.port)}"]
    if config.http_port is not None:
        scheme = "https" if config.tls_cert else "http"
        lines.append(f"Connect and gRPC-Web are on {scheme}://{config.address(config.http_port)}")
    if config.metrics_port is not None:
        lines.append(f"Metrics are on http://{config.address(config.metrics_port)}/metrics")
    click.echo("\n".join(lines))
