"""`askless refit`."""

import click

from askless import Client
from askless.text import counted
from askless_service.cli.connection import with_client
from askless_service.cli.flags import json_flag
from askless_service.cli.output import echo_json


@click.command()
@click.option("--poll", required=True, help="The poll to refit.")
@json_flag
@with_client
def refit(client: Client, poll: str, as_json: bool) -> None:
    """Refit a poll's prior now and wait for it, as an outside scheduler would."""
    fit = client.fit_prior(poll)
    used = counted(fit.ballots_used, "ballot")
    if as_json:
        echo_json(fit)
    elif fit.prior.version:
        unfinished = "" if fit.converged else " The fit had not converged."
        click.echo(f"Prior {fit.prior.version} is in use, from {used}.{unfinished}")
    else:
        click.echo(f"With {used}, there are too few for a prior to be used.")
