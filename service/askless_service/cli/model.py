"""`askless model`."""

from collections.abc import Iterator

import click

from askless import Client, Limit
from askless.text import counted, printable
from askless.v1.poll_pb2 import VoterModel
from askless_service.cli.connection import with_client
from askless_service.cli.flags import json_flag, number_in
from askless_service.cli.output import echo_json


@click.command()
@click.option("--poll", required=True, help="The voter's poll.")
@click.option("--voter", required=True, help="Whose model.")
@click.option(
    "--points",
    type=(str, str, float),
    metavar="ATTRIBUTE VALUE N",
    multiple=True,
    help="What a number or a category is worth to the voter. Repeat it.",
)
@click.option(
    "--min",
    "lows",
    type=(str, float),
    metavar="ATTRIBUTE N",
    multiple=True,
    help="Never under this.",
)
@click.option(
    "--max",
    "highs",
    type=(str, float),
    metavar="ATTRIBUTE N",
    multiple=True,
    help="Never over this.",
)
@click.option(
    "--refuse", type=(str, str), metavar="ATTRIBUTE CATEGORY", multiple=True, help="Never this."
)
@click.option("--clear", is_flag=True, help="Drop what the voter stated before.")
@json_flag
@with_client
def model(
    client: Client,
    poll: str,
    voter: str,
    points: tuple[tuple[str, str, float], ...],
    lows: tuple[tuple[str, float], ...],
    highs: tuple[tuple[str, float], ...],
    refuse: tuple[tuple[str, str], ...],
    clear: bool,
    as_json: bool,
) -> None:
    """Show a voter's model. Any points and limits first replace all that they stated before."""
    limits = [
        *(Limit(attribute=name, min=value) for name, value in lows),
        *(Limit(attribute=name, max=value) for name, value in highs),
        *(Limit(attribute=name, refused_categories=[value]) for name, value in refuse),
    ]
    if points or limits or clear:
        numeric = {one.name for one in client.get_poll(poll).attributes if not one.categories}
        effects: dict[str, dict[str | float, float]] = {}
        for name, value, worth in points:
            level = number_in(value) if name in numeric else value
            effects.setdefault(name, {})[level] = worth
        found = client.set_voter_model(poll, voter, effects, limits)
    else:
        found = client.get_voter(poll, voter).model
    if as_json:
        echo_json(found)
    else:
        click.echo("\n".join(map(printable, _lines(found))) or "The voter has no model yet.")


def _lines(model: VoterModel) -> Iterator[str]:
    yield from (effect.summary for effect in model.effects)
    yield from (interaction.summary for interaction in model.interactions)
    for limit in model.limits:
        never = [f"under {limit.min:.12g}"] * limit.HasField("min")
        never += [f"over {limit.max:.12g}"] * limit.HasField("max")
        words = " or ".join([*never, *limit.refused_categories])
        yield f"{limit.attribute}, as the voter stated: never {words}."
    if model.comparisons:
        yield f"Learnt from {counted(model.comparisons, 'comparison')}."
        yield f"Expected to predict {model.accuracy:.0%} of the voter's choices."
