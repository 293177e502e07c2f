"""The results of groups of voters, and of the whole with each group given a weight.

Each group is counted by itself. The weighted whole, and each count that might be its true one, is
then the weighted sum of the groups' (post-stratification). So a small group with a large weight
widens the intervals, as it should.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.canonical import canonical, canonical_order
from askless_service.engine.profile import Profile
from askless_service.engine.voting import long_lists, standings
from askless_service.engine.voting.chances import COUNTS
from askless_service.engine.voting.counting import Count, check_widths
from askless_service.engine.voting.estimate import Estimate, Part, recounted
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import WHOLE_LIST
from askless_service.engine.voting.rules import Reads, Rule, apply
from askless_service.engine.voting.tally import (
    Inquiry,
    Tally,
    counted_by,
    is_plain,
    renumbered,
    summed_up,
    tally,
)
from askless_service.engine.voting.votes import Blend, FirstRound, Pairwise, Votes

# A group gets this share of the draws that a whole poll does, which leaves its intervals as good.
_EFFORT = 0.25
# Where all groups' draws are kept until the end, they share those of this many polls, down to the
# least that a group can do with.
_KEPT_EFFORT, _LEAST_EFFORT = 2.0, 0.05


class Strata:
    """Counts groups among the voters of `counted`, whose other arguments are as for `tally`.

    In an estimated count each group borrows strength from all of these voters. `weighted_groups`
    is how many will be given a weight, and the `chosen` are their rows.
    """

    def __init__(
        self,
        rule: Rule,
        counted: Profile,
        said: Profile | None,
        ids: Sequence[str] | None,
        inquiry: Inquiry,
        weighted_groups: int = 0,
        chosen: Bools | None = None,
    ) -> None:
        self._rule, self._counted, self._said, self._ids = rule, counted, said, ids
        self._inquiry, self._effort = inquiry._replace(target=None), _EFFORT
        if weighted_groups and rule.reads_ballots:
            self._effort = float(np.clip(_KEPT_EFFORT / weighted_groups, _LEAST_EFFORT, _EFFORT))
        self._chosen = chosen if said is None else None
        self._plain = is_plain(rule, counted, said, inquiry)
        self._sum: _WeightedSum | None = None

    @cached_property
    def _order(self) -> Ints:
        """The alternatives that anyone compares, or in a stated count any of the chosen."""
        ballots = self._counted if self._chosen is None else self._counted.where(self._chosen)
        if self._plain:
            return np.flatnonzero(ballots.compared())
        check_widths(ballots)
        order = canonical_order(ballots, self._ids)
        return order[ballots.compared()[order]]

    @cached_property
    def _whole(self) -> FreshFit:
        assert self._said is not None
        return FreshFit(canonical(self._said, self._order).informative(), np.random.default_rng(0))

    def group(self, rows: Ints, weight: float = 0.0) -> tuple[Profile, Tally]:
        """The ballots in these rows, and their result. Each counts `weight` times in `weighted`."""
        own = self._counted.take(rows)
        if not (weight or self._said is not None) or not len(self._order):
            return own, tally(self._rule, own, None, self._ids, self._inquiry)
        as_cast = self._plain and len(self._order) == own.size
        ballots, said = own if as_cast else canonical(own, self._order), None
        if self._said is not None:
            same = self._said is self._counted
            said = (
                ballots if same else canonical(self._said.take(rows), self._order)
            ).informative()
        # Groups must draw different lots, and each the same ones whatever else is counted.
        seed = 0 if as_cast else zlib.crc32(ballots.counts.data, zlib.crc32(ballots.tokens.data))
        part = Part(seed, self._effort, lambda: self._whole)
        count, found = counted_by(self._rule, ballots, said or None, self._inquiry, part)
        if weight:
            self._sum = self._sum or _WeightedSum(self._rule, ballots.size)
            self._sum.add(weight, count, found, len(ballots))
        placed = (count.wins.any(0) | count.wins.any(1)).all()
        if not (found.fit or placed or own.compared()[self._order].all()):
            return own, tally(self._rule, own, None, self._ids, self._inquiry)
        result = summed_up(found, count.wins, float(count.unasked.sum()), self._inquiry)
        return own, renumbered(result, self._order, own.size)

    def weighted(self) -> Tally:
        """The result of all the groups that were given a weight."""
        if not (total := self._sum):
            # Nothing was compared.
            blank = Profile.of(self._counted.size, [[]])
            return tally(self._rule, blank, None, self._ids, self._inquiry)
        result = summed_up(total.estimate(self._inquiry), total.wins, total.unasked, self._inquiry)
        return renumbered(result, self._order, self._counted.size)


class _WeightedSum:
    """Adds up groups' counts, and keeps no more of each than the rule will read."""

    def __init__(self, rule: Rule, size: int) -> None:
        self._rule, self._size, self._voters, self._ballots = rule, size, 0.0, 0
        self.wins, self.unasked = np.zeros((size, size)), 0.0
        self._parts: list[tuple[float, Votes, Sequence[Votes]]] = []
        self._firsts = np.zeros(size)
        # For each possible count its margins, its first round, or on a long list its Borda errors.
        self._possible: Floats = np.zeros(1)

    def add(self, weight: float, count: Count, found: Estimate, ballots: int) -> None:
        votes, (scores, *_, counts, proxies) = found.votes, found.scenarios
        self._voters += weight * found.pairwise.voters
        self.wins += weight * count.wins
        self.unasked += weight * float(count.unasked.sum())
        if self._rule.reads is Reads.FIRST_ROUND:
            self._firsts += weight * found.outcome.scores
            possible = scores
        elif not self._rule.is_pairwise:
            self._parts.append((weight, votes, counts))
            self._ballots += ballots + (len(counts) > 1) * counts[0].entries // self._size**2
            return
        elif self._size <= WHOLE_LIST:
            possible = np.array([one.margins for one in counts])
        else:
            possible = np.zeros((1, self._size)) if proxies is None else proxies - proxies.mean(0)
        self._possible = self._possible + weight * possible

    def estimate(self, inquiry: Inquiry) -> Estimate:
        rule, size, voters = self._rule, self._size, self._voters
        pairwise = Pairwise(self.wins - self.wins.T, voters)
        votes: Votes = pairwise
        counts: list[Votes] = []
        if rule.reads is Reads.FIRST_ROUND:
            votes, counts = FirstRound(self._firsts), list(map(FirstRound, self._possible))
        elif not rule.is_pairwise:
            votes = Blend(size, voters, [(weight, own) for weight, own, _ in self._parts])
            counts = [
                Blend(size, voters, [(w, own[row % len(own)]) for w, _, own in self._parts])
                for row in range(COUNTS if any(len(own) > 1 for *_, own in self._parts) else 1)
            ]
        elif size <= WHOLE_LIST:
            counts = [Pairwise(margins, voters) for margins in self._possible]
        outcome = apply(rule, votes, seats=inquiry.seats)
        if len(counts or self._possible) == 1:
            scenarios = standings.of_outcomes([outcome], [votes])
        elif counts:
            scenarios = recounted(rule, outcome, votes, counts, max(self._ballots, 1))
        else:
            scenarios = long_lists.of_borda_errors(rule, outcome, votes, self._possible)
        return Estimate(pairwise, votes, outcome, scenarios)
