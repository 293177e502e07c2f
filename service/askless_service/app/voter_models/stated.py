"""A voter's own word on their model: checking it, the engine's form of it, and showing it."""

import math
from collections.abc import Sequence

import numpy as np

from askless.v1 import poll_pb2 as pb
from askless_service.app.polls.attributes import in_words
from askless_service.app.records.records_pb2 import StatedModel
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.voters.effects import description
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.stated import Word

# A learnt model spans 100 points, so this leaves room for a word that outweighs all the rest,
# and little enough that the rest is not lost to rounding.
MOST_POINTS = 10_000
# Of one numeric attribute.
MOST_LEVELS = 100
# Twice the most attributes or categories that a poll can have.
_MOST_ITEMS = 400
# The differences of such numbers are still finite.
_LARGEST_NUMBER = 1e300


def checked(
    effects: Sequence[pb.Effect], wanted: Sequence[pb.Limit], attributes: Sequence[pb.Attribute]
) -> StatedModel:
    """What is to be stored: only the fields that are read, in the order of the attributes."""
    known, stated = {attribute.name: attribute for attribute in attributes}, StatedModel()
    limits.check_size("effects", len(effects), _MOST_ITEMS, "effects")
    limits.check_size("limits", len(wanted), _MOST_ITEMS, "limits")
    names = {f"effects[{at}]": effect.attribute for at, effect in enumerate(effects)}
    names |= {f"limits[{at}]": limit.attribute for at, limit in enumerate(wanted)}
    for field, name in names.items():
        if name not in known:
            raise InvalidError(f"{field}.attribute", f"{quote(name)} is no attribute of the poll")
    points: dict[str, list[pb.Level]] = {}
    bounds: dict[str, pb.Limit] = {}
    for at, effect in enumerate(effects):
        if effect.attribute in points:
            problem = f"{quote(effect.attribute)} is listed twice"
            raise InvalidError(f"effects[{at}].attribute", problem)
        points[effect.attribute] = _levels(f"effects[{at}].levels", effect, known[effect.attribute])
    for at, limit in enumerate(wanted):
        merged = bounds.setdefault(limit.attribute, pb.Limit(attribute=limit.attribute))
        _narrow(f"limits[{at}]", merged, limit, known[limit.attribute])
    stated.effects.extend(
        pb.Effect(attribute=name, levels=points[name]) for name in known if name in points
    )
    stated.limits.extend(bounds[name] for name in known if name in bounds)
    return stated


def _levels(field: str, effect: pb.Effect, attribute: pb.Attribute) -> list[pb.Level]:
    limits.check_size(field, len(effect.levels), len(attribute.categories) or MOST_LEVELS, "levels")
    if not effect.levels:
        raise InvalidError(field, "needs at least one")
    kind, found = "category" if attribute.categories else "number", dict[float, float]()
    for at, level in enumerate(effect.levels):
        here = f"{field}[{at}]"
        if level.WhichOneof("value") != kind:
            raise InvalidError(f"{here}.{kind}", f"is required for {quote(attribute.name)}")
        if attribute.categories:
            value = float(_position(f"{here}.category", level.category, attribute))
        else:
            value = _finite(f"{here}.number", level.number, _LARGEST_NUMBER)
        if value in found:
            raise InvalidError(f"{here}.{kind}", "is listed twice")
        found[value] = _finite(f"{here}.points", level.points, MOST_POINTS)
    if attribute.categories:
        named = enumerate(attribute.categories)
        return [pb.Level(category=name, points=found.get(at, 0)) for at, name in named]
    return [pb.Level(number=value, points=points) for value, points in sorted(found.items())]


