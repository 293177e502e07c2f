"""`askless tally`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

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
from askless_service.cli.settings_options import RULES, seats_flag
from askless_service.formats.reading import Options


def _pairs(_context: click.Context, _flag: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs = [one.split("=", 1) for one in given]
    if any(len(pair) < 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("each needs an =, with something else before it each time.")
    return dict(pairs)


def _shares(
    _context: click.Context, _flag: click.Parameter, given: Sequence[str]
) -> dict[str, float]:
    """A value may hold an = itself, so the share is what follows the last."""
    try:
        shares = {value: float(share) for value, share in (one.rsplit("=", 1) for one in given)}
    except ValueError:
        raise click.BadParameter("each must be like north=0.4.") from None
    if len(shares) < len(given):
        raise click.BadParameter("a value is given twice.")
    return shares


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--poll", default="", help="The poll to count, in place of a FILE.")
@click.option("--rule", type=click.Choice(list(RULES)), help="By default the target's, else borda.")
@seats_flag
@click.option(
    "--counting",
    type=click.Choice(["stated", "estimated"]),
    help="Only what voters said, or also an estimate of what they were not asked. "
    "By default the estimate, where questions left pairs unasked.",
)
@click.option(
    "--scope",
    type=click.Choice(["voters", "population"]),
    help="Whom intervals and chances are about: these voters, or those of whom they are a sample.",
)
@click.option(
    "--top", type=click.IntRange(1), help="Give each one's chance of this many top places."
)
@click.option(
    "--where",
    metavar="TAG=VALUE",
    multiple=True,
    callback=_pairs,
    help="Count only the voters with this tag. Repeat it for more.",
)
@click.option("--group-by", metavar="TAG", default="", help="Also count each value of this tag.")
@click.option(
    "--group-weight",
    "group_weights",
    metavar="VALUE=SHARE",
    multiple=True,
    callback=_shares,
    help="A group's share of the whole result. Repeat it for each that is to count.",
)
@json_flag
@file_options
@with_client
def tally(
    client: Client,
    file: Path | None,
    poll: str,
    rule: str | None,
    seats: int | None,
    counting: Literal["stated", "estimated"] | None,
    scope: Literal["voters", "population"] | None,
    top: int | None,
    where: dict[str, str],
    group_by: str,
    group_weights: dict[str, float],
    as_json: bool,
    options: Options,
) -> None:
    """Count a poll's ballots, or those of FILE, for which no server is needed."""
    if bool(file) == bool(poll):
        raise click.UsageError("Give either a FILE or --poll.")
    how: dict[str, Any] = {"counting": counting, "scope": scope, "top_k": top, "seats": seats}
    how |= {"where": where, "group_by": group_by, "group_weights": group_weights}
    if file:
        options = options.with_tags([*where, group_by])
        result = askless.tally(read_with_progress(file, options), rule or "borda", **how)
    else:
        counted = client.tally(poll, rule=rule, **how)
        result = TallyResult(counted, short_name(Rule, counted.rule))
    if as_json:
        echo_json(result.message)
    else:
        click.echo(result)
