"""What ballots tell of the population: the slope and the curvature of their log likelihood.

A population is varied by exponential tilting: its density is multiplied by exp(Δ · s(u)), where
s holds the whitened utilities x and the `covariance_entries` of x xᵀ − I. That moves the
mean and the covariance of any mixture, and a ballot's score is simply its expected s.
"""

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting import thurstone_factored
from askless_service.engine.fitting.means import Curvature, Information
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.posterior import Dense
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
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
        self._identity = centring
        self._entries = np.triu_indices(size) if size <= SHORT_LIST else np.diag_indices(size)

    def __call__(self, utilities: Floats) -> Floats:
        return (utilities - self.mean) @ self.matrix

    def covariance_entries(self, whitened: Floats, covs: Floats | None = None) -> Floats:
        """Of x xᵀ + cov − I, at unit variance: all on a short list, else the diagonal."""
        rows, columns = self._entries
        entries = whitened[..., rows] * whitened[..., columns] - self._identity[rows, columns]
        if covs is not None:
            entries += covs[:, rows, columns]
        return np.asarray(entries * np.where(rows == columns, 0.5**0.5, 1))


def information(prior: Thurstone, ballots: Profile) -> Information:
    """From each ballot's posterior moments, by EP.

    The mean's curvature is by Louis's identity: complete information less what is missing. The
    covariance's is the sum of the scores' outer products.
    """
    if prior.size > SHORT_LIST:
        return thurstone_factored.information(prior, ballots)
    size, whitening, every = prior.size, Whitening(prior), -(-len(ballots) // _MOST_SCORES)
    root, total, missing = whitening.matrix, np.zeros(size), np.zeros((size, size))
    scores, counts = [], []
    for batch in batches(ballots, scopes(ballots)):
        means, covs = moments(prior, batch)
        whitened = whitening(means)
        total += batch.counts @ whitened
        missing += np.tensordot(batch.counts, covs, 1)
        # Common ballots always, as they may hold most of the voters, and the others in turn.
        rows = np.flatnonzero((batch.counts >= every) | (np.arange(len(batch)) % every == 0))
        entries = whitening.covariance_entries(whitened[rows], root @ covs[rows] @ root)
        scores.append(np.column_stack((whitened[rows], entries)))
        counts.append(batch.counts[rows] * np.where(batch.counts[rows] >= every, 1, every))
    score = np.concatenate(scores)
    products = score.T * np.concatenate(counts) @ score
    coupling = products[size:, :size]
    explained = coupling @ np.linalg.solve(products[:size, :size] + np.eye(size), coupling.T)
    return Information(
        total @ root,
        Curvature.of(root @ (ballots.voters * np.eye(size) - root @ missing @ root) @ root),
        Curvature.of(products[size:, size:] - explained),
        coupling @ root,
    )
