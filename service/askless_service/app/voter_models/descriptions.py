"""A voter model as people read it: what each attribute is worth, in points and in words."""

from collections.abc import Sequence

from askless.v1 import poll_pb2 as pb
from askless_service.app.polls.attributes import in_words
from askless_service.app.polls.state import PollState
from askless_service.app.records.records_pb2 import StoredPrior
from askless_service.app.voter_models.population import population_of
from askless_service.engine.voters.effects import (
    AttributeEffect,
    Gain,
    Interaction,
    Stretch,
    description,
)
from askless_service.engine.voters.model import Model


def describe_average(poll: PollState, stored: StoredPrior) -> pb.VoterModel:
    population = population_of(poll, stored)
    found = describe(poll, population.average, stored.prior.version)
    found.accuracy = population.newcomer.accuracy
    return found


def describe(poll: PollState, model: Model, version: int, comparisons: int = 0) -> pb.VoterModel:
    effects, interactions, _ = description(model)
    return pb.VoterModel(
        effects=map(_effect, poll.roster.attributes, effects),
        interactions=[_interaction(poll.roster.attributes, each) for each in interactions],
        accuracy=model.accuracy,
        comparisons=comparisons,
        prior_version=version,
    )


def _effect(attribute: pb.Attribute, effect: AttributeEffect) -> pb.Effect:
    message = pb.Effect(attribute=attribute.name, importance=effect.importance)
    words = []
    for value, points, margin in zip(effect.values, effect.points, effect.margins, strict=True):
        level = message.levels.add(points=points, low=points - margin, high=points + margin)
        if attribute.categories:
            level.category = attribute.categories[int(value)]
        else:
            level.number = value
        words.append(f"{in_words(attribute, value)} is worth {_points(Gain(points, margin))}")
    if len(words) < 2:
        message.summary = f"{attribute.name} never varies."
    elif attribute.categories:
        message.summary = f"{attribute.name}, against the average: {'; '.join(words)}."
    else:
        told = "; ".join(_stretch(attribute, each) for each in effect.stretches)
        message.summary = f"{attribute.name}{_turn(attribute, effect)}: {told}."
    return message


def _turn(attribute: pb.Attribute, effect: AttributeEffect) -> str:
    """Names a best or a worst value that lies between the ends, unless a threshold makes it."""
    turns = {each.end for each in effect.stretches[:-1]}
    turns -= {end for each in effect.stretches if each.is_threshold for end in each[:2]}
    for word, at in (("best", effect.points.argmax()), ("worst", effect.points.argmin())):
        if effect.values[at] in turns:
            return f" is {word} near {in_words(attribute, effect.values[at])}"
    return ""


def _stretch(attribute: pb.Attribute, stretch: Stretch) -> str:
    start, end = in_words(attribute, stretch.start), in_words(attribute, stretch.end)
    what = (
        f"a threshold between {start} and {end}"
        if stretch.is_threshold
        else f"from {start} to {end}"
    )
    return f"{what} is worth {_points(stretch.gain)}"


def _interaction(attributes: Sequence[pb.Attribute], interaction: Interaction) -> pb.Interaction:
    first, second = (attributes[j] for j in interaction.attributes)
    a, b, c, d = values = list(map(in_words, (first, first, second, second), interaction.values))
    points, margin = interaction.gain
    return pb.Interaction(
        attributes=[first.name, second.name],
        values=values,
        points=points,
        low=points - margin,
        high=points + margin,
        summary=f"{first.name} from {a} to {b} is worth {_points(interaction.gain)} more"
        f" when {second.name} is {d} than when it is {c}.",
    )


def _points(gain: Gain) -> str:
    points, margin = gain
    unit = "point" if abs(round(points)) == 1 else "points"
    return f"{round(points):+} {unit} ({round(points - margin):+} to {round(points + margin):+})"
