"""A mixture of Mallows models: each voter is of one of a few types."""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import BETTER
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors import amp
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.mallows import Mallows, powers
from askless_service.engine.priors.thurstone import Thurstone

# A sample costs size² steps. Each component gets this many steps, within these counts of samples.
_STEPS, _FEWEST_SAMPLES, _MOST_SAMPLES = 40_000, 4, 512


@dataclass(frozen=True, eq=False)
class MallowsMixture(Prior):
    """With probability `weights[k]`, a ranking comes from `components[k]`."""

    components: tuple[Mallows, ...]
    weights: Floats

    @property
    def size(self) -> int:
        return self.components[0].size

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        types = rng.choice(len(self.components), count, p=self.weights / self.weights.sum())
        rankings = np.empty((count, self.size), np.int64)
        for at, component in enumerate(self.components):
            rankings[types == at] = component.sample(int(np.count_nonzero(types == at)), rng)
        return rankings

    def log_likelihood(self, rankings: Ints) -> Floats:
        return self._mix([component.log_likelihood(rankings) for component in self.components])

    def insertion_order(self) -> Ints:
        """The reference of the heaviest component."""
        return self.components[int(np.argmax(self.weights))].reference

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        """Estimated by AMP, from the same random numbers on every call.

        Adding joint probabilities weighs each component by its posterior given the chain. A
        component is exact where the chain and the newcomer fill a stretch of its reference.
        In random mixtures of 3 over up to 6 alternatives, the slots given the chain were within
        0.002 of the truth in total variation on average, and within 0.01 for every chain.
        """
        return self._mix([self._log_slots(each, chain, newcomer) for each in self.components])

    def reindexed(self, sources: Ints) -> "MallowsMixture":
        return MallowsMixture(
            tuple(each.reindexed(sources) for each in self.components), self.weights
        )

    def utilities(self) -> Thurstone:
        """One Gaussian for each component that has any weight."""
        parts = zip(self.weights / self.weights.sum(), self.components, strict=True)
        return Thurstone.mixture([(share, each.utilities()) for share, each in parts if share])

    @cached_property
    def _uniforms(self) -> Floats:
        samples = min(max(_STEPS // self.size**2, _FEWEST_SAMPLES), _MOST_SAMPLES)
        return amp.stratified(samples, self.size, np.random.default_rng(0))

    def _mix(self, logs: list[Floats]) -> Floats:
        with np.errstate(divide="ignore"):
            log_weights = np.log(self.weights / self.weights.sum())
        return np.asarray(np.logaddexp.reduce(np.array(logs) + log_weights[:, None]))

    def _log_slots(self, component: Mallows, chain: Ints, newcomer: int) -> Floats:
        # A stretch of the reference is itself Mallows, so only the one in use is sampled.
        ranks = component.ranks[np.append(chain, newcomer)]
        ranks -= ranks.min()
        span = int(ranks.max()) + 1
        if span == len(ranks) or component.phi == 1:
            return component.log_slots(chain, newcomer)
        order = np.zeros((span, span), np.uint8)
        order[np.ix_(ranks[:-1], ranks[:-1])] = BETTER * np.tri(len(chain), k=-1, dtype=np.uint8).T
        rankings, weights, log_mass = amp.extend(order, float(component.phi), self._uniforms)
        shares = _slot_shares(rankings, weights, ranks, powers(component.phi, span))
        log_chain = log_mass - component.log_normalisers[span]
        return np.asarray(np.log(np.maximum(shares, 1e-300)) + log_chain)


@kernel
def _slot_shares(rankings: Ints, weights: Floats, ranks: Ints, odds: Floats) -> Floats:
    """How often the last of `ranks` falls in each slot among the others, over weighted samples.

    It is lifted out of each sample and given every place in proportion to φ^d, which is its exact
    distribution given the rest. So even a slot that no sample shows gets its share.
    """
    newcomer, size = ranks[-1], rankings.shape[1]
    shares = np.zeros(len(ranks))
    distances, slots = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for sample in range(len(rankings)):
        place = least = 0
        for other in rankings[sample]:
            if other != newcomer:
                distances[place + 1] = distances[place] + (1 if other > newcomer else -1)
                slots[place + 1] = slots[place] + (other == ranks[slots[place]])
                place += 1
                least = min(least, distances[place])
        total = 0.0
        for distance in distances:
            total += odds[distance - least]
        for place in range(size):
            shares[slots[place]] += weights[sample] * odds[distances[place] - least] / total
    return shares
