"""`askless polls`."""

from collections.abc import Iterator
from pathlib import Path

import click
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message

from askless import Client, Poll, Settings, Target
from askless.names import message, short_name, short_names
from askless.text import counted, printable, table
from askless.v1.poll_pb2 import BallotMode, ListPollsResponse
from askless_service.cli.ballot_files import echo_notes
from askless_service.cli.connection import with_client
from askless_service.cli.file_options import table_options
from askless_service.cli.flags import FILE, json_flag
from askless_service.cli.output import echo_json
from askless_service.cli.settings_options import FAMILIES, settings_options, strategy_flag
from askless_service.cli.target_options import target_options
from askless_service.formats.reading import Options, read_alternatives

_poll_id = click.argument("poll_id", metavar="ID")


@click.group()
def polls() -> None:
    """List, create, show, close and delete polls."""


@polls.command("list")
@click.option("--prefix", default="", help="Only polls whose ids start with this.")
@json_flag
@with_client
def list_polls(client: Client, prefix: str, as_json: bool) -> None:
    """List the polls that the key may see."""
    found = client.list_polls(prefix)
    if as_json:
        echo_json(ListPollsResponse(polls=found))
    elif found:
        rows = [(poll.id, poll.title, _state(poll), f"{poll.ballot_count:,}") for poll in found]
        click.echo(table(("id", "title", "state", "ballots"), rows, left=3))
    else:
        click.echo("There are no polls.")


@polls.command()
@_poll_id
@click.argument("names", metavar="[ALTERNATIVES]...", nargs=-1)
@click.option("--alternatives", "file", type=FILE, help="A table or JSON of them, with attributes.")
@click.option("--title", default="", help="What voters are asked.")
@settings_options
@target_options
@click.option("--close-when-settled", is_flag=True, help="Close the poll once its target is met.")
@strategy_flag
@click.option("--subset-size", type=click.IntRange(2, 2**31 - 1), help="Give each session so many.")
@click.option("--require-review", is_flag=True, help="Cast a ballot only once its voter approves.")
@click.option("--show-estimates", is_flag=True, help="Let voters' apps see guessed rankings.")
@click.option("--family", type=click.Choice(list(FAMILIES)), help="The kind of prior to learn.")
@click.option(
    "--ballot-mode",
    type=click.Choice(list(short_names(BallotMode))),
    help="What a voter's further ballot does to their earlier ones.",
)
@click.option("--refit", metavar="WHEN", help="on-change (the default), manual or a cron line.")
@click.option("--time-zone", default="", help="That of the cron line, if not UTC.")
@json_flag
@table_options
@with_client
def create(
    client: Client,
    poll_id: str,
    names: tuple[str, ...],
    file: Path | None,
    title: str,
    settings: Settings,
    target: Target | None,
    close_when_settled: bool,
    strategy: str | None,
    subset_size: int | None,
    require_review: bool,
    show_estimates: bool,
    family: str | None,
    ballot_mode: str | None,
    refit: str | None,
    time_zone: str,
    as_json: bool,
    options: Options,
) -> None:
    """Create a poll over ALTERNATIVES, or over those of a file."""
    if names and file:
        raise click.UsageError("Give either ALTERNATIVES or --alternatives.")
    if close_when_settled and target is None:
        raise click.UsageError("--close-when-settled needs --target-top.")
    if target is not None:
        target.close_when_settled = close_when_settled
    if read := file and read_alternatives(file, options):
        echo_notes(read.notes)
    more = message(
        Settings,
        strategy=strategy,
        subset_size=subset_size,
        require_review=require_review or None,
        show_estimates=show_estimates or None,
    )
    settings.MergeFrom(more)
    named = refit in (None, "on-change", "manual")
    schedule = {"mode": refit} if named else {"mode": "scheduled", "cron": refit}
    poll = client.create_poll(
        poll_id,
        read.alternatives if read else names,
        attributes=read.attributes if read else None,
        title=title,
        settings=settings,
        target=target,
        prior_family=family,
        ballot_mode=ballot_mode,
        refit=schedule | {"time_zone": time_zone},
    )
    _echo(
        poll,
        as_json,
        f"Created poll {poll.id}, with {counted(len(poll.alternatives), 'alternative')}.",
    )


@polls.command()
@_poll_id
@json_flag
@with_client
def show(client: Client, poll_id: str, as_json: bool) -> None:
    """Show a poll's state, settings and alternatives."""
    poll = client.get_poll(poll_id)
    _echo(poll, as_json, *_description(poll))


@polls.command()
@_poll_id
@json_flag
@with_client
def close(client: Client, poll_id: str, as_json: bool) -> None:
    """End the voting for good. The ballots stay, and can be counted."""
    poll = client.close_poll(poll_id)
    _echo(poll, as_json, f"Poll {poll.id} is closed, with {counted(poll.ballot_count, 'ballot')}.")


@polls.command()
@_poll_id
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_flag
@with_client
def delete(client: Client, poll_id: str, yes: bool, as_json: bool) -> None:
    """Erase a poll with its sessions, ballots and priors."""
    poll = client.get_poll(poll_id)
    if not yes:
        question = f"Delete poll {poll.id} and its {counted(poll.ballot_count, 'ballot')} for good?"
        click.confirm(printable(question), abort=True, err=True)
    client.delete_poll(poll_id)
    _echo(poll, as_json, f"Deleted poll {poll.id}.")


def _echo(poll: Poll, as_json: bool, *lines: str) -> None:
    if as_json:
        echo_json(poll)
    else:
        click.echo("\n".join(map(printable, lines)))


def _state(poll: Poll) -> str:
    return "closed" if poll.closed else "open"


def _description(poll: Poll) -> Iterator[str]:
    yield f"{poll.id}: {poll.title}" if poll.title else poll.id
    yield f"{_state(poll).title()}, with {counted(poll.ballot_count, 'ballot')}."
    if poll.prior_version:
        used = poll.refit_status.ballots_used
        yield f"Prior {poll.prior_version} is in use, from {counted(used, 'ballot')}."
    if poll.refit_status.last_error:
        yield f"The last refit failed: {poll.refit_status.last_error}"
    yield ""
    yield from _fields(poll, "", ("settings", "target", "prior_family", "refit", "ballot_mode"))
    if poll.attributes:
        yield "attributes: " + ", ".join(attribute.name for attribute in poll.attributes)
    for heading, listed in (
        ("Alternatives", poll.alternatives),
        ("Withdrawn", poll.withdrawn_alternatives),
    ):
        if listed:
            yield from ("", f"{heading}:")
        for one in listed:
            yield f"  {one.id}" + f"  {one.label}" * (one.label != one.id)


def _fields(outer: Message, path: str, only: tuple[str, ...] = ()) -> Iterator[str]:
    """A line for each field that is set, under its path in the API."""
    for field, value in outer.ListFields():
        if only and field.name not in only:
            continue
        if field.message_type:
            yield from _fields(value, f"{path}{field.name}.")
        elif field.enum_type:
            name = short_name(EnumTypeWrapper(field.enum_type), value)
            yield f"{path}{field.name}: {name or 'default'}"
        else:
            yield f"{path}{field.name}: {value}"
