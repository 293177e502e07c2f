"""The votes as they might be, were every voter's whole ranking known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.ragged import starts_of
from askless_service.engine.sampling import sample
from askless_service.engine.voters.blocs import Bloc, Voters
from askless_service.engine.voting.rankings import Scores, Shorts, own_net_wins
from askless_service.engine.voting.rules import Reads, Rule, apply
from askless_service.engine.voting.votes import ROUNDING, Sum, Votes

# This many voters are drawn anew for each election, and stand for the others. They give the
# variance of all to within about a tenth.
_PANEL = 128
# A thousand utilities are drawn for each election that is wanted, and as many for the voters who
# are not on the panel. 300 elections then take some 20 ms.
_UTILITIES_EACH, _FEWEST_ELECTIONS = 1000, 100
_OTHERS_UTILITIES = 400_000
# Expected votes are the mean of so many draws. The most add 3% to the variance.
_FEWEST_DRAWS, _MOST_DRAWS = 2, 32
# The panel draws this many numbers at a time, which bounds the memory. A draw takes one for each
# alternative, and at least about as many as a model has weights.
_ROUND_NUMBERS, _WEIGHTS = 500_000, 32
# Votes follow a shared error in proportion only up to this share of the whole utility's deviation.
# So a large one is magnified less, and the panel's weight makes up for it.
_LINEAR = 0.4
# The mean of this many draws stands for one voter's expected vote.
_AVERAGED = 500


class Totals(Votes):
    """Votes added up as they come. Only what one rule reads of them is kept."""

    def __init__(self, rule: Rule, size: int) -> None:
        self.size, self.voters, self._rule = size, 0.0, rule
        square = rule.reads_each_margin
        self._total, self._parts = np.zeros((size, size) if square else size), list[Votes]()

    def add(self, votes: Votes) -> None:
        self.voters += votes.voters
        if self._rule is Rule.BORDA:
            self._total += votes.net_wins
        elif self._rule.is_pairwise:
            self._total += votes.margins
        elif self._rule.reads is Reads.FIRST_ROUND:
            self._total += votes.first_choices(np.ones(self.size, np.bool_))
        else:
            self._parts.append(votes)
            self.entries += votes.entries

    @property
    def margins(self) -> Floats:
        return self._total

    @property
    def net_wins(self) -> Floats:
        return self._total if self._total.ndim == 1 else super().net_wins

    def first_choices(self, standing: Bools) -> Floats:
        return sum((part.first_choices(standing) for part in self._parts), self._total)


class Elections(NamedTuple):
    """Draws of the whole vote among the alternatives `standing`.

    `wins[election, alternative]` is a share of one win. The panel's voters are `members`, as
    positions among all the blocs' voters, and `net[member, election]` is one's `own_net_wins`.
    An election counts those with the members' `weights`, and adds the `steady` votes.
    """

    standing: Ints
    wins: Floats
    members: Ints
    net: Shorts
    weights: Floats
    steady: Votes

    def averaging(self, members: Bools, rule: Rule) -> "Elections":
        """The same elections, were these members always to cast their expected votes."""
        if not members.any():
            return self
        steady = Sum([self.steady, _mean(self.net[members, :_AVERAGED], self.weights[members])])
        net = self.net * ~members[:, None, None]
        wins = _wins(rule, net, self.weights * ~members, steady)
        return self._replace(wins=wins, net=net, steady=steady)


class ElectionPanel:
    """A sample of the voters, whose draws stand for those of all.

    Each voter is on the panel with a chance p that follows their weight. Those with p = 1 are
    simply drawn. The others count by their expected votes, plus the panel's departure from its
    own. Weight / √p gives that departure the variance of all whom it stands for, and shared errors
    that are 1 / √p too large give it their covariance. The expected votes are themselves a mean of
    few draws, so the departure is widened by that mean's variance.
    """

    def __init__(
        self,
        blocs: Sequence[Bloc],
        size: int,
        standing: Ints,
        rule: Rule,
        rng: np.random.Generator,
    ) -> None:
        self._blocs, self._size, self._standing = blocs, size, standing
        self._rule, self._rng = rule, rng
        self._starts = starts_of(np.array([len(bloc.rows) for bloc in blocs]))
        self._weights = np.concatenate([bloc.weights * (not bloc.certain) for bloc in blocs])
        self._members, self._stands_for, self._unit = sample(self._weights, _PANEL, rng)
        each = _OTHERS_UTILITIES // (len(self._weights) * size)
        self.draws_each = min(max(each, _FEWEST_DRAWS), _MOST_DRAWS) if self._unit else 1
        self._steady = Totals(rule, len(standing))

    def add_others(self, bloc: int, some: slice, voters: Voters) -> None:
        """Takes in some voters of a bloc. Each must come once, before `elections`."""
        weights = self._blocs[bloc].weights[some]
        if self._blocs[bloc].certain:
            self._steady.add(Scores(voters.utilities()[:, self._standing], weights))
        elif (others := weights < self._unit).any():
            drawn = voters.draws(self.draws_each, self._rng)
            self._steady.add(_mean(own_net_wins(drawn[..., self._standing]), weights * others))

    def elections(self, wanted: int) -> Elections:
        """As many as are wanted, or fewer if each is large."""
        own, stands_for = self._weights[self._members], self._stands_for
        others = own < self._unit
        cast = np.sqrt(stands_for * own * (1 + others / self.draws_each))
        if others.any():
            samples = (bloc.source(bloc.rows[:1]) for bloc in self._blocs if len(bloc.rows))
            error = max(voters.shared_error() for voters in samples)
            cast = np.maximum(cast, stands_for * min(error / _LINEAR, 1))
        affordable = wanted * _UTILITIES_EACH // (len(own) * self._size)
        net = self._draw(min(max(affordable, _FEWEST_ELECTIONS), wanted), stands_for / cast)
        if others.any():
            self._steady.add(_mean(net, -cast * others))
        wins = _wins(self._rule, net, cast, steady := Sum([self._steady]))
        return Elections(self._standing, wins, self._members, net, cast, steady)

    def _draw(self, count: int, gains: Floats) -> Shorts:
        """[member, election, alternative]."""
        net = np.empty((len(gains), count, len(self._standing)), np.int16)
        step = max(_ROUND_NUMBERS // (len(gains) * max(self._size, _WEIGHTS)), 1)
        cuts = np.searchsorted(self._members, self._starts).tolist()
        for number, bloc in enumerate(self._blocs):
            own = slice(cuts[number], cuts[number + 1])
            if not len(members := self._members[own] - self._starts[number]):
                continue
            voters = bloc.source(bloc.rows[members])
            for first in range(0, count, step):
                drawn = voters.draws(min(step, count - first), self._rng, gains[own])
                net[own, first : first + step] = own_net_wins(drawn[..., self._standing])
        return net


def _wins(rule: Rule, net: Shorts, weights: Floats, steady: Votes) -> Floats:
    """[election, alternative]: its share of the win."""
    if rule is not Rule.BORDA:
        counts = (Sum([Scores(one, weights), steady]) for one in net.transpose(1, 0, 2))
        return np.array([apply(rule, one, quick=True).win_shares for one in counts])
    totals = np.einsum("v,vea->ea", weights, net) + steady.net_wins
    rounding = ROUNDING * steady.size * (steady.voters + weights.sum())
    best = totals >= totals.max(1, keepdims=True) - rounding
    return np.asarray(best / best.sum(1, keepdims=True))


def _mean(net: Shorts, weights: Floats) -> Votes:
    """The votes of [voter, draw, alternative], averaged over the draws."""
    _, draws, size = net.shape
    return Scores(net.reshape(-1, size), np.repeat(weights / draws, draws))
