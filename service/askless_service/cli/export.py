"""`askless export`."""

import io
import tempfile
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import click

from askless import Client
from askless_service.cli.backup_file import write_backup
from askless_service.cli.connection import with_client
from askless_service.cli.flags import NEW_FILE
from askless_service.formats.writing import ExportFormat, write_ballots

_Format = ExportFormat | Literal["backup"]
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
    type=click.Choice(["backup", *get_args(ExportFormat)]),
    help="By default that of the file's suffix, and for any other suffix a backup.",
)
@with_client
def export(client: Client, poll: str, output: Path, kind: _Format | None) -> None:
    """Write a poll's ballots, or a backup of the whole poll that `import` restores."""
    kind = kind or _BY_SUFFIX.get(output.suffix.lower(), "backup")
    try:
        # An export that fails leaves the file before it as it was. Only its owner can read it.
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".askless-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                _write(client, poll, kind, file)
            draft.replace(output)
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output} ({kind}).")


def _write(client: Client, poll_id: str, kind: _Format, file: BinaryIO) -> None:
    if kind == "backup":
        write_backup(client, poll_id, file)
        return
    poll = client.get_poll(poll_id)
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        # The other formats have no mark for an unfinished ballot, which would then count as cast.
        ballots = client.each_ballot(poll_id, include_unfinished=kind == "jsonl")
        write_ballots(text, kind, poll, ballots)
