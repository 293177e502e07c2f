"""`askless fit`."""

from pathlib import Path

import click

import askless
from askless_service.app.runtime import limits
from askless_service.cli.ballot_files import read_with_progress
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE, json_flag
from askless_service.cli.output import echo_json
from askless_service.cli.settings_options import FAMILIES
from askless_service.formats.reading import Options


@click.command()
@click.argument("file", type=FILE)
@click.option("--family", type=click.Choice(list(FAMILIES)), default="thurstone", show_default=True)
@click.option(
    "--components",
    type=click.IntRange(1, limits.COMPONENTS),
    help="For a mixture. Chosen if not given.",
)
@click.option("--standard-errors", is_flag=True, help="For plackett-luce.")
@json_flag
@file_options
def fit(
    file: Path, family: str, components: int, standard_errors: bool, as_json: bool, options: Options
) -> None:
    """Fit a prior to FILE's ballots. No server is needed."""
    read = read_with_progress(file, options)
    fitted = askless.fit(read, family, components=components, standard_errors=standard_errors)
    if as_json:
        echo_json(fitted.message)
    else:
        click.echo(fitted)
