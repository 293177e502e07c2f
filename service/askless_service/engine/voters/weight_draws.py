"""Draws of voters' weights, alone or with the errors of the population that they all share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Ints, Singles
from askless_service.engine.voters.population import Population

# The errors of the covariance's root are many, so draws use the same few in turn.
_ROOT_DRAWS = 50


class Mixtures(NamedTuple):
    """With the chance `camps[v, c]`, voter v's weights are N(means[v, c], roots[v] roots[v]ᵀ)."""

    camps: Singles
    means: Singles
    roots: Singles

    def draws(self, count: int, rng: np.random.Generator) -> Singles:
        """[voter, draw, column]."""
        camps, errors = self._own(self.camps[:, None], count, rng)
        return np.asarray(self.means[np.arange(len(camps))[:, None], camps] + errors)

    def shared_draws(
        self, population: Population, count: int, gains: Singles, rng: np.random.Generator
    ) -> Singles:
        """The same, with the population's errors in each draw, times `gains[voter, 0, 0]`.

        If a camp's mean is off by δ and its covariance by E, a member whose posterior has the mean
        g and the covariance C, and who is off by ε alone, moves C (δ + E (g + ε / 2)), in units
        where the camp is standard normal. δ and the shares' errors also change who is in which.
        """
        (shares, centres, spreads), columns = population.camps, population.columns
        within = np.average(spreads[:-1] @ spreads[:-1].mT, 0, shares[:-1])
        # What terms and the loners add to a voter's covariance does not follow the camp.
        wider = (np.square(self.roots[:, :columns]).sum(2) - within.diagonal()).clip(0)
        precisions = np.linalg.inv(within + wider[..., None] * np.eye(columns)).astype(np.float32)
        responses = precisions @ self.roots[:, :columns] @ self.roots.mT
        apart = (self.means[..., :columns] - centres.astype(np.float32)) @ precisions

        offsets = np.zeros((len(shares), count, columns), np.float32)
        mean_roots = np.linalg.cholesky(population.mean_covariances)
        offsets[:-1] = normals(rng, len(mean_roots), count, columns) @ mean_roots.mT
        tilts = normals(rng, count, len(shares)) / np.sqrt(1 + population.voters * shares)
        tilts = tilts + (offsets @ apart.transpose(1, 2, 0)).T
        # To first order only, as the chances must stay right on average.
        tilts = (gains * (tilts - tilts @ self.camps[..., None])).clip(-1, 1)
        camps, errors = self._own(self.camps[:, None] * (1 + tilts), count, rng)
        # A posterior has the error of its camp's mean in it already, which must not count twice.
        mean_cov = np.average(population.mean_covariances, 0, shares[:-1]).astype(np.float32)
        errors -= errors[..., :columns] @ (precisions @ mean_cov @ responses) / 2

        everyone = np.arange(len(camps))[:, None]
        levers = apart[everyone, camps] + errors[..., :columns] @ precisions / 2
        upper = np.triu(normals(rng, _ROOT_DRAWS, columns, columns))
        root_errors = population.root_errors * (upper + np.triu(upper, 1).mT)
        half = (root_errors @ population.covariance_root.T).astype(np.float32)
        for first, turn in enumerate((half + half.mT)[:count]):
            levers[:, first::_ROOT_DRAWS] = levers[:, first::_ROOT_DRAWS] @ turn
        moves = gains * (levers + offsets[camps, np.arange(count)]) @ responses
        moves[camps == len(shares) - 1] = 0
        return np.asarray(self.means[everyone, camps] + errors + moves)

    def _own(
        self, odds: NDArray[np.floating], count: int, rng: np.random.Generator
    ) -> tuple[Ints, Singles]:
        """Camps drawn by their `odds[voter, draw, camp]`, and errors about the means."""
        size, sums = len(self.roots), odds.cumsum(-1)
        lots = rng.random((size, count, 1), np.float32) * sums[..., -1:]
        errors = normals(rng, size, count, self.roots.shape[1]) @ self.roots.mT
        return (sums[..., :-1] <= lots).sum(-1), errors


def normals(rng: np.random.Generator, *shape: int) -> Singles:
    return rng.standard_normal(shape, np.float32)
