"""`askless demo`."""

import re
import signal
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from askless import Client
from askless.text import printable
from askless_service.cli.connection import with_client
from askless_service.demo.backend import Backend
from askless_service.demo.holidays import TITLE
from askless_service.demo.links import link, obstacle
from askless_service.demo.made_up import made_up_service


def _url(_context: click.Context, _flag: click.Parameter, url: str) -> str:
    if url and not re.fullmatch(r"https?://[\w.:\[\]-]+[\w./~-]*", url, re.ASCII):
        raise click.BadParameter("It should look like http://192.168.1.5:8080.")
    return url.rstrip("/")


@click.command()
@click.option("--host", default="127.0.0.1", help="This machine's address, for other devices.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--open/--no-open", "opens", default=True, help="Open the made-up poll in a browser.")
@click.option("--poll", "poll_id", default="", help="Serve the page for this real poll.")
@click.option("--voter", "voters", multiple=True, help="Print this voter's link. Repeat it.")
@click.option("--service-url", default="", callback=_url, help="Where browsers reach the service.")
@click.option("--page-url", default="", callback=_url, help="Where they reach the page, by proxy.")
@with_client
def demo(
    client: Client,
    host: str,
    port: int,
    opens: bool,
    poll_id: str,
    voters: tuple[str, ...],
    service_url: str,
    page_url: str,
) -> None:
    """Rank a made-up poll in your browser, of which nothing is kept. Or vote in a real --poll."""
    if poll_id and not (service_url and port):
        raise click.UsageError(
            "--poll needs --service-url, which is the service's --http-port, and a --port for the"
            " page, which the service's --cors-origin names."
        )
    if not poll_id and (voters or service_url or page_url):
        raise click.UsageError("--voter, --service-url and --page-url go with --poll.")
    if host in ("", "0.0.0.0") and not page_url:
        raise click.UsageError("--host goes into links, so give the address that others use.")
    # Leaving by an exception stops the throw-away service. Under nohup, SIGHUP stays ignored.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: sys.exit())
    try:
        backend = Backend(host, port)
    except OSError as error:
        message = f"Cannot listen on port {port} of {host}: {error.strerror}."
        raise click.ClickException(message) from None
    with suppress(KeyboardInterrupt), backend:
        if poll_id:
            _serve_real(backend, client, poll_id, voters, service_url, page_url or backend.url)
        else:
            _serve_made_up(backend, opens)


def _serve_made_up(backend: Backend, opens: bool) -> None:
    click.echo("Starting. The first run compiles the engine, which takes a while.", err=True)
    with made_up_service(backend) as (service_url, routes):
        click.echo(f"Press Ctrl+C to stop. The demo is at {backend.url}")
        if opens:
            # A browser in the terminal blocks until it is closed, and needs the page served.
            threading.Thread(target=webbrowser.open, args=[backend.url], daemon=True).start()
        backend.serve(service_url, TITLE, routes)


def _serve_real(
    backend: Backend,
    client: Client,
    poll_id: str,
    voters: tuple[str, ...],
    service_url: str,
    page_url: str,
) -> None:
    title = client.get_poll(poll_id).title or "Which do you prefer?"
    if problem := obstacle(page_url, service_url):
        raise click.ClickException(problem)
    for voter in voters:
        click.echo(f"{printable(voter)}\t{link(client, page_url, poll_id, voter)}")
    click.echo(f"Press Ctrl+C to stop. A voter's link is {page_url}/#SESSION_TOKEN", err=True)
    backend.serve(service_url, title, {})
