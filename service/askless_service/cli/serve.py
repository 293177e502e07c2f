"""`askless serve`."""

import logging
from pathlib import Path

import click
import platformdirs
import uvloop

from askless_service.api import server
from askless_service.store.location import Location


@click.command(context_settings={"auto_envvar_prefix": "ASKLESS", "show_default": True})
@click.option("--host", default="127.0.0.1", show_envvar=True, help="A loopback address.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=50051, show_envvar=True, help="0 picks one."
)
@click.option("--redis-url", show_envvar=True, help="Keep all state in this Redis.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    show_envvar=True,
    show_default="the user's data folder",
    help="Keep all state in SQLite, in this folder.",
)
def serve(host: str, port: int, redis_url: str | None, data_dir: Path | None) -> None:
    """Run the service."""
    if redis_url and data_dir:
        raise click.UsageError("Give --redis-url or --data-dir, not both.")
    location = Location(
        redis_url or (data_dir or platformdirs.user_data_path("askless")).absolute()
    )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        uvloop.run(
            server.serve(location, host, port, lambda at: click.echo(f"askless is serving on {at}"))
        )
    except server.StartError as error:
        raise click.ClickException(str(error)) from None
