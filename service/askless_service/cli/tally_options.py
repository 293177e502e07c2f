"""The flags that say how to count, named as the arguments of `Client.tally`."""

from collections.abc import Callable, Sequence

import click

from askless_service.cli.flags import COUNT, Result, named_numbers, with_flags
from askless_service.cli.settings_options import RULES, seats_flag


def _pairs(_context: click.Context, _flag: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs = [one.split("=", 1) for one in given]
    if any(len(pair) < 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("each needs an =, with something else before it each time.")
    return dict(pairs)


_FLAGS = (
    click.option(
        "--rule", type=click.Choice(list(RULES)), help="By default the target's, else borda."
    ),
    seats_flag,
    click.option(
        "--counting",
        type=click.Choice(["stated", "estimated"]),
        help="Only what voters said, or also an estimate of what they were not asked. "
        "By default the estimate, where questions left pairs unasked.",
    ),
    click.option(
        "--scope",
        type=click.Choice(["voters", "population"]),
        help="Whom intervals and chances are about: these voters, or the population they sample.",
    ),
    click.option(
        "--top",
        "top_k",
        type=COUNT,
        help="Give each one's chance of this many top places.",
    ),
    click.option(
        "--where",
        metavar="TAG=VALUE",
        multiple=True,
        callback=_pairs,
        help="Count only the voters with this tag. Repeat it for more.",
    ),
    click.option(
        "--group-by", metavar="TAG", default="", help="Also count each value of this tag."
    ),
    click.option(
        "--group-weight",
        "group_weights",
        metavar="VALUE=SHARE",
        multiple=True,
        callback=named_numbers,
        help="A group's share of the whole result. Repeat it for each that is to count.",
    ),
)


def tally_options(command: Callable[..., Result]) -> Callable[..., Result]:
    return with_flags(_FLAGS, command)