def _narrow(field: str, merged: pb.Limit, limit: pb.Limit, attribute: pb.Attribute) -> None:
    """Adds one limit to those so far of its attribute."""
    name, ends = quote(attribute.name), [end for end in ("min", "max") if limit.HasField(end)]
    if not (ends or limit.refused_categories):
        raise InvalidError(field, "needs min, max or refused_categories")
    if attribute.categories and ends:
        raise InvalidError(f"{field}.{ends[0]}", f"{name} has categories, and no numbers")
    for end in ends:
        value = _finite(f"{field}.{end}", getattr(limit, end), _LARGEST_NUMBER)
        earlier = getattr(merged, end) if merged.HasField(end) else value
        setattr(merged, end, (max if end == "min" else min)(earlier, value))
    if merged.HasField("min") and merged.HasField("max") and merged.min > merged.max:
        problem = f"no value of {name} is both at least {merged.min:g} and at most {merged.max:g}"
        raise InvalidError(f"{field}.{ends[-1]}", problem)
    field = f"{field}.refused_categories"
    limits.check_size(field, len(limit.refused_categories), _MOST_ITEMS, "categories")
    given = (*merged.refused_categories, *limit.refused_categories)
    refused = sorted({_position(field, category, attribute) for category in given})
    if refused and len(refused) == len(attribute.categories):
        raise InvalidError(field, f"leaves no category of {name}")
    merged.refused_categories[:] = [attribute.categories[at] for at in refused]


def _position(field: str, category: str, attribute: pb.Attribute) -> int:
    if category not in attribute.categories:
        raise InvalidError(field, f"{quote(category)} is no category of {quote(attribute.name)}")
    return list(attribute.categories).index(category)


def _finite(field: str, number: float, largest: float) -> float:
    if not abs(number) <= largest:
        raise InvalidError(field, f"must be from {-largest:g} to {largest:g}, but is {number}")
    return number + 0.0


def word_of(stated: StatedModel, attributes: Sequence[pb.Attribute], learnt: Model | None) -> Word:
    """The engine's form, whose points are those of the voter's `learnt` model, if any."""
    numbers = {attribute.name: j for j, attribute in enumerate(attributes)}
    levels, refusals = [], []
    for effect in stated.effects:
        for at, level in enumerate(effect.levels):
            value = level.number if level.HasField("number") else at
            levels.append((numbers[effect.attribute], value, level.points))
    for limit in stated.limits:
        j = numbers[limit.attribute]
        if limit.HasField("min"):
            refusals.append((j, -math.inf, math.nextafter(limit.min, -math.inf)))
        if limit.HasField("max"):
            refusals.append((j, math.nextafter(limit.max, math.inf), math.inf))
        named = enumerate(attributes[j].categories)
        refusals += [(j, at, at) for at, name in named if name in limit.refused_categories]
    return Word(
        np.array(levels, np.float64).reshape(-1, 3),
        np.array(refusals, np.float64).reshape(-1, 3),
        description(learnt).utility_of_a_point if learnt else 1.0,
    )


def overlay(model: pb.VoterModel, stated: StatedModel, attributes: Sequence[pb.Attribute]) -> None:
    """Puts a voter's word into the description of their learnt model, which may be empty."""
    effects = {effect.attribute: effect for effect in model.effects}
    known = {attribute.name: attribute for attribute in attributes}
    effects |= {one.attribute: _shown(one, known[one.attribute]) for one in stated.effects}
    total = sum(effect.importance for effect in effects.values()) / 100 or 1.0
    described = pb.VoterModel(effects=[effects[name] for name in known if name in effects])
    for effect in described.effects:
        effect.importance /= total
    del model.effects[:]
    model.effects.extend(described.effects)
    model.limits.extend(stated.limits)
    for at, interaction in reversed(list(enumerate(model.interactions))):
        if any(one.attribute in interaction.attributes for one in stated.effects):
            del model.interactions[at]


def _shown(effect: pb.Effect, attribute: pb.Attribute) -> pb.Effect:
    points = [level.points for level in effect.levels]
    shown = pb.Effect(attribute=attribute.name, importance=max(points) - min(points), stated=True)
    words = []
    for level in effect.levels:
        shown.levels.add(low=level.points, high=level.points).MergeFrom(level)
        value = level.category if attribute.categories else in_words(attribute, level.number)
        words.append(f"{value} is worth {level.points:+g} points")
    shown.summary = f"{attribute.name}, as the voter stated: {'; '.join(words)}."
    return shown
