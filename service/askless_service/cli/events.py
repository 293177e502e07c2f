"""`askless events`."""

import json

import click
from google.protobuf.json_format import MessageToDict

from askless import Client
from askless_service.cli.connection import with_client


@click.command()
@click.option("--poll", required=True, help="The poll whose events to print.")
@click.option("--cursor", default="", help='Go on after the event with this cursor, or from "now".')
@click.option("-f", "--follow", is_flag=True, help="Wait for new events, until interrupted.")
@with_client
def events(client: Client, poll: str, cursor: str, follow: bool) -> None:
    """Print what has happened in a poll, as one line of JSON for each event."""
    for event in client.each_event(poll, cursor, follow=follow):
        click.echo(json.dumps(MessageToDict(event, preserving_proto_field_name=True)))
