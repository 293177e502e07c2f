"""What ballots tell of the population: the slope and the curvature of their log likelihood.

A population is varied by exponential tilting: its density is multiplied by exp(Δ · s(u)), where
s holds the whitened utilities x and the entries of x xᵀ − I. That moves the mean and the
covariance of any mixture, and a ballot's score is simply its expected s.
"""

import numpy as np

from askless_service.engine.arrays import Floats, kernel
from askless_service.engine.fitting import thurstone_factored
from askless_service.engine.fitting.means import Curvature, Information
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.posterior import Dense
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import sample
from askless_service.engine.voting.counting import batches
from askless_service.engine.voting.posteriors import moments, scopes

# The products of the scores of this many ballots stand for those of all.
_MOST_SCORES = 4000


class Whitening:
    """Maps utilities to x, which has mean zero and unit covariance under the prior."""

    def __init__(self, prior: Thurstone) -> None:
        size, self.mean = prior.size, prior.weights @ prior.means
        centring = np.eye(size) - 1 / size
        cov = Dense(prior.weights, prior.means, prior.covariances, 0.0).covariance()
        values, axes = np.linalg.eigh(centring @ cov @ centring)
        # The first axis shifts all utilities alike, which no ranking shows.
        self.matrix: Floats = axes[:, 1:] / np.sqrt(values[1:]) @ axes[:, 1:].T

    def __call__(self, utilities: Floats) -> Floats:
        return (utilities - self.mean) @ self.matrix


@kernel
def scores(whitened: Floats, covs: Floats) -> Floats:
    """Each row's x, and then the entries of x xᵀ + cov − I at unit variance.

    Those are all on a short list, else the diagonal. Without `covs` the rows are taken as certain.
    """
    count, size = whitened.shape
    short = size <= SHORT_LIST
    found = np.empty((count, size + (size * (size + 1) // 2 if short else size)))
    for row in range(count):
        at = size
        for a in range(size):
            found[row, a], diagonal = whitened[row, a], at
            for b in range(a, size if short else a + 1):
                entry = whitened[row, a] * whitened[row, b] + 1 / size
                found[row, at], at = entry + (covs[row, a, b] if len(covs) else 0.0), at + 1
            found[row, diagonal] = (found[row, diagonal] - 1) * 0.5**0.5
    return found


def information(prior: Thurstone, ballots: Profile) -> Information:
    """From each ballot's posterior moments, by EP.

    The mean's curvature is by Louis's identity: complete information less what is missing. The
    covariance's is the sum of the scores' outer products.
    """
    if prior.size > SHORT_LIST:
        return thurstone_factored.information(prior, ballots)
    size, whitening = prior.size, Whitening(prior)
    root, total, missing = whitening.matrix, np.zeros(size), np.zeros((size, size))
    drawn, weights = (
        sample(ballots.counts, _MOST_SCORES, np.random.default_rng(0)),
        0 * ballots.counts,
    )
    weights[drawn.rows], products = drawn.counts, np.zeros((size * (size + 3) // 2,) * 2)
    for batch in batches(ballots, scopes(ballots)):
        means, covs = moments(prior, batch)
        whitened, (own, weights) = whitening(means), np.split(weights, [len(batch)])
        total += batch.counts @ whitened
        missing += np.tensordot(batch.counts, covs, 1)
        rows = np.flatnonzero(own)
        score = scores(whitened[rows], root @ covs[rows] @ root) * np.sqrt(own[rows, None])
        products += score.T @ score
    coupling = products[size:, :size]
    explained = coupling @ np.linalg.solve(products[:size, :size] + np.eye(size), coupling.T)
    return Information(
        total @ root,
        Curvature.of(root @ (ballots.voters * np.eye(size) - root @ missing @ root) @ root),
        Curvature.of(products[size:, size:] - explained),
        coupling @ root,
    )
