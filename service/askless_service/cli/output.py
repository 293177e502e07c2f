"""What the commands share in how they look."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import click
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from tqdm import tqdm

# Controls, line breaks, overrides of the direction of writing, and halves of surrogate pairs.
_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def progress_bar(what: str, total: int, unit: str, items: Iterable[Any] = ()) -> "tqdm[Any]":
    """On standard error, and only if that is a terminal."""
    return tqdm(items, what, total, leave=False, disable=None, unit=f" {unit}", unit_scale=True)


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal."""
    return _STEERING.sub(" ", text)


def echo_json(message: Message) -> None:
    click.echo(
        MessageToJson(
            message,
            sort_keys=True,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        )
    )


def echo_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text, and the others numbers."""
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        ]
        click.echo("  ".join(cells).rstrip())
