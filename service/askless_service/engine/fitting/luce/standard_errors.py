"""Standard errors from the inverse of the whole observed information."""

from functools import reduce

import numpy as np
from scipy.linalg import lapack

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce.likelihood import Likelihood

# The information is a dense matrix: 200 MB at this size, and seconds to invert.
MOST_FOR_STANDARD_ERRORS = 5000

# Given to a direction of which the ballots say nothing: that of half a win and half a loss.
_VAGUE_VARIANCE = 4.0

# Information below this part of the chain's flow is rounding.
_FLAT = 1e-10


def centred_errors(point: Likelihood, linked: Ints, groups: Ints) -> Floats:
    """The standard error of each log weight less the mean of its group.

    Alternatives with one label in `linked` share a scale; each of the `groups` lies in one such.
    """
    information = reduce(np.add, map(_information, point.parts()))
    errors = np.full(len(groups), np.sqrt(_VAGUE_VARIANCE))
    for label in np.flatnonzero(np.bincount(linked) > 1):
        members = np.flatnonzero(linked == label)
        covariance = _covariance(information[np.ix_(members, members)], point.traffic[members])
        for group in np.unique(groups[members]):
            inside = groups[members] == group
            means = covariance[np.ix_(inside, inside)].mean(axis=1)
            variances = covariance.diagonal()[inside] - 2 * means + means.mean()
            errors[members[inside]] = np.sqrt(np.maximum(variances, 0))
    return errors


def _information(point: Likelihood) -> Floats:
    ladders, size = point.ladders, point.ladders.leaves
    information = np.zeros((size, size))
    if point.lattice or ladders.used > size or ladders.longest > 2:
        for row in range(size):
            information[row] = point.curvature(np.eye(1, size, row)[0])
        return information
    a, b, weights = point.edges()
    np.subtract.at(information, (a, b), weights)
    np.subtract.at(information, (b, a), weights)
    information.flat[:: size + 1] -= information.sum(axis=1)
    return information


def _covariance(information: Floats, traffic: Floats) -> Floats:
    """An inverse that is right for all differences of log weights. Overwrites `information`."""
    information += np.outer(traffic, traffic / traffic.sum())  # This fixes the common scale.
    factor, failed = lapack.dpotrf(information)
    if failed or np.any(factor.diagonal() ** 2 < _FLAT * traffic):
        values, vectors = np.linalg.eigh(information)
        values[values < _FLAT * traffic.max()] = 1 / _VAGUE_VARIANCE
        covariance: Floats = vectors / values @ vectors.T
    else:
        covariance = lapack.dpotri(factor, overwrite_c=True)[0]
        covariance += np.triu(covariance, 1).T
    return covariance
