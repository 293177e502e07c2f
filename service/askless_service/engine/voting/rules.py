"""The voting rules. Each reads weighted rankings through `Votes`, whatever their source.

To add one, write its function, give it a row in `Rule`, and name it in target.proto.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.voting.kemeny import ITERATIONS, consensus
from askless_service.engine.voting.rankings import Rankings
from askless_service.engine.voting.rounds import RoundCount
from askless_service.engine.voting.runoff import instant_runoff
from askless_service.engine.voting.stv import committee_of
from askless_service.engine.voting.votes import ROUNDING, TooLargeError, Votes


@dataclass(frozen=True)
class Outcome:
    """`tiers` are groups that the rule cannot separate, best first.

    Schulze and Kemeny score an alternative by how many are in lower tiers, and the rules that have
    `rounds` by its votes when it was elected or excluded. `winners` is the first tier; for Kemeny
    those of it that head some optimal ranking; and for STV all who have some of the
    `seat_chances` under fair lots. `proved` is false where a search was cut short.
    """

    tiers: list[list[int]]
    scores: Floats
    winners: list[int]
    proved: bool = True
    rounds: Sequence[RoundCount] = ()
    seats: int = 1
    quota: int = 0
    seat_chances: Floats | None = None

    @property
    def win_shares(self) -> Floats:
        """One win, split evenly among the winners, or each one's chance of a seat."""
        if self.seat_chances is not None:
            return self.seat_chances
        return np.bincount(self.winners, minlength=len(self.scores)) / len(self.winners)


class How(NamedTuple):
    """The arguments of `apply` that only some rules read."""

    quick: bool
    seats: int


def _borda(votes: Votes, _how: How) -> Outcome:
    return _by_score((votes.net_wins + (votes.size - 1) * votes.voters) / 2)


def _plurality(votes: Votes, _how: How) -> Outcome:
    return _by_score(votes.first_choices(np.ones(votes.size, np.bool_)))


def _copeland(votes: Votes, _how: How) -> Outcome:
    beats = _majorities(votes)
    return _by_score(np.subtract(beats.sum(axis=1), beats.sum(axis=0), dtype=np.float64))


def _schulze(votes: Votes, _how: How) -> Outcome:
    """a defeats b if its strongest path to b is stronger than b's to a. The undefeated go first."""
    paths = _strongest_paths(votes.margins * _majorities(votes))
    tiers = _by_score(-_depths(paths - paths.T > ROUNDING * votes.voters)).tiers
    return Outcome(tiers, _numbers_below(tiers), tiers[0])


def _kemeny(votes: Votes, how: How) -> Outcome:
    found = consensus((votes.voters + votes.margins) / 2, iterations=0 if how.quick else ITERATIONS)
    tiers = [sorted(tier) for tier in found.tiers]
    return Outcome(tiers, _numbers_below(tiers), sorted(found.winners), found.exact)


def _instant_runoff(votes: Votes, how: How) -> Outcome:
    found = instant_runoff(votes, quick=how.quick)
    tiers = _by_score(-found.places.astype(np.float64)).tiers
    return Outcome(tiers, found.scores, tiers[0], found.exact, found.rounds)


def _stv(votes: Votes, how: How) -> Outcome:
    """The sure of a seat come first, in order of election, then those whom a lot could elect."""
    found = committee_of(votes, how.seats, quick=how.quick)
    keys = np.column_stack((-found.chances, found.best.places))
    tiers = _by_score(-np.unique(keys, axis=0, return_inverse=True)[1].astype(np.float64)).tiers
    winners = [member for tier in tiers for member in tier if found.chances[member]]
    outcome = Outcome(tiers, found.best.votes, winners, found.exact, found.rounds)
    return replace(outcome, seats=how.seats, quota=found.quota, seat_chances=found.chances)


class Reads(Enum):
    """What a rule reads of `Votes`, and so what a count must keep of the ballots."""

    MARGINS = auto()
    FIRST_ROUND = auto()  # First choices while all alternatives are standing.
    EVERY_ROUND = auto()  # First choices among any that are still standing.
    PAPERS = auto()  # The ballots themselves.


class Definition(NamedTuple):
    """A limit of None is no limit."""

    function: Callable[[Votes, How], Outcome]
    reads: Reads
    most_alternatives: int | None


