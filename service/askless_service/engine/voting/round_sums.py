"""A census's first choices among given sets of alternatives, kept up as its ballots change."""

import weakref
from collections.abc import Iterator, Sequence

import numpy as np

from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.canonical import normalised
from askless_service.engine.census import Census
from askless_service.engine.profile import Profile
from askless_service.engine.statements import BESIDE, REST, SKIP
from askless_service.engine.voting.counting import batches
from askless_service.engine.voting.first_choices import FirstChoices
from askless_service.engine.voting.orders import Orders, read, widths
from askless_service.engine.voting.totals import AskedWins

# The sums of the latest sets are kept: at most so many sets, in at most so many bytes.
_MOST_SETS, _MOST_BYTES = 1024, 2**25


def papers_of(ballots: Profile, *, trusting: bool) -> Iterator[Orders]:
    """The ballots in turn, read as their normal forms would be."""
    # Only an unranked end is read differently when it is put in another way.
    if len(rows := np.flatnonzero(ballots.links() & (1 << REST | 1 << SKIP | 1 << BESIDE))):
        ballots = ballots.replacing(rows, normalised(ballots.take(rows)))
    return (read(batch, trusting=trusting) for batch in batches(ballots, widths(ballots)))


class RoundSums:
    """A summary of a census: its `FirstChoices` among each set that has been asked for."""

    estimating = False

    def __init__(self, census: Census) -> None:
        self._census, self.voters = weakref.proxy(census), 0.0
        self._sums = dict[bytes, FirstChoices]()

    @property
    def nbytes(self) -> int:
        return sum(sums.nbytes for sums in self._sums.values())

    def add(self, rows: Ints, ballots: Profile) -> None:
        if self.estimating:
            ballots = ballots.where(self._are_settled(rows))
        self.voters += ballots.voters
        self._add(ballots, list(self._sums.values()))

    def rows(self) -> Ints:
        """Those of the ballots that it counts."""
        alive = self._census.alive.values
        return np.flatnonzero(alive & self._are_settled(slice(None)) if self.estimating else alive)

    def knows(self, standing: Bools) -> bool:
        return standing.tobytes() in self._sums

    def known(self) -> Bools:
        """A row for each set that it has the sums of."""
        return np.frombuffer(b"".join(self._sums), np.bool_).reshape(-1, self._census.size)

    def prepare(self, sets: Sequence[Bools]) -> None:
        """Counts the sets in one pass over the ballots, or the first that it has room for."""
        most = min(_MOST_SETS, _MOST_BYTES // FirstChoices(sets[0]).nbytes)
        wanted = {standing.tobytes(): standing for standing in sets[:most]}
        new = {key: FirstChoices(one) for key, one in wanted.items() if key not in self._sums}
        for _, ballots in self._census.batches(self.rows()) if new else ():
            self._add(ballots, list(new.values()))
        latest = {key: new.get(key) or self._sums.pop(key) for key in wanted}
        self._sums = dict(list((self._sums | latest).items())[-most:])

    def among(self, standing: Bools) -> FirstChoices:
        """The sums of a set that it knows."""
        return self._sums[standing.tobytes()]

    def _are_settled(self, rows: Ints | slice) -> Bools:
        return np.asarray(~self._census.summary(AskedWins).unsettled.values[rows])

    def _add(self, ballots: Profile, sums: list[FirstChoices]) -> None:
        for orders in papers_of(ballots, trusting=not self.estimating) if sums else ():
            for one in sums:
                one.add(orders)


class SettledRoundSums(RoundSums):
    """Those of an estimating count: of the ballots that leave no pair open."""

    estimating = True
