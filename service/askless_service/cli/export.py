"""`askless export`."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import click

from askless import Ballot, Client
from askless_service.cli.backup_file import write_backup
from askless_service.cli.connection import with_client
from askless_service.cli.flags import NEW_FILE
from askless_service.formats.table_writing import NotOneRankingError
from askless_service.formats.writing import ExportFormat, write_ballots, write_utilities

_Format = ExportFormat | Literal["backup", "utilities"]
_BY_SUFFIX: dict[str, _Format] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    **dict.fromkeys((".soc", ".soi", ".toc", ".toi"), "preflib"),
}


@click.command()
@click.option("--poll", required=True, help="The poll to export.")
@click.option("-o", "--output", required=True, type=NEW_FILE)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["backup", *get_args(ExportFormat), "utilities"]),
    help="By default that of the file's suffix, and for any other suffix a backup. "
    "questions is a CSV with a row for each question. csv has a row of ranks for each voter, "
    "or is questions in a best-and-worst poll or if ranks cannot hold the ballots. "
    "utilities is a CSV of each voter's.",
)
@with_client
def export(client: Client, poll: str, output: Path, kind: _Format | None) -> None:
    """Write a poll's ballots, its voters' utilities, or a backup that `import` restores."""
    kind = kind or _BY_SUFFIX.get(output.suffix.lower(), "backup")
    try:
        # An export that fails leaves the file before it as it was. Only its owner can read it.
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".askless-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                kind = _write(client, poll, kind, file, output.name)
            draft.replace(output)
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output} ({kind}).")


def _write(client: Client, poll_id: str, kind: _Format, file: BinaryIO, name: str) -> _Format:
    """The format that was written."""
    if kind == "backup":
        write_backup(client, poll_id, file)
        return kind
    poll = client.get_poll(poll_id)
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        if kind == "utilities":
            write_utilities(text, poll, client.each_voter(poll_id))
            return kind

        def write(kind: ExportFormat) -> ExportFormat:
            ballots = client.each_ballot(
                poll_id, include_unfinished=True, include_answers=kind == "questions"
            )
            marks_unfinished = kind in ("jsonl", "questions")
            write_ballots(text, kind, poll, ballots if marks_unfinished else _cast(ballots), name)
            return kind

        try:
            return write("questions" if kind == "csv" and poll.settings.ask_worst else kind)
        except NotOneRankingError:
            if kind != "csv":
                raise
        return write("questions")


def _cast(ballots: Iterable[Ballot]) -> Iterator[Ballot]:
    """Without the unfinished ones, for a format in which they would count as cast."""
    left_out = 0
    for ballot in ballots:
        if ballot.unfinished:
            left_out += ballot.count
        else:
            yield ballot
    if left_out:
        note = f"Unfinished sessions left out: {left_out:,}. For them, use --format questions."
        click.echo(note, err=True)
