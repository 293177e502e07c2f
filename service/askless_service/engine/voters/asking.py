"""Whether a decision is sure enough and, if not, which contests are open and whom to ask.

The contests and the value of a question are those of a poll's target for known voters.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.targets.stakes import Stakes
from askless_service.engine.targets.target import Contests
from askless_service.engine.voters.answers import MOSTLY
from askless_service.engine.voters.draws import Elections
from askless_service.engine.voting.rules import Rule

# A round names at most this many voters, and none whose best question is worth less than this
# share of the best of all. A session goes on while its questions are worth that much too.
_MOST_NAMED, _LEAST_SHARE = 5, 0.3
# Nor any whose best question is worth less than one about a single vote that is 99% certain.
_LEAST_VALUE = 0.01
# Nobody is named if a question to each would take away less variance than this share of the
# noise that no answer removes.
_FUTILE = 0.15
# These bound the work: the closest contests kept, and the likeliest winners set against all others.
_MOST_CONTESTS, _MOST_CONTENDERS = 64, 4


def elections_for(confidence: float) -> int:
    """Enough draws to tell a doubt of 1 − `confidence` from one twice as large."""
    return max(round(10 / (1 - confidence)), 2000)


def sureness(winners: list[int], drawn: Elections | None) -> float:
    """The chance that all these would win, alone or in a tie. No elections means no doubt."""
    if drawn is None:
        return 1.0
    return float((drawn.wins[:, np.isin(drawn.standing, winners)] > 0).all(1).mean())


def resolvable(drawn: Elections, passing: Floats, rule: Rule) -> Elections:
    """The elections without the doubt about members of whom most of it is noise.

    Questions go on until the winner of these is sure, and so is the best bet for a real vote.
    """
    return drawn.averaging(passing > MOSTLY, rule)


class Doubt(NamedTuple):
    """The `contests` that keep a decision open, by Borda scores unless by `margins`."""

    contests: Contests
    margins: bool

    @classmethod
    def of(cls, winner: int, drawn: Elections, rule: Rule) -> "Doubt":
        margins = rule.reads_each_margin
        leader = int(np.searchsorted(drawn.standing, winner))
        contests = _by_margins(drawn, leader) if margins else _by_wins(drawn, leader)
        kept = np.argsort(-contests.weights, kind="stable")[:_MOST_CONTESTS]
        firsts, seconds = (drawn.standing[ends[kept]] for ends in contests[:2])
        leads, deviations = contests.leads[kept], contests.deviations[kept]
        return cls(Contests(firsts, seconds, leads, deviations), margins)

    def stakes(self, size: int) -> Stakes:
        return Stakes.of_voters(Rule.COPELAND if self.margins else Rule.BORDA, size, self.contests)


def _own_leads(drawn: Elections, first: int, second: int, margins: bool) -> Floats:
    """[member, election]: what each adds to a lead, in Borda points or in votes."""
    gaps = drawn.net[..., first] - drawn.net[..., second]
    return np.asarray((np.sign(gaps) if margins else gaps) / 2)


def _by_wins(drawn: Elections, leader: int) -> Contests:
    """The leader against each that ever wins, as far ahead as makes that so rare."""
    wins = drawn.wins.sum(0)
    rivals = np.flatnonzero((wins > 0) | (wins[leader] == wins.sum()))
    rivals = rivals[rivals != leader]
    z = ndtri((wins[leader] + 1) / (wins[leader] + wins[rivals] + 2))
    leads = [drawn.weights @ _own_leads(drawn, leader, rival, False) for rival in rivals.tolist()]
    return _contests(np.full(len(rivals), leader), rivals, z, np.std(leads, axis=1), drawn)


def _by_margins(drawn: Elections, leader: int) -> Contests:
    """The likeliest winners against every other, as any of those majorities may decide."""
    possible = np.union1d(np.argsort(-drawn.wins.sum(0))[:_MOST_CONTENDERS], [leader])
    possible = possible[(drawn.wins[:, possible].any(0)) | (possible == leader)].tolist()
    pairs = [
        (a, b) for a in possible for b in range(len(drawn.standing)) if b < a or b not in possible
    ]
    leads = np.array([drawn.weights @ _own_leads(drawn, *pair, True) for pair in pairs])
    firsts, seconds = np.array(pairs).T
    means = np.abs(leads.mean(1) + drawn.steady.margins[firsts, seconds] / 2)
    deviations = leads.std(1)
    return _contests(firsts, seconds, means / (deviations + _least(drawn)), deviations, drawn)


def _least(drawn: Elections) -> float:
    """Counts move in steps, so no deviation is taken for less than a small part of one."""
    return float(drawn.weights.min()) / 10


def _contests(
    firsts: Ints, seconds: Ints, z: Floats, deviations: Floats, drawn: Elections
) -> Contests:
    """In units of the greatest weight, so that the weights' own unit does not matter."""
    deviations = (deviations + _least(drawn)) / drawn.weights.max()
    return Contests(firsts, seconds, z * deviations, deviations)


def whom_to_ask(
    doubt: Doubt, drawn: Elections, values: Mapping[int, float], passing: Floats
) -> tuple[list[int], float]:
    """The members to ask, best first, and the least that a further question should be worth.

    `values` has, for the members who can be asked, their best question's value by `doubt.stakes`.
    Worth is such a value times the square of the voter's weight. `passing` is the share of each
    member's variance that is noise.
    """
    contests, squares = doubt.contests, np.square(drawn.weights)
    worths = {
        member: value * squares[member] for member, value in values.items() if value > _LEAST_VALUE
    }
    pairs = np.searchsorted(drawn.standing, contests[:2]).T.tolist()
    noise = [(squares * passing) @ _own_leads(drawn, a, b, doubt.margins).var(1) for a, b in pairs]
    unit = contests.degrees(int(drawn.standing[-1]) + 1).max()
    if sum(worths.values()) <= _FUTILE * (contests.weights @ noise) / unit:
        return [], 0.0
    least = _LEAST_SHARE * max(worths.values())
    best = sorted(worths, key=worths.__getitem__, reverse=True)[:_MOST_NAMED]
    return [member for member in best if worths[member] >= least], least
