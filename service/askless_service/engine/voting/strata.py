"""The results of groups of voters, and of the whole with each group given a weight.

Each group is counted by itself. The weighted whole, and each count that might be its true one, is
then the weighted sum of the groups' (post-stratification). So a small group with a large weight
widens the intervals, as it should.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.canonical import canonical, canonical_order, numbering
from askless_service.engine.census import Census
from askless_service.engine.forms import is_large
from askless_service.engine.profile import Profile
from askless_service.engine.voting import long_lists, standings
from askless_service.engine.voting.chances import COUNTS
from askless_service.engine.voting.counting import Count, check_widths
from askless_service.engine.voting.estimate import Estimate, Part, recounted
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.group_fit import GroupFit
from askless_service.engine.voting.large import LargeCount, seed_of, tally_census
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
from askless_service.engine.voting.totals import Turnout
from askless_service.engine.voting.votes import Blend, FirstRound, Pairwise, Votes

# A group gets this share of the draws that a whole poll does, which leaves its intervals as good.
_EFFORT = 0.25
# Where all groups' draws are kept until the end, they share those of this many polls, down to the
# least that a group can do with.
_KEPT_EFFORT, _LEAST_EFFORT = 2.0, 0.05


class Strata:
    """Counts groups among the voters of `counted`, whose other arguments are as for `tally_census`.

    In an estimated count each group borrows strength from all of these voters. The `weighted`
    groups are those that will be given a weight.
    """

    def __init__(
        self,
        rule: Rule,
        counted: Census,
        said: Census | None,
        inquiry: Inquiry,
        weighted: Sequence[Census] = (),
    ) -> None:
        self._rule, self._counted, self._said, self._weighted = rule, counted, said, weighted
        self._inquiry, self._effort = inquiry._replace(target=None), _EFFORT
        if weighted and rule.reads_ballots:
            self._effort = float(np.clip(_KEPT_EFFORT / len(weighted), _LEAST_EFFORT, _EFFORT))
        self._large = LargeCount(rule, counted, said, inquiry) if is_large(counted) else None
        self._sum: _WeightedSum | None = None

    @cached_property
    def _order(self) -> Ints:
        """The alternatives that anyone compares, or in a stated count any who have a weight."""
        if self._large:
            order = self._large.order(for_a_fit=True)
        else:
            check_widths(ballots := self._counted.profile())
            plain = is_plain(self._rule, ballots, None, self._inquiry) and self._said is None
            order = (
                np.arange(ballots.size) if plain else canonical_order(ballots, self._counted.ids)
            )
        groups = self._weighted if self._weighted and self._said is None else [self._counted]
        compared = np.any([group.summary(Turnout).compared() for group in groups], axis=0)
        return np.asarray(order[compared[order]])

    @cached_property
    def _whole(self) -> FreshFit:
        assert self._said is not None
        if self._large:
            return self._large.fit(self._order)
        said = canonical(self._said.profile(), self._order).informative()
        return FreshFit(said, np.random.default_rng(0))

    def group(self, counted: Census, said: Census, weight: float = 0.0) -> Tally:
        """The result of some of the voters. Each counts `weight` times in `weighted`."""
        if weight:
            return self._group(counted, said, weight)
        last, estimating = counted.summary(_LastResult), self._said is not None
        key = self._rule, self._inquiry, self._effort, estimating and self._order.tobytes()
        if not last.result or last.key != key or (last.whole and last.whole is not self._whole):
            last.result, last.key = self._group(counted, said, weight), key
            last.whole = self._whole if last.result.prior else None
        return last.result

    def _group(self, counted: Census, said: Census, weight: float) -> Tally:
        if not (weight or self._said is not None) or not len(self._order):
            return tally_census(self._rule, counted, None, self._inquiry)
        compared = counted.summary(Turnout).compared()
        count, found, ballots = self._count(counted, None if self._said is None else said)
        if weight:
            self._sum = self._sum or _WeightedSum(self._rule, len(self._order))
            self._sum.add(weight, count, found, ballots)
        if not (found.fit or compared[self._order].all()):
            return tally_census(self._rule, counted, None, self._inquiry)
        result = summed_up(found, count.wins, float(count.unasked.sum()), self._inquiry)
        return renumbered(result, self._order, counted.size)

    def _count(self, counted: Census, said: Census | None) -> tuple[Count, Estimate, int]:
        """A group's count, what the rule makes of that, and how many distinct ballots it holds."""
        rule, order, inquiry = self._rule, self._order, self._inquiry
        if is_large(counted):
            large = LargeCount(rule, counted, said, inquiry, self._counted)
            return *large.counted(order, self._effort, lambda: self._whole), large.ballots
        own, fitted = counted.profile(), None
        if said is None and is_plain(rule, own, None, inquiry):
            every = np.array_equal(order, np.arange(own.size))
            ballots = own if every else own.renumbered(numbering(order, own.size))
        else:
            ballots = canonical(own, order)
        if said is not None:
            fitted = (
                ballots if said is counted else canonical(said.profile(), order)
            ).informative()
        part = Part(
            seed_of(ballots), self._effort, lambda own, rng: GroupFit(own, self._whole, rng)
        )
        return *counted_by(rule, ballots, fitted or None, inquiry, part), len(ballots)

    def weighted(self) -> Tally:
        """The result of all the groups that were given a weight."""
        if not (total := self._sum):
            # Nothing was compared.
            blank = Profile.of(self._counted.size, [[]])
            return tally(self._rule, blank, None, self._counted.ids, self._inquiry)
        result = summed_up(total.estimate(self._inquiry), total.wins, total.unasked, self._inquiry)
        return renumbered(result, self._order, self._counted.size)


class _LastResult:
    """A group's `result` until its ballots change, with its `key` and the `whole`'s fit."""

    def __init__(self, census: Census) -> None:
        self.result: Tally | None = None
        self.key: Hashable = None
        self.whole: FreshFit | None = None

    @property
    def nbytes(self) -> int:
        """The shares, and about as much again for a prior or for rounds."""
        return 2 * self.result.shares.nbytes if self.result else 0

    def add(self, rows: Ints, ballots: Profile) -> None:
        self.result = None


class _WeightedSum:
    """Adds up groups' counts, and keeps no more of each than the rule will read."""

    def __init__(self, rule: Rule, size: int) -> None:
        self._rule, self._size, self._voters, self._ballots = rule, size, 0.0, 0
        self.wins, self.unasked = np.zeros((size, size)), 0.0
        self._parts: list[tuple[float, Votes, Sequence[Votes]]] = []
        self._firsts, self._agreeing = np.zeros(size), 0.0
        # For each possible count its margins, its first round, or on a long list its Borda errors.
        self._possible: Floats = np.zeros(1)

    def add(self, weight: float, count: Count, found: Estimate, ballots: int) -> None:
        votes, (scores, *_, counts, proxies) = found.votes, found.scenarios
        self._voters += weight * found.pairwise.voters
        self._agreeing += weight * found.pairwise.voters * found.agreement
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
        return Estimate(rule, pairwise, votes, outcome, scenarios, None, self._agreeing / voters)
