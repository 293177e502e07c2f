"""The flags of every command that reads a ballot file."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import click

from askless_service.cli.flags import Result, with_flags
from askless_service.formats.options import (
    DecimalMark,
    Format,
    LeftOut,
    Options,
    Overvote,
    Role,
    Values,
)


def _known_encoding(_context: click.Context, _flag: click.Parameter, name: str) -> str:
    try:
        " ".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try cp1252 or utf-16.") from None
    return name


def _mapping(_context: click.Context, _flag: click.Parameter, given: str | None) -> object:
    """JSON, or the file that holds it."""
    try:
        inline = given is None or given.lstrip().startswith("{")
        mapping = json.loads(given or "{}" if inline else Path(given or "").read_bytes())
        Options().with_columns(mapping)
    except (OSError, ValueError) as error:
        raise click.BadParameter(str(error)) from None
    return mapping


_RANKING_ROLES: dict[Role, str] = {
    "voter": "The column that says whose a row is.",
    "count": "The column that says how many voters a row stands for.",
    "place": "A column of names. Repeat it, best first, or name one that holds whole orders.",
    "rank": "A column of ranks or scores, headed by its alternative. Repeat it.",
    "alternative": "The column of names, where each row has one alternative.",
    "task": "The column that tells a voter's questions apart.",
    "tag": "A column that describes the voter, and becomes a tag. Repeat it for more.",
}
_QUESTION_ROLES: dict[Role, str] = {
    "shown": "A column with one of those shown. Repeat it, or name one that holds them all.",
    "best": "The column with the winner, or the best of those shown.",
    "worst": "The column with the loser, or the worst of those shown.",
    "wins": "A column with the wins of one of those shown. Repeat it, in their order.",
    "ties": "The column that says whether, or how often, those shown tied.",
}
_BALLOT_FLAGS = (
    click.option(
        "--unranked",
        type=click.Choice(get_args(LeftOut)),
        help="What it means to leave an alternative out, where the file does not say.",
    ),
    click.option("--question", help="Which question of a survey: its number or part of its text."),
    click.option(
        "--values",
        type=click.Choice(get_args(Values)),
        help="What a table's numbers are: ranks (1 is best), scores (most is best), "
        "the alternatives' names, or positions among those shown.",
    ),
    click.option(
        "--overvote",
        type=click.Choice(get_args(Overvote)),
        help="Pass over a rank with several names (the default), or end the ballot there.",
    ),
    click.option("--blank", metavar="TEXT", multiple=True, help="A cell that means no answer."),
    click.option(
        "--columns",
        metavar="JSON",
        callback=_mapping,
        help='Several roles at once, like {"best": "won", "worst": "lost"}, or a file of that.',
    ),
    click.option(
        "--file-format",
        type=click.Choice(get_args(Format)),
        help="The file's format, if its content is misjudged.",
    ),
)
_TABLE_FLAGS = (
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a table's column out."),
    click.option(
        "--header",
        type=click.IntRange(0),
        metavar="LINE",
        help="The line of a table's header, or 0 if it has none.",
    ),
    click.option("--sheet", help="Which sheet of a workbook."),
    click.option(
        "--decimal",
        type=click.Choice(get_args(DecimalMark)),
        help="The decimal mark, for numbers like 1,234.",
    ),
    click.option(
        "--encoding",
        default=Options.encoding,
        callback=_known_encoding,
        help="The text's encoding, if not UTF-8.",
    ),
)


def _role_flags(roles: dict[Role, str]) -> list[Callable[[Any], Any]]:
    return [
        click.option(f"--{role}", metavar="COLUMN", multiple=True, help=meaning)
        for role, meaning in roles.items()
    ]


def _with_options(
    flags: Sequence[Callable[[Any], Any]], command: Callable[..., Result]
) -> Callable[..., Result]:
    @functools.wraps(command)
    def gathered(*args: Any, **values: Any) -> Result:
        given = {field.name: values.pop(field.name, field.default) for field in fields(Options)}
        options = Options(**given).with_columns(values.pop("columns", {}))
        return command(*args, options=options, **values)

    return with_flags(flags, gathered)


def file_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as one argument, `options: Options`."""
    return _with_options(
        [*_BALLOT_FLAGS, *_role_flags(_RANKING_ROLES | _QUESTION_ROLES), *_TABLE_FLAGS], command
    )


def rankings_file_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """As `file_options`, for a command that reads only rankings."""
    return _with_options([*_BALLOT_FLAGS, *_role_flags(_RANKING_ROLES), *_TABLE_FLAGS], command)


def table_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """As `file_options`, for a command that reads only a list of alternatives."""
    return _with_options(_TABLE_FLAGS, command)
