"""`askless tally`."""

from pathlib import Path
from typing import Any

import click

import askless
from askless import Client, TallyResult
from askless.names import short_name
from askless.v1.target_pb2 import Rule
from askless_service.cli.ballot_files import read_with_progress
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE, json_flag
from askless_service.cli.output import echo_json
from askless_service.cli.tally_options import tally_options
from askless_service.formats.reading import Options


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--poll", default="", help="The poll to count, in place of a FILE.")
@tally_options
@json_flag
@file_options
@with_client
def tally(
    client: Client,
    file: Path | None,
    poll: str,
    rule: str | None,
    as_json: bool,
    options: Options,
    **how: Any,
) -> None:
    """Count a poll's ballots, or those of FILE, for which no server is needed."""
    if bool(file) == bool(poll):
        raise click.UsageError("Give either a FILE or --poll.")
    if file:
        options = options.with_tags([*how["where"], how["group_by"]])
        result = askless.tally(read_with_progress(file, options), rule or "borda", **how)
    else:
        counted = client.tally(poll, rule=rule, **how)
        result = TallyResult(counted, short_name(Rule, counted.rule))
    if as_json:
        echo_json(result.message)
    else:
        click.echo(result)
