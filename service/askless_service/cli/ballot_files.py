"""Reading a ballot file for a command."""

from collections.abc import Iterable
from pathlib import Path

import click

from askless.text import printable
from askless_service.cli.output import progress_bar
from askless_service.formats.file_ballots import blank_note
from askless_service.formats.reading import BallotFile, Options, read_ballots


def read_with_progress(path: Path, options: Options) -> BallotFile:
    """Shows progress, and says how the file was read. Refuses an empty file."""
    with progress_bar("Reading", path.stat().st_size, "B") as bar:
        read = read_ballots(path, options, bar.update)
    click.echo(printable(read.summary), err=True)
    echo_notes([*read.notes, *blank_note(read.blank)])
    if not len(read.ballots):
        raise click.ClickException(f"{path} holds no ballots.")
    return read


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {printable(note)}", err=True)
