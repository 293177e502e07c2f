"""`askless sessions`."""

import click
from google.protobuf.message import Message

from askless import Client
from askless.names import short_name
from askless.text import table
from askless.v1.elicitation_pb2 import SessionState
from askless.v1.poll_pb2 import ListSessionsResponse
from askless_service.cli.connection import with_client
from askless_service.cli.flags import json_flag
from askless_service.cli.output import echo_json

_STATES = [short_name(SessionState, state) for state in SessionState.values() if state]


@click.command()
@click.option("--poll", required=True, help="The poll whose sessions to list.")
@click.option("--state", type=click.Choice(_STATES), help="Only those in this state.")
@json_flag
@with_client
def sessions(client: Client, poll: str, state: str | None, as_json: bool) -> None:
    """List a poll's sessions, finished or not, oldest first."""
    found = client.list_sessions(poll, state)
    if as_json:
        echo_json(ListSessionsResponse(sessions=found))
        return
    rows = [
        [
            one.id,
            one.voter_id,
            short_name(SessionState, one.state),
            _time(one, "create_time"),
            _time(one, "update_time"),
            str(one.questions_answered),
        ]
        for one in found
    ]
    header = ["session", "voter", "state", "started (UTC)", "changed (UTC)", "answers"]
    click.echo(table(header, rows, left=5))


def _time(session: Message, field: str) -> str:
    known = session.HasField(field)
    return f"{getattr(session, field).ToDatetime():%Y-%m-%d %H:%M:%S}" if known else ""
