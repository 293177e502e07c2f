"""The flags of every command that takes a target."""

import functools
from collections.abc import Callable
from typing import Any

import click

from askless import Target
from askless.names import message
from askless_service.cli.flags import Result, with_flags

_FLAGS = (
    click.option(
        "--target-top",
        type=click.IntRange(0, 2**31 - 1),
        metavar="K",
        help="Ask what settles the group's best K, or with 0 its whole order.",
    ),
    click.option(
        "--target-rule",
        type=click.Choice(["borda", "copeland", "schulze"]),
        help="The rule by which they are best.",
    ),
    click.option(
        "--target-scope",
        type=click.Choice(["population", "voters"]),
        help="Whose result it is to be: that of the voters' population, or their own.",
    ),
    click.option("--confidence", type=float, help="How sure the target must be, if not 0.95."),
    click.option("--tolerance", type=float, help="The share below which a lead is a tie."),
)


def target_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as one argument, `target: Target | None`."""

    @functools.wraps(command)
    def gathered(*args: Any, **values: Any) -> Result:
        fields = {
            "top_k": values.pop("target_top"),
            "rule": values.pop("target_rule"),
            "scope": values.pop("target_scope"),
            "confidence": values.pop("confidence"),
            "tolerance": values.pop("tolerance"),
        }
        given = any(value is not None for value in fields.values())
        if given and fields["top_k"] is None:
            raise click.UsageError("A target needs --target-top: K for the best K, or 0 for all.")
        return command(*args, target=message(Target, **fields) if given else None, **values)

    return with_flags(_FLAGS, gathered)
