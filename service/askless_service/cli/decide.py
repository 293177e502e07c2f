"""`askless decide`."""

from pathlib import Path

import click

from askless import Client
from askless.names import short_name
from askless.text import table
from askless.v1.decision_pb2 import DecideResponse, ListDecisionsResponse, Rule
from askless_service.cli.ballot_files import echo_notes
from askless_service.cli.connection import with_client
from askless_service.cli.explanation import explained, made_at
from askless_service.cli.file_options import table_options
from askless_service.cli.flags import FILE, json_flag, named_numbers
from askless_service.cli.output import echo_json
from askless_service.cli.settings_options import RULES
from askless_service.formats.reading import Options, read_alternatives


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--poll", required=True, help="The poll whose voters decide.")
@click.option("--id", "decision_id", default="", help="Keep the decision under this id.")
@click.option("--rule", type=click.Choice(list(RULES)), help="[default: borda]")
@click.option("--confidence", type=float, help="If the winner is less sure, name voters to ask.")
@click.option(
    "--weight",
    "weights",
    metavar="VOTER=N",
    multiple=True,
    callback=named_numbers,
    help="Count only the voters so named. Repeat it.",
)
@click.option("--group-by", metavar="TAG", default="", help="The tag that --group-weight is of.")
@click.option(
    "--group-weight",
    "group_weights",
    metavar="VALUE=N",
    multiple=True,
    callback=named_numbers,
    help="A group's share of the vote. Repeat it.",
)
@click.option("--override", metavar="SESSION", multiple=True, help="Count it for its voter.")
@click.option("--recount", is_flag=True, help="Make the kept decision again, as of now.")
@click.option("--keep-as", metavar="ID", default="", help="Keep that recount too.")
@click.option("--list", "listing", is_flag=True, help="List the kept decisions.")
@click.option("--votes", is_flag=True, help="Also show every voter's ranking.")
@click.option("--brief", is_flag=True, help="Give no reasons, which is quicker with many voters.")
@json_flag
@table_options
@with_client
def decide(
    client: Client,
    file: Path | None,
    poll: str,
    decision_id: str,
    rule: str | None,
    confidence: float | None,
    weights: dict[str, float],
    group_by: str,
    group_weights: dict[str, float],
    override: tuple[str, ...],
    recount: bool,
    keep_as: str,
    listing: bool,
    votes: bool,
    brief: bool,
    as_json: bool,
    options: Options,
) -> None:
    """Let a poll's voters' models decide among the alternatives in FILE, and explain the outcome.

    FILE is a table or JSON with a name and the poll's attributes for each alternative. Without
    it, --id shows a kept decision.
    """
    if listing == bool(file or decision_id):
        raise click.UsageError("Give a FILE, the --id of a kept decision, or --list.")
    if not file and any((rule, confidence, weights, group_by, group_weights, override)):
        raise click.UsageError("The rule, the confidence and the electorate go with a FILE.")
    if (recount or keep_as) and (file or listing):
        raise click.UsageError("--recount and --keep-as go with --id alone.")
    if listing:
        _echo_list(client.list_decisions(poll), as_json)
        return
    if file:
        read = read_alternatives(file, options, client.get_poll(poll).attributes)
        echo_notes(read.notes)
        decision = client.decide(
            poll,
            read.alternatives,
            rule=rule,
            weights=weights or None,
            group_by=group_by,
            group_weights=group_weights or None,
            explain=not brief,
            overrides=override,
            decision_id=decision_id,
            confidence=confidence or 0.0,
        )
        if brief and not (as_json or decision_id):
            decision.MergeFrom(
                DecideResponse(rule=RULES[rule or "borda"], alternatives=read.alternatives)
            )
    else:
        decision = client.get_decision(poll, decision_id, recount=recount, keep_as=keep_as)
        if brief:
            del decision.predictions[:]
    if as_json:
        echo_json(decision)
    else:
        click.echo(explained(decision, votes=votes))


def _echo_list(decisions: list[DecideResponse], as_json: bool) -> None:
    if as_json:
        echo_json(ListDecisionsResponse(decisions=decisions))
        return
    rows = [
        (
            made_at(one),
            one.decision_id,
            short_name(Rule, one.rule),
            ", ".join(one.outcome.winner_ids),
            f"{max(one.outcome.win_probabilities[id_] for id_ in one.outcome.winner_ids):.1%}",
        )
        for one in decisions
    ]
    header = ("made", "id", "rule", "winner", "chance")
    click.echo(table(header, rows, left=4) if rows else "The poll has kept no decisions.")
