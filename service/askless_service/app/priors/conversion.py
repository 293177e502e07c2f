"""Priors between the API's form and the engine's."""

from collections.abc import Sequence

import numpy as np

from askless.text import counted
from askless.v1 import prior_pb2 as pb
from askless_service.app.polls.roster import look_up
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform

# A question's cost grows with the square of the factors, and no fit makes more.
_MOST_FACTORS = 32
# Utilities have no unit, so this bounds only how far a Gaussian's numbers may lie apart.
_WIDEST_RATIO = 1e6


def stated_prior(message: pb.Prior, ids: Sequence[str]) -> Prior:
    """A caller's prior over exactly these alternatives. It may know of more, but not of fewer."""
    if not message.alternative_ids:
        return to_engine(message, ids)
    limits.check_size(
        "alternative_ids", len(message.alternative_ids), limits.LUCE_ALTERNATIVES, "alternatives"
    )
    known = message.alternative_ids[:]
    if missing := set(ids).difference(known):
        raise InvalidError("alternative_ids", f"{quote(min(missing))} is missing")
    return to_engine(message, known).reindexed(sources(known, ids))


def sources(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Where each wanted id stands among the known ones, or -1."""
    numbers = {id_: at for at, id_ in enumerate(known)}
    return np.array([numbers.get(id_, -1) for id_ in wanted], np.int64)


def to_engine(message: pb.Prior, ids: Sequence[str]) -> Prior:
    """The prior, whose per-alternative lists follow `ids`. Checks every field."""
    numbers = {id_: at for at, id_ in enumerate(ids)}
    look_up("alternative_ids", ids, numbers)
    match message.WhichOneof("model"):
        case "mallows":
            return _mallows("mallows", message.mallows, numbers)
        case "mallows_mixture":
            mixture = message.mallows_mixture
            count = _component_count("mallows_mixture", len(mixture.components))
            components = tuple(
                _mallows(f"mallows_mixture.components[{at}]", component, numbers)
                for at, component in enumerate(mixture.components)
            )
            weights = _numbers("mallows_mixture.weights", mixture.weights, count, positive=True)
            return MallowsMixture(components, _shares(weights))
        case "plackett_luce":
            stated = message.plackett_luce.weights
            weights = _numbers("plackett_luce.weights", stated, len(ids), positive=True)
            return PlackettLuce(np.log(weights))
        case "single_peaked":
            axis = _permutation("single_peaked.axis", message.single_peaked.axis, numbers)
            return SinglePeaked(axis, _phi("single_peaked", message.single_peaked.phi))
        case "thurstone":
            _component_count("thurstone", len(message.thurstone.components))
            parts = [
                _gaussian(f"thurstone.components[{at}]", component, len(ids))
                for at, component in enumerate(message.thurstone.components)
            ]
            shares = _shares(np.array([part.weight for part in message.thurstone.components]))
            return Thurstone.mixture(list(zip(shares, parts, strict=True)))
    return Uniform(len(ids))


def to_message(prior: Prior, ids: Sequence[str]) -> pb.Prior:
    """The message of a fitted prior, whose alternatives have these ids."""
    message = pb.Prior(alternative_ids=ids)

    def mallows(model: Mallows) -> pb.Mallows:
        return pb.Mallows(reference=[ids[at] for at in model.reference], phi=model.phi)

    match prior:
        case Mallows():
            message.mallows.CopyFrom(mallows(prior))
        case MallowsMixture():
            message.mallows_mixture.components.extend(map(mallows, prior.components))
            message.mallows_mixture.weights.extend(prior.weights.tolist())
        case PlackettLuce():
            weights = np.exp(prior.log_weights - np.logaddexp.reduce(prior.log_weights))
            message.plackett_luce.weights.extend(np.maximum(weights, 1e-300).tolist())
        case Thurstone():
            for k, weight in enumerate(prior.weights):
                message.thurstone.components.add(
                    weight=weight,
                    means=prior.means[k].tolist(),
                    variances=prior.variances[k].tolist(),
                    factors=[pb.Factor(loadings=row) for row in prior.factors[k].T.tolist()],
                )
    return message


def _numbers(field: str, values: Sequence[float], count: int, *, positive: bool = False) -> Floats:
    if len(values) != count:
        raise InvalidError(field, f"has {counted(len(values), 'number')}, but needs {count}")
    array = np.array(values, np.float64)
    if not np.isfinite(array).all() or (positive and (array <= 0).any()):
        raise InvalidError(field, "must be finite" + (" and positive" if positive else ""))
    return array


def _shares(weights: Floats) -> Floats:
    scaled = np.maximum(weights / weights.max(), 1e-300)
    return np.asarray(scaled / scaled.sum())


def _component_count(field: str, count: int) -> int:
    if not count:
        raise InvalidError(f"{field}.components", "needs at least one")
    # A fitted Thurstone prior has one more than was asked for: the Gaussian of all voters.
    limits.check_size(f"{field}.components", count, limits.COMPONENTS + 1, "components")
    return count


def _phi(field: str, phi: float) -> float:
    if not 0 < phi <= 1:
        raise InvalidError(f"{field}.phi", f"must be above 0 and at most 1, not {phi}")
    return phi


def _permutation(field: str, ids: Sequence[str], numbers: dict[str, int]) -> Ints:
    found = look_up(field, ids, numbers)
    if len(found) < len(numbers):
        raise InvalidError(field, f"{quote(min(set(numbers).difference(ids)))} is missing")
    return np.array(found, np.int64)


def _mallows(field: str, message: pb.Mallows, numbers: dict[str, int]) -> Mallows:
    reference = _permutation(f"{field}.reference", message.reference, numbers)
    return Mallows(reference, _phi(field, message.phi))


def _gaussian(field: str, message: pb.Gaussian, size: int) -> Thurstone:
    _numbers(f"{field}.weight", [message.weight], 1, positive=True)
    limits.check_size(f"{field}.factors", len(message.factors), _MOST_FACTORS, "factors")
    means = _numbers(f"{field}.means", message.means, size)
    variances = _numbers(f"{field}.variances", message.variances, size, positive=True)
    factors = np.zeros((size, len(message.factors)))
    for at, factor in enumerate(message.factors):
        factors[:, at] = _numbers(f"{field}.factors[{at}].loadings", factor.loadings, size)
    spread = max(np.sqrt(variances.max()), np.abs(factors).max(initial=0))
    if max(spread, np.abs(means).max()) / _WIDEST_RATIO > np.sqrt(variances.min()):
        problem = "the least standard deviation must be over a millionth of every other number"
        raise InvalidError(f"{field}.variances", problem)
    # Near a unit scale the numbers stay as they are, so a fit can go on from where it stopped.
    unit = 1.0 if 0.1 < spread < 10 else spread
    return Thurstone(
        np.ones(1), means[None] / unit, factors[None] / unit, variances[None] / unit / unit
    )
