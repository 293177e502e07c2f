"""`askless worker`."""

import asyncio
from contextlib import suppress

import click

from askless_service.api.config import Config, StartError
from askless_service.api.logs import start_logging
from askless_service.api.processes import serve_metrics
from askless_service.api.server import stop_signal
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime.context import Context, in_context
from askless_service.cli.store_options import FROM_ENVIRONMENT, option, with_store
from askless_service.store.base import StoreFullError
from askless_service.store.location import Location


@click.command(context_settings=FROM_ENVIRONMENT)
@with_store
@option("--metrics-port", type=click.IntRange(0, 65535), help="Serve Prometheus metrics here.")
@option("--host", default=Config.host, help="The address for the metrics.")
def worker(location: Location, json_logs: bool, metrics_port: int | None, host: str) -> None:
    """Do the refits that fall due, and take no calls. It goes with `serve --no-refits`."""
    lines = ["askless is doing refits"]

    async def work(context: Context) -> None:
        with suppress(StoreFullError):
            await context.store.check()
        async with asyncio.TaskGroup() as tasks:
            stop, refits = stop_signal(), tasks.create_task(run_refits(context))
            click.echo("\n".join(lines))
            await stop.wait()
            refits.cancel()

    start_logging(json_logs)
    if metrics_port is not None:
        config = Config(location, host)
        try:
            address = config.address(serve_metrics(config, metrics_port))
        except StartError as error:
            raise click.ClickException(str(error)) from None
        lines.append(f"Metrics are on http://{address}/metrics")
    in_context(location, work)
