"""The single transferable vote by the Scottish rules, a weighted inclusive Gregory method.

Rule numbers are those of schedule 1 to the Scottish Local Government Elections Order 2007. Where
they call for a lot, each way that it could fall is followed, by a beam search as in `runoff`.
"""

import zlib
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.sampling import resample_in_order
from askless_service.engine.voting.orders import Orders
from askless_service.engine.voting.papers import NOBODY, UNITS, Step, move
from askless_service.engine.voting.rounds import BestPlaces, RoundCount
from askless_service.engine.voting.votes import Blend, Streamed, Votes

# A search reads at most this many ballot entries, which takes a second or two, and holds at most
# this many at once. Besides the ballots, a round costs about as much as this many.
_MOST_READ, _MOST_HELD, _ENTRIES_FOR_A_ROUND = 2_000_000_000, 25_000_000, 100_000
# Split or weighted papers leave errors of up to this share of all votes. Whole ones leave none.
_ROUNDING = 1e-13


class Committee(NamedTuple):
    """Each alternative's chance of a seat under fair lots, and the `rounds` of one draw.

    `best` has the order of election and of exclusion. Unless `exact`, some draws were not followed.
    """

    chances: Floats
    best: BestPlaces
    quota: int
    rounds: list[RoundCount]
    exact: bool


def committee_of(votes: Votes, seats: int, *, quick: bool = False) -> Committee:
    """As `scottish_stv`. Of votes that are streamed, a `quick` count reads only the stand-ins."""
    if quick:
        return scottish_stv(votes.papers, votes.size, seats, quick=True)
    streams = [(weight, one) for weight, one in votes.terms if isinstance(one, Streamed)]
    at_hand = [(weight, one) for weight, one in votes.terms if not isinstance(one, Streamed)]
    return scottish_stv(Blend(votes.size, votes.voters, at_hand).papers, votes.size, seats, streams)


