"""What a count adds up over a census. All are sums of whole numbers, so no order shows in them."""

import weakref

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.census import Census
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import Count, check_cells, leaves_unasked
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
    """The `wins` and `unasked` of a stated `Count`."""

    estimating = False

    def __init__(self, census: Census) -> None:
        self.wins = np.zeros((census.size, census.size))
        self.unasked = np.zeros(self.wins.shape if self.estimating else (0, 0))
        # For each row that has been taken in, whether it leaves a pair open.
        self.incomplete, self.incomplete_voters = Column(np.bool_), 0.0

    @property
    def nbytes(self) -> int:
        return self.wins.nbytes + self.unasked.nbytes + len(self.incomplete)

    def add(self, rows: Ints, ballots: Profile) -> None:
        count = Count(Rule.BORDA, ballots, estimating=self.estimating)
        self.wins += count.wins
        if self.estimating:
            self.unasked += count.unasked
            self.incomplete.extend(np.zeros(max(rows.max() + 1 - len(self.incomplete), 0)))
            self.incomplete.values[rows] = count.incomplete
            self.incomplete_voters += float(ballots.counts @ count.incomplete)


class AskedWins(StatedWins):
    """The `wins` and `unasked` of an estimating `Count`."""

    estimating = True
