"""The votes of a census with too many distinct ballots to hold as partial orders.

They are read in batches, and each pass counts all the rounds that a preview foresees. A preview
only saves passes: every figure is an exact sum over all the ballots, in any order.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.canonical import numbering
from askless_service.engine.census import Census
from askless_service.engine.limbs import LIMBS, value_of
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import PartialOrders
from askless_service.engine.voting.first_choices import FirstChoices
from askless_service.engine.voting.orders import Orders, joined
from askless_service.engine.voting.papers import NOBODY, Step, move
from askless_service.engine.voting.round_sums import RoundSums, SettledRoundSums, papers_of
from askless_service.engine.voting.votes import Streamed

# A preview has about this many cells: 28,000 rankings of 12, whose shares are good to 0.3 points.
_PREVIEW_CELLS, _FEWEST_PREVIEWED = 4_000_000, 400
# Recounts ask for subsets of the finalists. All are counted at once, up to this sets × voters.
_MOST_AT_ONCE, _MOST_FINALISTS = 200_000_000, 9
_HOLDER_BITS = 16
# Calibration stops at this relative error, which is less than one vote.
_CALIBRATED = 1e-10


class CensusVotes(Streamed):
    """Alternative i is `order[i]` of the census. If `estimating`, incomplete ballots are left out.

    `sample` gives one of the same ballots, in this numbering. Only recounts of STV need it.
    """

    def __init__(
        self, census: Census, order: Ints, sample: Callable[[], Profile], *, estimating: bool
    ) -> None:
        self._census, self._order, self._sample = census, order, sample
        self._firsts = census.summary(SettledRoundSums if estimating else RoundSums)
        self.size, self.voters, self._trusting = len(order), self._firsts.voters, not estimating
        # By the voters, as the rows depend on how equal ballots came bundled.
        self.entries = int(self.voters) * self.size**2
        # What each alternative gains by the last of some steps, and the steps last asked for.
        self._gains, self._asked = dict[tuple[Step, ...], Floats](), tuple[Step, ...]()
        self._stand_in: tuple[tuple[Step, ...], Orders] | None = None

    @cached_property
    def preview(self) -> PartialOrders:
        rows = self._firsts.rows()
        most = max(_PREVIEW_CELLS // self.size**2, _FEWEST_PREVIEWED)
        ballots = self._census.take(rows[:: len(rows) // most + 1])
        ballots = ballots.renumbered(numbering(self._order, ballots.size))
        ballots.counts[:] *= self.voters / ballots.voters
        return PartialOrders(self.size, list(papers_of(ballots, trusting=self._trusting)))

    def knows(self, standing: Bools) -> bool:
        return self._firsts.knows(self._among_all(standing))

    def prepare(self, sets: Sequence[Bools]) -> None:
        self._firsts.prepare([self._among_all(standing) for standing in sets])

    def first_choices(self, standing: Bools) -> Floats:
        return self._sums(standing).votes()[self._order]

    def exhausted(self, standing: Bools) -> float:
        return self._sums(standing).exhausted

    def gains(self, steps: tuple[Step, ...], foresee: Callable[[], tuple[Step, ...]]) -> Floats:
        if steps not in self._gains:
            self._count(foresee(), len(steps) - 1)
        self._asked = steps
        return self._gains[steps]

    @property
    def papers(self) -> list[Orders]:
        """The sample, weighted so that each stage of the last full count has its exact votes.

        Recounts would otherwise all share the sample's error, and be sure of its winner. The method
        is linear calibration (Deville and Särndal, "Calibration estimators in survey sampling").
        """
        if not self._stand_in or self._stand_in[0] != self._asked:
            steps, papers = self._asked, joined(list(papers_of(self._sample(), trusting=True)))
            exact = np.ravel([self._gains[steps[: at + 1]] for at in range(len(steps))])
            self._stand_in = steps, _calibrated(papers, steps, exact)
        return [self._stand_in[1]]

    def _among_all(self, standing: Bools) -> Bools:
        everyone = np.zeros(self._census.size, np.bool_)
        everyone[self._order] = standing
        return everyone

    def _sums(self, standing: Bools) -> FirstChoices:
        if not self._firsts.knows(standing := self._among_all(standing)):
            known = self._firsts.known()
            finalists = min(known[known[:, standing].all(1)], key=np.sum, default=standing)
            count, sets = int(finalists.sum()), [standing]
            if len(known) and count <= _MOST_FINALISTS and 2**count * self.voters <= _MOST_AT_ONCE:
                subsets = np.zeros((2**count, len(standing)), np.bool_)
                subsets[:, finalists] = list(product((False, True), repeat=count))
                sets += list(subsets[subsets.sum(1) > 1])
            self._firsts.prepare(sets)
        return self._firsts.among(standing)

    @cached_property
    def _holders(self) -> NDArray[np.uint16]:
        """For each row, a bit for each alternative that has held its paper. They share the bits."""
        return np.zeros(len(self._census), np.uint16)

    def _count(self, steps: tuple[Step, ...], known: int) -> None:
        """Finds the gains of the steps after the `known` ones, from the papers that those move."""
        own = [step.renumbered(self._order, self._census.size) for step in steps]
        sums, rows = np.zeros((len(steps), self._census.size, LIMBS)), self._firsts.rows()
        if own[known].giver != NOBODY:
            givers = sum({1 << step.giver % _HOLDER_BITS for step in own[known:]})
            rows = rows[self._holders[rows] & givers > 0]
        for some, ballots in self._census.batches(rows):
            for orders in papers_of(ballots, trusting=self._trusting):
                values = np.zeros(len(orders.members))
                for step, totals in zip(own, sums, strict=True):
                    move(orders, values, step, totals)
                _mark_holders(orders, values, some, self._holders)
                some = some[len(orders.weights) :]
        for at in range(known, len(steps)):
            self._gains[steps[: at + 1]] = np.array(list(map(value_of, sums[at, self._order])))


def _calibrated(papers: Orders, steps: Sequence[Step], exact: Floats) -> Orders:
    """The papers with the nearest weights under which the steps' gains, in a row, are `exact`."""
    size, values = len(exact) // len(steps), np.zeros(len(papers.members))
    ballots, found = np.repeat(np.arange(len(papers.weights)), np.diff(papers.starts)), []
    for at, step in enumerate(steps):
        before = values.copy()
        move(papers, values, step, np.zeros((size, 1)))
        new = np.flatnonzero(values != before)
        found.append(((values - before)[new], at * size + papers.members[new], ballots[new]))
    shares, rows, columns = map(np.concatenate, zip(*found, strict=True))
    lacking = exact - np.bincount(rows, shares * papers.weights[columns], len(exact))
    # Each equation is scaled to unit length, on which the solver converges sooner.
    roots = np.sqrt(papers.weights)
    terms: Floats = shares * roots[columns]
    norms = np.sqrt(np.bincount(rows, np.square(terms), len(exact)))
    norms[norms == 0] = np.inf
    terms /= norms[rows]
    matrix = csr_array((terms, (rows, columns)), shape=(len(exact), len(roots)))
    change = lsqr(matrix, lacking / norms, atol=_CALIBRATED, btol=_CALIBRATED)[0]
    return papers._replace(weights=papers.weights + roots * change)


@kernel
def _mark_holders(orders: Orders, values: Floats, rows: Ints, holders: NDArray[np.uint16]) -> None:
    for row in range(len(orders.weights)):
        for at in range(orders.starts[row], orders.starts[row + 1]):
            holders[rows[row]] |= int(values[at] > 0) << (orders.members[at] & _HOLDER_BITS - 1)
