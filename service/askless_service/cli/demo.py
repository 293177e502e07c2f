"""`askless demo`."""

import signal
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from askless_service.demo.backend import Backend


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--open/--no-open", "opens", default=True, help="Open the page in a browser.")
def demo(port: int, opens: bool) -> None:
    """Rank a made-up poll in your browser. Nothing is kept."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        backend = Backend(port)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on port {port}: {error.strerror}.") from None
    click.echo("Starting. The first run compiles the engine, which takes a while.", err=True)
    with suppress(KeyboardInterrupt), backend, backend.with_service():
        click.echo(f"Press Ctrl+C to stop. The demo is at {backend.url}")
        if opens:
            # A browser in the terminal blocks until it is closed, and needs the page served.
            threading.Thread(target=webbrowser.open, args=[backend.url], daemon=True).start()
        backend.serve_forever()
