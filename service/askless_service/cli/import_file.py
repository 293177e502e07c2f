"""`askless import`."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import click

from askless import Alternative, AsklessError, Ballot, Client, Poll
from askless.text import counted, printable
from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE
from askless_service.cli.backup_file import is_backup, restore_backup
from askless_service.cli.ballot_files import echo_notes, read_with_progress
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE
from askless_service.cli.output import progress_bar
from askless_service.cli.overlap import Overlap, with_stand_ins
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
@click.option(
    "--overlap",
    type=click.Choice(["skip", "add"]),
    help="Where FILE holds all of an earlier import: skip those ballots, or add them again.",
)
@file_options
@with_client
def import_file(
    client: Client,
    file: Path | None,
    poll: str | None,
    alternatives: Path | None,
    import_id: str | None,
    overlap: str | None,
    options: Options,
) -> None:
    """Add FILE's ballots to a poll, all of them or none. The same ballots again add nothing.

    If FILE is a backup from `askless export`, restore that whole poll.
    """
    if file and not alternatives and is_backup(file):
        restored = client.get_poll(restore_backup(client, file, poll))
        held = counted(restored.ballot_count, "ballot")
        click.echo(f"Restored poll {printable(restored.id)}, with {held}.")
        return
    if not poll or not (file or alternatives):
        raise click.UsageError("Give --poll, and a FILE of ballots or --alternatives.")
    wanted, read = Poll(id=poll), read_with_progress(file, options) if file else None
    if read:
        wanted.title = read.title
    if alternatives:
        table = read_alternatives(alternatives, options)
        echo_notes(table.notes)
        wanted.MergeFrom(Poll(alternatives=table.alternatives, attributes=table.attributes))
    elif read:
        wanted.MergeFrom(Poll(alternatives=read.alternatives, attributes=read.attributes))
        wanted.ballot_mode = read.ballot_mode
    existing, made = _make_or_find(client, wanted, read.withdrawn if read else [])
    if alternatives and not made and _described(existing) != _described(wanted):
        raise click.ClickException(f"Poll {printable(poll)} exists, with other alternatives.")
    if not read:
        click.echo(
            f"Poll {printable(poll)} has {counted(len(existing.alternatives), 'alternative')}."
        )
        return
    known = {one.id for one in [*existing.alternatives, *existing.withdrawn_alternatives]}
    # A file that lists other alternatives is most likely meant for another poll.
    if strays := [one.id for one in [*read.alternatives, *read.withdrawn] if one.id not in known]:
        raise click.ClickException(
            f"The poll has no alternative {strays[0]!r}, which the file has."
        )
    ballots, count = _as_offered(read, existing), existing.ballot_count
    replaces, origin = False, ""
    if count and (overlap or ("add" if import_id else "")) != "add":
        repeated = _overlap(client, existing, read, skip=bool(overlap))
        ballots, origin = repeated.removed_from(ballots), repeated.origin
        replaces = bool(overlap and repeated.outdated)
    if (first := next(ballots, None)) is not None:
        import_id = import_id or _fingerprint(read)
        ballots = with_stand_ins(chain([first], ballots), import_id, origin)
        with progress_bar("Sending", len(read.ballots), "ballots", ballots) as sent:
            count = client.add_ballots(poll, sent, import_id=import_id)
    # Only what the poll now has a later state of, so no failure loses a session, and a repeat
    # finishes an interrupted run.
    for voter_id in _overlap(client, existing, read, skip=True).replaced if replaces else ():
        client.delete_voter(poll, voter_id)
    new = count - existing.ballot_count
    click.echo(f"Poll {printable(poll)} has {counted(count, 'ballot')}, {new:,} of them new.")


def _overlap(client: Client, poll: Poll, read: BallotFile, *, skip: bool) -> Overlap:
    """What earlier imports hold of the file. Where that is in doubt, the user must say `skip`."""
    repeated, retagged = Overlap(client, poll, read.ballots), False
    if repeated.tagged and not repeated.size:
        repeated, retagged = Overlap(client, poll, read.ballots, by_tags=False), True
    if skip or not repeated.size or not (repeated.others or retagged):
        return repeated
    held = f"all {repeated.size:,} ballots or answers" if repeated.size > 1 else "the one vote"
    raise click.ClickException(
        f"The file holds {held} of an earlier import, "
        f"{'with other tags, ' * retagged}and {repeated.others:,} more. "
        "If they are the same votes, as when an export has grown, add --overlap skip. "
        "If they are other votes that happen to be the same, add --overlap add."
    )


def _make_or_find(client: Client, wanted: Poll, withdrawn: list[Alternative]) -> tuple[Poll, bool]:
    fields = {name: getattr(wanted, name) for name in ("title", "attributes", "ballot_mode")}
    offered = {one.id for one in wanted.alternatives}
    gone = [one for one in withdrawn if one.id not in offered]
    try:
        made = client.create_poll(wanted.id, [*wanted.alternatives, *gone], **fields)
    except AsklessError as error:
        if error.reason != "POLL_EXISTS":
            raise
        return client.get_poll(wanted.id), False
    return client.update_poll(wanted.id, alternatives=wanted.alternatives) if gone else made, True


def _described(poll: Poll) -> dict[str, object]:
    return {one.id: (dict(one.numbers), dict(one.categories)) for one in poll.alternatives}


def _as_offered(read: BallotFile, poll: Poll) -> Iterator[Ballot]:
    """The file's ballots, saying outright what the file takes for granted and the poll does not.

    So an alternative that the file does not offer loses on none of them.
    """
    own, in_poll = [one.id for one in read.alternatives], [one.id for one in poll.alternatives]
    known = {*in_poll, *(one.id for one in poll.withdrawn_alternatives)}
    absent = sorted(known.difference(own))
    unknown = sorted(known.difference(own, (one.id for one in read.withdrawn)))
    differs = set(own) != set(in_poll) or unknown
    for ballot in read.ballots:
        ballot.amends |= read.ballot_mode == BALLOT_MODE_ACCUMULATE != poll.ballot_mode
        reviewed = [ballot.reviewed_ranking] if ballot.HasField("reviewed_ranking") else []
        for ranking in [*ballot.rankings, *reviewed] if differs else ():
            if ranking.HasField("offered_all_but"):
                ranking.offered_all_but.ids.extend(unknown)
            elif ranking.offered_ids or ranking.unranked == UNRANKED_UNKNOWN:
                continue
            elif len(absent) < len(own):
                listed = set(ranking.alternative_ids)
                ranking.offered_all_but.ids.extend(id_ for id_ in absent if id_ not in listed)
                ranking.offered_all_but.SetInParent()
            else:
                extras = (extra.id for extra in ballot.extra_alternatives)
                ranking.offered_ids.extend(sorted({*own, *extras, *ranking.alternative_ids}))
        yield ballot


def _fingerprint(read: BallotFile) -> str:
    """Of the ballots, in any order, so that sorting a file or saving it again changes nothing."""
    hashes = (
        hashlib.md5(ballot.SerializeToString(deterministic=True), usedforsecurity=False)
        for ballot in read.ballots
    )
    return f"file-{sum(int.from_bytes(hashed.digest()) for hashed in hashes):x}"