def scottish_stv(
    papers: list[Orders],
    size: int,
    seats: int,
    streams: Sequence[tuple[float, Streamed]] = (),
    *,
    quick: bool = False,
) -> Committee:
    """The committee of `seats`, by the papers and any weighted `streams` of more.

    A `quick` count draws each lot once.
    """
    held = sum(len(part.members) for part in papers) + 1
    entries = held + sum(stream.entries // size for _, stream in streams)
    affordable = min(_MOST_READ // size // (entries + _ENTRIES_FOR_A_ROUND), _MOST_HELD // held)
    width = 1 if quick else max(affordable, 1)
    # Recounts differ in their weights, and so draw different lots.
    rng = np.random.default_rng([zlib.crc32(part.weights.tobytes()) for part in papers[-1:]])
    first = _Count(papers, streams, size, seats)
    counts, chances, exact, rounds = [first], np.zeros(size), True, list[RoundCount]()
    while counts:
        for count in counts:
            if not count.vacancies:
                chances += count.probability * count.shares
                rounds = rounds or count.rounds
        ways = [(count, tied, at) for count in counts for tied in [count.next_up()] for at in tied]
        odds = np.array([count.probability / len(tied) for count, tied, _ in ways])
        if len(ways) > width:
            drawn, odds = resample_in_order(odds, width, rng)
            ways, exact = [ways[at] for at in drawn], False
        following: dict[Hashable, _Count] = {}
        for (count, tied, at), probability in zip(ways, odds, strict=True):
            count = count.branch() if len(tied) > 1 else count
            count.advance(int(at), by_lot=len(tied) > 1)
            count.probability = 0.0
            following.setdefault(count.state(), count).probability += probability
        counts = list(following.values())
    return Committee(chances.round(12), first.best, first.quota // UNITS, rounds, exact)


class _Count:
    """One way that the count can go, as of the end of a stage. Votes are in `UNITS`.

    `shares` is 1 for the elected. `order` ranks by votes, and then by those of each earlier stage.
    """

    def __init__(
        self, papers: list[Orders], streams: Sequence[tuple[float, Streamed]], size: int, seats: int
    ) -> None:
        self.streams, self.seats, self.steps = streams, seats, tuple[Step, ...]()
        self.papers, self.values = papers, [np.zeros(len(part.members)) for part in papers]
        self.vacancies, self.probability, self.best = min(seats, size), 1.0, BestPlaces(size)
        self.totals, self.shares, self.order = np.zeros(size), np.zeros(size), np.zeros(size, int)
        self.continuing, self.rounds = np.ones(size, np.bool_), list[RoundCount]()
        self.surpluses: tuple[Hashable, ...] = ()
        self.valid, self.rounding, self.quota = 0.0, 0.0, 0
        self._transfer(Step(NOBODY, self.continuing.tobytes()))

    def branch(self) -> "_Count":
        """A count that goes on apart from this one, but for `best`."""
        other = copy(self)
        other.values, other.rounds = [part.copy() for part in self.values], self.rounds.copy()
        other.totals, other.shares = self.totals.copy(), self.shares.copy()
        other.continuing = self.continuing.copy()
        return other

    def state(self) -> Hashable:
        """The same for two counts that go on alike, as after two exclusions in either order."""
        order = np.unique(self.order[self.continuing], return_inverse=True)[1]
        arrays = self.totals, self.shares, self.continuing, order
        return self.surpluses, *(array.tobytes() for array in arrays)

    def next_up(self) -> Ints:
        """Whose papers move next: the largest surplus, else the fewest votes (rules 49 and 51).

        Several if that is for a lot to decide, and none once the seats are filled.
        """
        if not self.vacancies:
            return np.empty(0, np.int64)
        if len(above := np.flatnonzero(self.totals > self.quota + self.rounding)):
            return np.asarray(above[self.order[above] == self.order[above].max()])
        continuing = np.flatnonzero(self.continuing)
        last: Ints = continuing[self.order[continuing] == self.order[continuing].min()]
        return last[:1] if abs(self.totals[last[0]]) <= self.rounding else last

    def advance(self, giver: int, *, by_lot: bool) -> None:
        """Carries out one stage."""
        self.rounds[-1] = self.rounds[-1]._replace(by_lot=by_lot)
        total = float(self.totals[giver])
        if not self.continuing[giver]:
            # Rule 48.
            self.rounds[-1] = self.rounds[-1]._replace(surplus_of=giver)
            self.surpluses += ((giver, total, self.continuing.tobytes()),)
            self.totals[giver] = self.quota
            self._transfer(Step(giver, self.continuing.tobytes(), total - self.quota, total))
        elif abs(total) <= self.rounding:
            self._exclude_voteless()
            if self.vacancies:
                self._end_stage()
        else:
            # Rule 50.
            self._exclude(np.array([giver]))
            if self.vacancies:
                self._transfer(Step(giver, self.continuing.tobytes()))

    def _transfer(self, step: Step) -> None:
        """Moves the papers, and ends the stage."""
        steps = (*self.steps, step)
        if self.streams:
            foresee = cache(partial(self._foreseen, step))
            self.totals += sum(weight * one.gains(steps, foresee) for weight, one in self.streams)
        for part, values in zip(self.papers, self.values, strict=True):
            move(part, values, step, self.totals[:, None])
        self.steps = steps
        if step.giver == NOBODY:
            self.valid = float(self.totals.sum())
            self.rounding = _ROUNDING * self.valid
            # Rule 46. The drawn papers of an estimate add up to whole voters only roughly.
            self.quota = UNITS * (int(round(self.valid / UNITS, 2) // (self.seats + 1)) + 1)
        self._end_stage()

    def _foreseen(self, step: Step) -> tuple[Step, ...]:
        """The steps so far, this one, and those that previews of the streams expect after it.

        They end before the next surplus, whose value no preview can tell exactly.
        """
        ahead, size = self.branch(), len(self.totals)
        previews = Blend(size, 0, [(weight, one.preview) for weight, one in self.streams]).papers
        ahead.papers, ahead.streams, ahead.best = self.papers + previews, (), BestPlaces(size)
        for part in previews:
            ahead.values.append(values := np.zeros(len(part.members)))
            for earlier in self.steps:
                move(part, values, earlier, np.zeros((size, 1)))
        ahead._transfer(step)
        while len(next_up := ahead.next_up()) and ahead.continuing[next_up[0]]:
            ahead.advance(int(next_up[0]), by_lot=False)
        return ahead.steps

    def _end_stage(self) -> None:
        """Records the votes, and elects those who have reached the quota (rule 47)."""
        standing = np.flatnonzero(self.continuing | (self.shares > 0))
        exhausted = max(self.valid - self.totals.sum(), 0.0)
        self.rounds.append(RoundCount(standing, self.totals[standing] / UNITS, exhausted / UNITS))
        by_votes = self._ahead(np.arange(len(self.totals)))
        self.order = np.unique(self.order - len(self.order) * by_votes, return_inverse=True)[1]
        if (reached := self.continuing & (self.totals >= self.quota - self.rounding)).any():
            self._elect(np.flatnonzero(reached))
        self._fill_last_vacancies()

    def _elect(self, who: Ints) -> None:
        who = who[np.argsort(-self.totals[who], kind="stable")][: self.vacancies]
        self._place(who, after=self.shares > 0)
        self.shares[who], self.continuing[who] = 1, False
        self.vacancies -= len(who)
        last = self.rounds[-1]
        self.rounds[-1] = last._replace(elected=[*last.elected, *who.tolist()])
        if not self.vacancies:
            self._place(np.flatnonzero(self.continuing), after=self.shares > 0)

    def _exclude(self, who: Ints) -> None:
        self.continuing[who] = False
        self._place(who, after=self.continuing | (self.shares > 0))
        self.totals[who] = 0
        self.rounds[-1] = self.rounds[-1]._replace(excluded=who.tolist())
        self._fill_last_vacancies()

    def _exclude_voteless(self) -> None:
        """No paper moves, so they go together. Any seats that only they can fill are by lot."""
        voteless = np.flatnonzero(self.continuing & (np.abs(self.totals) <= self.rounding))
        left_over = max(self.vacancies - int(self.continuing.sum()) + len(voteless), 0)
        self._exclude(voteless[left_over:])
        if left_over:
            self.best.reach(voteless, int(self.best.places[voteless].min()), self.totals[voteless])
            self.shares[voteless] = left_over / len(voteless)
            self.rounds[-1] = self.rounds[-1]._replace(by_lot=True)

    def _fill_last_vacancies(self) -> None:
        """Rule 52."""
        if 0 < np.count_nonzero(self.continuing) <= self.vacancies:
            self._elect(np.flatnonzero(self.continuing))

    def _place(self, who: Ints, after: Bools) -> None:
        self.best.reach(who, int(after.sum()) + 1 + self._ahead(who), self.totals[who] / UNITS)

    def _ahead(self, who: Ints) -> Ints:
        """For each of them, how many of them have more votes."""
        totals = self.totals[who]
        return len(who) - np.searchsorted(np.sort(totals), totals + self.rounding, "right")
