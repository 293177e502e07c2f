"""`askless import`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import click

from askless import AsklessError, Ballot, Client, Poll
from askless.text import printable
from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN
from askless_service.cli.backup_file import is_backup, restore_backup
from askless_service.cli.ballot_files import echo_notes, read_with_progress
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE
from askless_service.cli.output import progress_bar
from askless_service.formats.reading import BallotFile, Options, read_alternatives


@click.command("import")
@click.argument("file", type=FILE, required=False)
@click.option("--poll", help="The poll to add to. It is made if need be.")
@click.option(
    "--alternatives",
    type=FILE,
    help="Make the poll from this table or JSON of alternatives and their attributes.",
)
@click.option("--import-id", help="Tells apart files that hold the very same ballots.")
@file_options
@with_client
def import_file(
    client: Client,
    file: Path | None,
    poll: str | None,
    alternatives: Path | None,
    import_id: str | None,
    options: Options,
) -> None:
    """Add FILE's ballots to a poll, all of them or none. The same ballots again add nothing.

    If FILE is a backup from `askless export`, restore that whole poll.
    """
    if file and not alternatives and is_backup(file):
        restored = client.get_poll(restore_backup(client, file, poll))
        click.echo(
            f"Restored poll {printable(restored.id)}, with {restored.ballot_count:,} ballots."
        )
        return
    if not poll or not (file or alternatives):
        raise click.UsageError("Give --poll, and a FILE of ballots or --alternatives.")
    wanted, read = Poll(id=poll), read_with_progress(file, options) if file else None
    if read:
        wanted = Poll(
            id=poll, title=read.title, alternatives=read.alternatives, attributes=read.attributes
        )
    if alternatives:
        table = read_alternatives(alternatives, options)
        echo_notes(table.notes)
        wanted = Poll(
            id=poll,
            title=wanted.title,
            alternatives=table.alternatives,
            attributes=table.attributes,
        )
    existing, made = _make_or_find(client, wanted)
    if alternatives and not made and _described(existing) != _described(wanted):
        raise click.ClickException(f"Poll {printable(poll)} exists, with other alternatives.")
    if not read:
        click.echo(f"Poll {printable(poll)} has {len(existing.alternatives):,} alternatives.")
        return
    known = {alternative.id for alternative in existing.alternatives}
    # A file that lists other alternatives is most likely meant for another poll.
    if strays := [one.id for one in read.alternatives if one.id not in known]:
        raise click.ClickException(
            f"The poll has no alternative {strays[0]!r}, which the file has."
        )
    ballots = _as_offered(read) if len(read.alternatives) < len(known) else read.ballots
    with progress_bar("Sending", len(read.ballots), "ballots", ballots) as sent:
        count = client.add_ballots(poll, sent, import_id=import_id or _fingerprint(read))
    new = count - existing.ballot_count
    click.echo(f"Poll {printable(poll)} has {count:,} ballots, {new:,} of them new.")


def _make_or_find(client: Client, wanted: Poll) -> tuple[Poll, bool]:
    try:
        fields = {"title": wanted.title, "attributes": wanted.attributes}
        return client.create_poll(wanted.id, wanted.alternatives, **fields), True
    except AsklessError as error:
        if error.reason != "POLL_EXISTS":
            raise
    return client.get_poll(wanted.id), False


def _described(poll: Poll) -> dict[str, object]:
    return {one.id: (dict(one.numbers), dict(one.categories)) for one in poll.alternatives}


def _as_offered(read: BallotFile) -> Iterator[Ballot]:
    """For a file that knows only some of the poll's alternatives, so that the rest lose nothing."""
    own = [alternative.id for alternative in read.alternatives]
    for ballot in read.ballots:
        reviewed = [ballot.reviewed_ranking] if ballot.HasField("reviewed_ranking") else []
        for ranking in [*ballot.rankings, *reviewed]:
            if not ranking.offered_ids and ranking.unranked != UNRANKED_UNKNOWN:
                ranking.offered_ids.extend(own + [extra.id for extra in ballot.extra_alternatives])
        yield ballot


def _fingerprint(read: BallotFile) -> str:
    """Of the ballots, in any order, so that sorting a file or saving it again changes nothing."""
    hashes = (
        hashlib.md5(ballot.SerializeToString(deterministic=True), usedforsecurity=False)
        for ballot in read.ballots
    )
    return f"file-{sum(int.from_bytes(hashed.digest()) for hashed in hashes):x}"
