"""The flags of every command that reads a ballot file."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_args

import click

from askless_service.cli.flags import Result, with_flags
from askless_service.formats.options import DecimalMark, Format, LeftOut, Options, Values


def _known_encoding(_context: click.Context, _flag: click.Parameter, name: str) -> str:
    try:
        " ".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try cp1252 or utf-16.") from None
    return name


_FLAGS = (
    click.option(
        "--unranked",
        type=click.Choice(get_args(LeftOut)),
        help="What it means to leave an alternative out, where the file does not say.",
    ),
    click.option("--question", help="Which question of a survey: its number or part of its text."),
    click.option(
        "--values",
        type=click.Choice(get_args(Values)),
        help="What a table's numbers are: ranks (1 is best), scores (most is best) or names.",
    ),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a table's column out."),
    click.option(
        "--file-format",
        type=click.Choice(get_args(Format)),
        help="The file's format, if its content is misjudged.",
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


def file_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as one argument, `options: Options`."""

    @functools.wraps(command)
    def gathered(*args: Any, **values: Any) -> Result:
        options = Options(**{field.name: values.pop(field.name) for field in fields(Options)})
        return command(*args, options=options, **values)

    return with_flags(_FLAGS, gathered)
