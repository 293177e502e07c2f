"""The voting rules. Each reads weighted rankings through `Votes`, whatever their source."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.kemeny import PROGRAM_SECONDS, consensus
from askless_service.engine.voting.votes import Rankings, TooLargeError, Votes

MOST_FOR_SCHULZE_AND_KEMENY = 1000

# Totals that differ by less than this share of their size differ only by rounding.
_DUST = 1e-11


class Rule(Enum):
    BORDA = auto()
    PLURALITY = auto()
    COPELAND = auto()
    SCHULZE = auto()
    KEMENY = auto()
    INSTANT_RUNOFF = auto()

    @property
    def is_pairwise(self) -> bool:
        """Whether the margins alone decide the outcome."""
        return self not in (Rule.PLURALITY, Rule.INSTANT_RUNOFF)

    def check_size(self, size: int) -> None:
        """Raises TooLargeError if the rule cannot rank this many alternatives."""
        if self in (Rule.SCHULZE, Rule.KEMENY) and size > MOST_FOR_SCHULZE_AND_KEMENY:
            raise TooLargeError(
                f"{self.name.title()} ranks at most {MOST_FOR_SCHULZE_AND_KEMENY:,} alternatives, "
                f"not {size:,}; Borda and Copeland have no such limit"
            )


@dataclass(frozen=True)
class Outcome:
    """`tiers` are groups that the rule cannot separate, best first.

    Schulze, Kemeny and instant runoff score an alternative by how many are in lower tiers.
    `winners` is the first tier, or for Kemeny those of it that head some optimal ranking.
    `proved` is false where the search for Kemeny rankings was cut short.
    """

    tiers: list[list[int]]
    scores: Floats
    winners: list[int]
    proved: bool = True

    @property
    def win_shares(self) -> Floats:
        """One win, split evenly among the winners."""
        return np.bincount(self.winners, minlength=len(self.scores)) / len(self.winners)


def elect(rule: Rule, rankings: Ints, weights: Floats) -> Outcome:
    """The outcome for whole rankings without ties: one row for each voter, best first."""
    return apply(rule, Rankings(rankings, weights))


def apply(rule: Rule, votes: Votes, *, seconds: float = PROGRAM_SECONDS) -> Outcome:
    """`seconds` is for Kemeny's integer programs, which only a cycle of over 20 needs."""
    rule.check_size(votes.size)
    match rule:
        case Rule.BORDA:
            return _by_score((votes.net_wins + (votes.size - 1) * votes.voters) / 2)
        case Rule.PLURALITY:
            return _by_score(votes.first_choices(np.ones(votes.size, np.bool_)))
        case Rule.COPELAND:
            beats = _majorities(votes)
            return _by_score(np.subtract(beats.sum(axis=1), beats.sum(axis=0), dtype=np.float64))
        case Rule.SCHULZE:
            return _schulze(votes)
        case Rule.KEMENY:
            found = consensus((votes.voters + votes.margins) / 2, seconds=seconds)
            tiers = [sorted(tier) for tier in found.tiers]
            return Outcome(tiers, _numbers_below(tiers), sorted(found.winners), found.exact)
        case Rule.INSTANT_RUNOFF:
            return _instant_runoff(votes)


def condorcet_winner(votes: Votes) -> int | None:
    """The alternative with a positive margin over every other, if there is one."""
    found = np.flatnonzero(_majorities(votes).sum(axis=1) == votes.size - 1)
    return int(found[0]) if len(found) else None


def _majorities(votes: Votes) -> Bools:
    return votes.margins > _DUST * votes.voters


def _by_score(scores: Floats) -> Outcome:
    """Highest first. The members of a tier get the very same score."""
    ranking = np.argsort(-scores, kind="stable").tolist()
    dust, values = _DUST * np.abs(scores).max(), scores.tolist()
    tiers = [ranking[:1]]
    for alternative in ranking[1:]:
        leader = tiers[-1][0]
        if values[leader] - values[alternative] > dust:
            tiers.append([alternative])
        else:
            tiers[-1].append(alternative)
            values[alternative] = values[leader]
    tiers = [sorted(tier) for tier in tiers]
    return Outcome(tiers, np.array(values), tiers[0])


def _numbers_below(tiers: list[list[int]]) -> Floats:
    sizes = [len(tier) for tier in tiers]
    scores = np.empty(sum(sizes))
    scores[np.concatenate(tiers)] = np.repeat(len(scores) - np.cumsum(sizes), sizes)
    return scores


def _peel(size: int, pick: Callable[[Bools], Bools]) -> list[list[int]]:
    """The groups that `pick` takes in turn from those still standing."""
    standing, groups = np.ones(size, np.bool_), []
    while standing.any():
        picked = pick(standing) & standing
        groups.append(np.flatnonzero(picked).tolist())
        standing = standing & ~picked
    return groups


def _schulze(votes: Votes) -> Outcome:
    """a defeats b if its strongest path to b is stronger than b's to a. The undefeated go first."""
    paths = _strongest_paths(votes.margins * _majorities(votes))
    defeats = paths - paths.T > _DUST * votes.voters
    tiers = _peel(votes.size, lambda standing: np.asarray(~defeats[standing].any(axis=0)))
    return Outcome(tiers, _numbers_below(tiers), tiers[0])


def _instant_runoff(votes: Votes) -> Outcome:
    """Each round eliminates all who share the fewest votes."""

    def weakest(standing: Bools) -> Bools:
        held = votes.first_choices(standing)
        return np.asarray(held <= held[standing].min() + _DUST * votes.voters)

    tiers = _peel(votes.size, weakest)[::-1]
    return Outcome(tiers, _numbers_below(tiers), tiers[0])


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
