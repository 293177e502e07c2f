"""`askless worker`."""

import asyncio

import click

from askless_service.api.logs import start_logging
from askless_service.api.server import stop_signal
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime.context import Context, in_context
from askless_service.cli.store_options import FROM_ENVIRONMENT, with_store
from askless_service.store.location import Location


@click.command(context_settings=FROM_ENVIRONMENT)
@with_store
def worker(location: Location, json_logs: bool) -> None:
    """Do the refits that fall due, and serve nothing. It goes with `serve --no-refits`."""

    async def work(context: Context) -> None:
        await context.store.check()
        async with asyncio.TaskGroup() as tasks:
            stop, refits = stop_signal(), tasks.create_task(run_refits(context))
            click.echo("askless is doing refits")
            await stop.wait()
            refits.cancel()

    start_logging(json_logs)
    in_context(location, work)
