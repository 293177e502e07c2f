"""`askless tally`."""

from pathlib import Path

import click

from askless import Client
from askless.names import places
from askless.text import printable, table
from askless.v1 import decision_pb2 as pb
from askless_service.cli.ballot_files import read_with_progress
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE, json_flag
from askless_service.cli.output import echo_json
from askless_service.cli.settings_options import RULES
from askless_service.formats.reading import Options


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--poll", help="The poll to count, in place of a FILE.")
@click.option("--rule", type=click.Choice(list(RULES)), default="borda", show_default=True)
@click.option(
    "--counting",
    type=click.Choice(["stated", "estimated"]),
    help="Only what voters said, or also an estimate of what they were not asked. "
    "By default the estimate, where questions left pairs unasked.",
)
@json_flag
@file_options
@with_client
def tally(
    client: Client,
    file: Path | None,
    poll: str | None,
    rule: str,
    counting: str | None,
    as_json: bool,
    options: Options,
) -> None:
    """Count a poll's ballots, or those of FILE, for which no server is needed."""
    if bool(file) == bool(poll):
        raise click.UsageError("Give either a FILE or --poll.")
    request = pb.TallyRequest(
        poll_id=poll, rule=RULES[rule], counting=counting and f"COUNTING_{counting.upper()}"
    )
    result = _count_file(file, options, request) if file else client.call(request)
    if as_json:
        echo_json(result)
    else:
        _describe(result, rule)


def _count_file(file: Path, options: Options, request: pb.TallyRequest) -> pb.TallyResponse:
    # Counting a poll should not wait for the engine to load.
    from askless_service.app.results.tallies import tally_profiles

    return tally_profiles(request, read_with_progress(file, options).profiles())


def _describe(result: pb.TallyResponse, rule: str) -> None:
    outcome, estimated = result.outcome, result.counting == pb.COUNTING_ESTIMATED
    how = f"{result.estimated_share:.1%} of pairs estimated" if estimated else "as stated"
    click.echo(f"{outcome.voter_count:,} voters, {rule}, {how}.\n")
    chances = outcome.win_probabilities
    rows = [
        [f"{place}.", id_, f"{outcome.scores[id_]:,.1f}", f"{chances.get(id_, 0):.1%}"]
        for place, id_ in zip(places(outcome.ranking), outcome.ranking.alternative_ids, strict=True)
    ]
    columns = 4 if estimated else 3
    header = ["", "alternative", "score", "chance to win"]
    click.echo(table(header[:columns], [row[:columns] for row in rows], left=2))
    winners = printable(", ".join(outcome.winner_ids)) or "none"
    click.echo(f"\n{'Tied winners' if len(outcome.winner_ids) > 1 else 'Winner'}: {winners}")
    click.echo(f"Condorcet winner: {printable(result.condorcet_winner_id) or 'none'}")
    if result.uncompared_ids:
        click.echo(f"Never compared, and so last: {printable(', '.join(result.uncompared_ids))}")
    if not chances:
        click.echo("Voters were not asked every pair, so this count may mislead. See --counting.")
    if outcome.approximate:
        click.echo("The search was cut short, so a better ranking may exist.")
