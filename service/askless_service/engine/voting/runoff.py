"""Instant runoff with parallel-universe tiebreaking: each way to break a tie for last is followed.

The winners are those of any order of elimination (Conitzer, Rognlie and Xia, "Preference functions
that score rankings and maximum likelihood estimation", 2009). Finding them is NP-hard, so this is a
beam search over the sets still standing, which is exact while the beam holds them all.
"""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voting.rounds import BestPlaces, RoundCount
from askless_service.engine.voting.votes import ROUNDING, Blend, Streamed, Votes

# A search makes at most this many counts, and reads at most this many ballot entries. Either takes
# a second or two. The counts are enough for all subsets of 12 alternatives.
_MOST_COUNTS, _MOST_ENTRIES = 20_000, 2_000_000_000
# Besides the ballots, a count spends about this many entries' time and memory on each alternative.
_ENTRIES_FOR_AN_ALTERNATIVE = 200
# However large the poll, each round follows this many sets. A quick search follows no more.
_NARROWEST = 4
# A smaller tie has at most 8 subsets, so following them is as cheap as proving it needless.
_LARGE_TIE = 4
# When more than this many are left and all tie, a sample of orders would pick among them by lot.
_WIDEST_FINAL_TIE = 20
# A pass over streamed votes counts at most this many sets ahead, and so many in each round. Any
# whose share is within this much of the last's may go out instead, as a preview is only a sample.
_MOST_FORESEEN, _WIDEST_FORESEEN, _NEARLY_LAST = 64, 3, 0.01


class Runoff(NamedTuple):
    """`places[a]` is the best place that a reaches in any order followed, where 1 is a win.

    Unless `exact`, some orders were not followed. `scores` are the votes of each in the latest
    round that it reaches, and `rounds` are those of one order.
    """

    places: Ints
    exact: bool
    scores: Floats
    rounds: list[RoundCount]


class _Step(NamedTuple):
    """A round, and the step before it."""

    round: RoundCount
    before: "_Step | None"

    def rounds(self) -> list[RoundCount]:
        """All up to this one, which elects those whom it does not exclude."""
        left = np.setdiff1d(self.round.standing, self.round.excluded).tolist()
        rounds, step = [self.round._replace(elected=left)], self.before
        while step:
            rounds.append(step.round)
            step = step.before
        return rounds[::-1]