class Rule(Enum):
    BORDA = Definition(_borda, Reads.MARGINS, None)
    PLURALITY = Definition(_plurality, Reads.FIRST_ROUND, None)
    COPELAND = Definition(_copeland, Reads.MARGINS, None)
    # The time of these two grows as the cube of the alternatives.
    SCHULZE = Definition(_schulze, Reads.MARGINS, 1000)
    KEMENY = Definition(_kemeny, Reads.MARGINS, 1000)
    INSTANT_RUNOFF = Definition(_instant_runoff, Reads.EVERY_ROUND, None)
    # Each round lists all who stand, so the record grows as the square of the alternatives.
    STV = Definition(_stv, Reads.PAPERS, 1000)

    def __repr__(self) -> str:
        return str(self)

    @property
    def reads(self) -> Reads:
        return self.value.reads

    @property
    def is_pairwise(self) -> bool:
        """Whether the margins alone decide the outcome."""
        return self.reads is Reads.MARGINS

    @property
    def reads_ballots(self) -> bool:
        """Whether no sum over the voters is enough, so that a count must keep each ballot."""
        return self.reads in (Reads.EVERY_ROUND, Reads.PAPERS)

    @property
    def reads_each_margin(self) -> bool:
        """Whether it is pairwise and, unlike Borda, needs more than each alternative's net wins."""
        return self.is_pairwise and self is not Rule.BORDA

    def check_size(self, size: int) -> None:
        """Raises TooLargeError if the rule cannot rank this many alternatives."""
        most = self.value.most_alternatives
        if most is not None and size > most:
            name = "STV" if self is Rule.STV else self.name.title()
            raise TooLargeError(
                f"{name} ranks at most {most:,} alternatives, "
                f"not {size:,}; Borda and Copeland have no such limit"
            )


def elect(rule: Rule, rankings: Ints, weights: Floats) -> Outcome:
    """The outcome for whole rankings without ties: one row for each voter, best first."""
    return apply(rule, Rankings(rankings, weights))


def apply(rule: Rule, votes: Votes, *, quick: bool = False, seats: int = 1) -> Outcome:
    """The rule's outcome. `quick` cuts its searches short, for one of hundreds of recounts."""
    rule.check_size(votes.size)
    return rule.value.function(votes, How(quick, seats))


def condorcet_winner(votes: Votes) -> int | None:
    """The alternative with a positive margin over every other, if there is one."""
    found = np.flatnonzero(_majorities(votes).sum(axis=1) == votes.size - 1)
    return int(found[0]) if len(found) else None


def _majorities(votes: Votes) -> Bools:
    return votes.margins > ROUNDING * votes.voters


def _by_score(scores: Floats) -> Outcome:
    """Highest first. The members of a tier get the very same score."""
    ranking = np.argsort(-scores, kind="stable").tolist()
    rounding, values = ROUNDING * np.abs(scores).max(), scores.tolist()
    tiers = [ranking[:1]]
    for alternative in ranking[1:]:
        leader = tiers[-1][0]
        if values[leader] - values[alternative] > rounding:
            tiers.append([alternative])
        else:
            tiers[-1].append(alternative)
            values[alternative] = values[leader]
    if len(tiers) < len(ranking):
        tiers = [sorted(tier) for tier in tiers]
    return Outcome(tiers, np.array(values), tiers[0])


def _numbers_below(tiers: list[list[int]]) -> Floats:
    sizes = [len(tier) for tier in tiers]
    scores = np.empty(sum(sizes))
    scores[np.concatenate(tiers)] = np.repeat(len(scores) - np.cumsum(sizes), sizes)
    return scores


@kernel
def _depths(defeats: Bools) -> Floats:
    """How many rounds of taking away the undefeated each alternative stays. No cycle may exist."""
    size = len(defeats)
    depths, above = np.zeros(size), defeats.sum(0)
    undefeated = [a for a in range(size) if not above[a]]
    for _ in range(size):
        a = undefeated.pop()
        for b in range(size):
            if defeats[a, b]:
                depths[b], above[b] = max(depths[b], depths[a] + 1), above[b] - 1
                if not above[b]:
                    undefeated.append(b)
    return depths


@kernel
def _strongest_paths(paths: Floats) -> Floats:
    """Floyd–Warshall, in place. A path is as strong as its weakest link."""
    size = len(paths)
    for via in range(size):
        onward = paths[via].copy()
        for a in range(size):
            known, reach = paths[a], paths[a, via]
            for b in range(size if reach > 0 else 0):
                known[b] = max(known[b], min(reach, onward[b]))
    return paths
