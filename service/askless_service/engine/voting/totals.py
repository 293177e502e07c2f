"""What a count adds up over a census. All are sums of whole numbers, so no order shows in them."""

import weakref

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.canonical import numbering
from askless_service.engine.census import Census
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import (
    Count,
    are_incomplete,
    check_cells,
    leaves_unasked,
)
from askless_service.engine.voting.orders import widths
from askless_service.engine.voting.rules import Rule

# The search for an unasked pair starts with this many ballots, and then doubles.
_FIRST_SEARCHED = 32


class Turnout:
    """How often each alternative was shown and compared. Raises TooLargeError past a limit."""

    def __init__(self, census: Census) -> None:
        self._census, self.size = weakref.proxy(census), census.size
        self._shown, self._comparing = np.zeros((2, census.size))
        self.voters = self._questions = 0.0
        self.nbytes = 16 * census.size
        # The squares of the ballots' lengths, and the first row that may leave a pair unasked.
        self.cells = self._searched = 0

    def add(self, rows: Ints, ballots: Profile) -> None:
        self.cells += int(np.square(widths(ballots)) @ np.sign(ballots.counts).astype(np.int64))
        check_cells(self.cells)
        shown, questions = ballots.times_shown()
        self._shown += shown
        self._comparing += ballots.times_compared()
        self._questions += questions
        self.voters += ballots.voters

    def compared(self) -> Bools:
        return np.asarray(self._comparing > 0)

    def times_shown(self) -> tuple[Floats, float]:
        return self._shown, self._questions

    def leaves_unasked(self) -> bool:
        """Whether some elicited ballot leaves a pair open."""
        census, step = self._census, _FIRST_SEARCHED
        while self._searched < len(census):
            end = min(self._searched + step, len(census))
            for _, ballots in census.batches(census.living(self._searched, end)):
                if leaves_unasked(ballots):
                    return True
            self._searched, step = end, 2 * step
        return False


class StatedWins:
    """The `wins` of a stated `Count`."""

    def __init__(self, census: Census) -> None:
        self.wins = np.zeros((census.size, census.size))
        self.nbytes = self.wins.nbytes

    def add(self, rows: Ints, ballots: Profile) -> None:
        self.wins += Count(Rule.BORDA, ballots, estimating=False).wins


class AskedWins:
    """The `wins` and `unasked` of an estimating `Count`.

    A row is `incomplete` if it leaves any pair open, and `unsettled` if it leaves one open between
    alternatives that take part. Those are all, until `count_among` says otherwise.
    """

    def __init__(self, census: Census) -> None:
        self._census, self._among = weakref.proxy(census), np.ones(census.size, np.bool_)
        self.wins, self.unasked = np.zeros((2, census.size, census.size))
        self.incomplete, self.unsettled = Column(np.bool_), Column(np.bool_)
        self.unsettled_voters = 0.0

    @property
    def nbytes(self) -> int:
        return 2 * (self.wins.nbytes + len(self.incomplete))

    def add(self, rows: Ints, ballots: Profile) -> None:
        count = Count(Rule.BORDA, ballots, estimating=True)
        self.wins += count.wins
        self.unasked += count.unasked
        for column in (self.incomplete, self.unsettled):
            column.extend(np.zeros(max(rows.max() + 1 - len(column), 0)))
        self.incomplete.values[rows] = count.incomplete
        self.unsettled.values[rows] = found = self._unsettled(rows, ballots)
        self.unsettled_voters += float(ballots.counts @ found)

    def count_among(self, among: Bools) -> bool:
        """Whether these are other alternatives than took part so far, which costs a pass."""
        if np.array_equal(among, self._among):
            return False
        census, self._among, self.unsettled_voters = self._census, among, 0.0
        for rows, ballots in census.batches(np.arange(len(census))):
            self.unsettled.values[rows] = found = self._unsettled(rows, ballots)
            self.unsettled_voters += float(ballots.counts @ (found & census.alive.values[rows]))
        return True

    def _unsettled(self, rows: Ints, ballots: Profile) -> Bools:
        if self._among.all():
            return self.incomplete.values[rows]
        numbers = numbering(np.flatnonzero(self._among), ballots.size)
        return are_incomplete(ballots.renumbered(numbers))