def instant_runoff(votes: Votes, *, quick: bool = False) -> Runoff:
    """Each alternative's best place. A `quick` search takes at most four counts a round."""
    rounding, exact = ROUNDING * votes.voters, True
    entries = votes.entries + _ENTRIES_FOR_AN_ALTERNATIVE * votes.size
    counts_left = 0 if quick else min(_MOST_COUNTS, _MOST_ENTRIES // entries)
    places, latest = np.full(votes.size, votes.size), BestPlaces(votes.size)
    # By how many they hold, the sets yet to count. Each is the bytes of a mask, with one step that
    # leads to it. `seed` follows the votes, so recounts draw different lots.
    pending: dict[int, dict[bytes, _Step | None]] = {votes.size: {b"\1" * votes.size: None}}
    seed, final = 0, None
    streams = [] if quick else [one for _, one in votes.terms if isinstance(one, Streamed)]
    while pending:
        left = max(pending)
        steps, width = pending.pop(left), max(counts_left // left, _NARROWEST)
        sets = list(steps)
        if left == 1 < votes.size:
            places[[key.index(True) for key in sets]] = 1
            final = final or steps[min(sets, key=lambda key: key.index(True))]
            break
        if len(sets) > width:
            sets, exact = [sets[at] for at in _by_lot(len(sets), width, seed)], False
        counts_left -= len(sets)
        if not all(one.knows(np.frombuffer(key, np.bool_)) for one in streams for key in sets):
            foreseen = _foreseen(votes, sets, steps[sets[0]])
            for one in streams:
                one.prepare(foreseen)
        for key in sets:
            standing = np.frombuffer(key, np.bool_).copy()
            held = np.where(standing, votes.first_choices(standing), np.inf)
            last = np.flatnonzero(held <= held.min() + rounding)
            counted = _round(votes, standing, held)
            latest.reach(counted.standing, left, counted.votes)
            if len(last) > 1:
                seed = hash((seed, *np.rint(held[standing] / votes.voters * 2**20).tolist()))
            if len(last) == left > _WIDEST_FINAL_TIE or left == 1:
                places[last], exact = 1, left == 1
                final = final or _Step(counted, steps[key])
                continue
            group = _hopeless(votes, held, len(last), thorough=len(sets) == 1 and not quick)
            if len(group):
                ahead = len(group) - np.searchsorted(held[group], held[group] + rounding, "right")
                places[group] = np.minimum(places[group], left - len(group) + 1 + ahead)
                standing[group] = False
                step = _Step(counted._replace(excluded=group.tolist()), steps[key])
                pending.setdefault(left - len(group), {}).setdefault(standing.tobytes(), step)
                continue
            places[last] = np.minimum(places[last], left)
            counted = counted._replace(by_lot=len(last) > 1)
            if len(last) > max(width, _WIDEST_FINAL_TIE):
                last, exact = last[_by_lot(len(last), width, seed)], False
            following = pending.setdefault(left - 1, {})
            for loser in last.tolist():
                step = _Step(counted._replace(excluded=[loser]), steps[key])
                following.setdefault(key[:loser] + b"\0" + key[loser + 1 :], step)
    assert final
    return Runoff(places, exact, latest.votes, final.rounds())


def _foreseen(votes: Votes, keys: list[bytes], before: _Step | None) -> list[Bools]:
    """These sets and those likely to follow, by previews that the round `before` corrects."""
    terms = [(w, one.preview if isinstance(one, Streamed) else one) for w, one in votes.terms]
    preview, errors = Blend(votes.size, votes.voters, terms), np.zeros(votes.size)
    if before:
        members, exact, *_ = before.round
        standing = np.isin(np.arange(votes.size), members)
        errors[members] = exact - preview.first_choices(standing)[members]
    found = [np.frombuffer(key, np.bool_).copy() for key in keys]
    latest = found.copy()
    while len(found) < _MOST_FORESEEN and latest[0].sum() > 2:
        following: dict[bytes, Bools] = {}
        for standing in latest:
            held = np.where(standing, preview.first_choices(standing) + errors, np.inf)
            for loser in np.argsort(held)[:2]:
                if held[loser] <= held.min() + _NEARLY_LAST * votes.voters:
                    left = standing & (np.arange(votes.size) != loser)
                    following[left.tobytes()] = left
        found += (latest := list(following.values())[:_WIDEST_FORESEEN])
    return found


def _round(votes: Votes, standing: Bools, held: Floats) -> RoundCount:
    """The votes without the even shares of exhausted ballots, which move nobody ahead."""
    members = np.flatnonzero(standing)
    exhausted = votes.exhausted(standing) if len(members) > 1 else 0.0
    own = held[members] - exhausted / len(members)
    # The subtraction must not leave whole votes a little off.
    whole = np.rint(own)
    own = np.where(np.abs(own - whole) <= ROUNDING * votes.voters, whole + 0.0, own)
    return RoundCount(members, own, exhausted)


def _by_lot(count: int, kept: int, seed: int) -> Ints:
    return np.random.default_rng(abs(seed)).permutation(count)[:kept]


def _hopeless(votes: Votes, held: Floats, tied: int, *, thorough: bool) -> Ints:
    """The smallest group of the weakest that goes out before all others, whatever the order.

    It is weakest first, and empty if there is none or if the `tied` are few and hold votes. A group
    is hopeless if all its votes are fewer than the next alternative's. A `thorough` search also
    counts what each member would hold as the last of its group.
    """
    rounding = ROUNDING * votes.voters
    if tied < _LARGE_TIE and (tied == 1 or abs(held.min()) > rounding):
        return np.empty(0, np.int64)
    weakest = np.argsort(held, kind="stable")[: np.count_nonzero(held < np.inf)]
    ascending = held[weakest]
    totals = np.cumsum(ascending)
    for cut in (np.flatnonzero(np.diff(ascending) > rounding) + 1).tolist():
        group, bar = weakest[:cut], ascending[cut] - rounding
        if totals[cut - 1] < bar:
            return group
        if thorough:
            others = (held > bar) & (held < np.inf)
            if all(_votes_beside(votes, others, member) < bar for member in group[::-1]):
                return group
    return np.empty(0, np.int64)


def _votes_beside(votes: Votes, others: Bools, member: int) -> float:
    standing = others.copy()
    standing[member] = True
    return float(votes.first_choices(standing)[member])
