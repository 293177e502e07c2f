"""`askless report`."""

from pathlib import Path
from typing import Any

import click

from askless import Client
from askless_service.cli.connection import with_client
from askless_service.cli.flags import NEW_FILE
from askless_service.cli.tally_options import tally_options
from askless_service.report.page import report_page


@click.command()
@click.option("--poll", "poll_id", required=True, help="The poll to describe.")
@click.option("-o", "--output", type=NEW_FILE, default="report.html", show_default=True)
@tally_options
@with_client
def report(client: Client, poll_id: str, output: Path, **how: Any) -> None:
    """Write a poll's results as one web page, which needs no other file."""
    page = report_page(client, poll_id, **how)
    try:
        output.write_text(page, "utf-8")
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output}.")
