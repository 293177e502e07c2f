"""What the commands share in how they look."""

from collections.abc import Iterable
from typing import Any

import click
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from tqdm import tqdm


def progress_bar(what: str, total: int, unit: str, items: Iterable[Any] = ()) -> "tqdm[Any]":
    """On standard error, and only if that is a terminal."""
    return tqdm(items, what, total, leave=False, disable=None, unit=f" {unit}", unit_scale=True)


def echo_json(message: Message) -> None:
    click.echo(
        MessageToJson(
            message,
            sort_keys=True,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        )
    )
