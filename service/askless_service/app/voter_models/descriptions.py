"""A voter model as people read it: what each attribute is worth, in points and in words."""

import numpy as np

from askless.v1 import poll_pb2 as pb
from askless_service.app.polls.attributes import in_words
from askless_service.app.polls.state import PollState
from askless_service.app.records.records_pb2 import StoredPrior
from askless_service.app.voter_models.population import population_of
from askless_service.engine.voters.effects import Effect, effects
from askless_service.engine.voters.models import Model


def describe_average(poll: PollState, stored: StoredPrior) -> pb.VoterModel:
    population = population_of(poll, stored)
    root = np.asarray(np.linalg.cholesky(population.mean_covariance), np.float64)
    model = Model(population.schema, population.mean, root)
    return describe(poll, model, stored.prior.version)


def describe(poll: PollState, model: Model, version: int, comparisons: int = 0) -> pb.VoterModel:
    return pb.VoterModel(
        effects=map(_effect, poll.roster.attributes, effects(model)),
        comparisons=comparisons,
        prior_version=version,
    )


def _effect(attribute: pb.Attribute, effect: Effect) -> pb.Effect:
    message = pb.Effect(attribute=attribute.name, importance=effect.importance)
    words = []
    for value, points, margin in zip(effect.values, effect.points, effect.margins, strict=True):
        level = message.levels.add(points=points, low=points - margin, high=points + margin)
        if attribute.categories:
            level.category = attribute.categories[int(value)]
        else:
            level.number = value
        interval = f"{round(level.low):+} to {round(level.high):+}"
        words.append(f"{in_words(attribute, value)} is worth {round(points):+} points ({interval})")
    if len(words) < 2:
        message.summary = f"{attribute.name} never varies."
    elif attribute.categories:
        message.summary = f"{attribute.name}, against the average: {'; '.join(words)}."
    else:
        message.summary = (
            f"{attribute.name}: from {in_words(attribute, attribute.min)} to {words[-1]}."
        )
    return message
