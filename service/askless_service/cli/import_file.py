"""`askless import`."""

import hashlib
from pathlib import Path

import click

from askless import AsklessError, Client
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import file_options
from askless_service.cli.output import FILE, printable, progress_bar
from askless_service.formats.reading import BallotFile, Options, read_ballots


@click.command("import")
@click.argument("file", type=FILE)
@click.option("--poll", required=True, help="The poll to add to. It is made if need be.")
@file_options
@with_client
def import_file(client: Client, file: Path, poll: str, options: Options) -> None:
    """Add FILE's ballots to a poll, all of them or none. The same ballots again add nothing."""
    with progress_bar("Reading", file.stat().st_size, "B") as bar:
        read = read_ballots(file, options, bar.update)
    if not len(read.ballots):
        raise click.ClickException(f"{file} holds no ballots.")
    try:
        client.create_poll(poll, read.alternatives, title=read.title)
    except AsklessError as error:
        if error.reason != "POLL_EXISTS":
            raise
    existing = client.get_poll(poll)
    _check_alternatives(read, {alternative.id for alternative in existing.alternatives})
    with progress_bar("Sending", len(read.ballots), "ballots", read.ballots) as ballots:
        count = client.add_ballots(poll, ballots, import_id=_fingerprint(read))
    blank = f" {read.blank:,} blank ones were left out." if read.blank else ""
    click.echo(
        f"Poll {printable(poll)} has {count:,} ballots, "
        f"{count - existing.ballot_count:,} of them new.{blank}"
    )


def _check_alternatives(read: BallotFile, known: set[str]) -> None:
    """A file that lists other alternatives is most likely meant for another poll."""
    if strays := [one.id for one in read.alternatives if one.id not in known]:
        raise click.ClickException(
            f"The poll has no alternative {strays[0]!r}, which the file has."
        )


def _fingerprint(read: BallotFile) -> str:
    """Of the ballots rather than the bytes, so that saving a file again changes nothing."""
    hashed = hashlib.sha256()
    for ballot in read.ballots:
        hashed.update(ballot.SerializeToString() + b"\n")
    return hashed.hexdigest()
