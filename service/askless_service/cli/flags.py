"""What the commands share in declaring and reading their flags."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

Result = TypeVar("Result")

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
# What an int32 of a request can hold.
COUNT = click.IntRange(1, 2**31 - 1)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_flags(
    flags: Sequence[Callable[[Any], Any]], command: Callable[..., Result]
) -> Callable[..., Result]:
    """As if the flags stood above the command as decorators, in this order."""
    for flag in reversed(flags):
        command = flag(command)
    return command


def words(values: Iterable[str]) -> tuple[str, ...]:
    """One value may hold several, between commas or spaces."""
    return tuple(word for value in values for word in value.replace(",", " ").split())


def named_numbers(
    _context: click.Context, _flag: click.Parameter, values: Iterable[str]
) -> dict[str, float]:
    """The callback of a repeated flag whose values are NAME=NUMBER. A name may hold a = too."""
    found: dict[str, float] = {}
    for value in values:
        name, equals, number = value.rpartition("=")
        if not equals or name in found:
            raise click.BadParameter(f"{value!r} is not NAME=NUMBER with a name of its own.")
        found[name] = number_in(number)
    return found


def number_in(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.") from None
