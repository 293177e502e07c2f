"""The tally of a census, whose work follows what has changed since the last.

What was stated is added up exactly. What is estimated or resampled rests on samples of the distinct
ballots, and the fit is made again only when its sample has changed.
"""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.canonical import canonical, canonical_order
from askless_service.engine.census import Census
from askless_service.engine.distinct import has_more_forms
from askless_service.engine.forms import Forms, is_large
from askless_service.engine.profile import Profile
from askless_service.engine.voting import totals
from askless_service.engine.voting.counting import Count, check_cells
from askless_service.engine.voting.estimate import Estimate, Part, estimate, stated
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.group_fit import GroupFit
from askless_service.engine.voting.round_sums import SettledRoundSums
from askless_service.engine.voting.rules import Reads, Rule
from askless_service.engine.voting.streamed import CensusVotes
from askless_service.engine.voting.tally import Inquiry, Tally, concluded, renumbered, tally
from askless_service.engine.voting.votes import FirstRound, Votes

# A sample has this many tokens for each alternative, up to all that a fit reads. Of 12
# alternatives that is about 12,000 ballots, whose sampling error is well below the misfit.
_TOKENS_FOR_EACH, _FEWEST_TOKENS, _MOST_TOKENS = 20_000, 200_000, 800_000
# Instant runoff and STV hold up to this many distinct ballots, and can then afford to follow many
# ties. More are streamed, which takes about a minute at the limit on cells × alternatives.
_MOST_HELD, _MOST_STREAMED = 50_000, 50_000_000_000


def tally_census(rule: Rule, counted: Census, said: Census | None, inquiry: Inquiry) -> Tally:
    """As `tally`. The result depends on the ballots, and not on how the census came by them."""
    turnout = counted.summary(totals.Turnout)
    if not is_large(counted) or counted.size == 1:
        ballots = counted.profile()
        own = ballots if said is counted else None if said is None else said.profile()
        return tally(rule, ballots, own, counted.ids, inquiry)
    if not turnout.compared().any():
        return tally(rule, Profile.of(counted.size, [[]]), None, counted.ids, inquiry)
    rule.check_size(counted.size)
    large = LargeCount(rule, counted, said, inquiry)
    order = large.order(for_a_fit=large.needs_a_fit)
    return renumbered(concluded(*large.counted(order), inquiry, turnout), order, counted.size)


def seed_of(ballots: Profile) -> int:
    """Groups must draw different lots, and each the same ones whatever else is counted."""
    return zlib.crc32(ballots.counts.data, zlib.crc32(ballots.tokens.data))


class _Sample(NamedTuple):
    """The ballots that a count needs beside its sums.

    Those that leave pairs open are sampled apart from the `settled`, so that a few are not missed,
    and are `worth` so many voters. If the rule reads every ballot, the settled are all there unless
    they are to be `streamed`.
    """

    incomplete: Profile
    settled: Profile
    worth: float
    streamed: bool


class LargeCount:
    """The count of a large census, which works out no more than it is asked for.

    An estimate is among the alternatives that anyone compares in the `whole` of which it is a part.
    """

    def __init__(
        self,
        rule: Rule,
        counted: Census,
        said: Census | None,
        inquiry: Inquiry,
        whole: Census | None = None,
    ) -> None:
        self._among = (counted if whole is None else whole).summary(totals.Turnout).compared()
        self._rule, self._counted, self._inquiry = rule, counted, inquiry
        # Where voters only reviewed, there is nothing to estimate from.
        tells = said is not None and said.summary(totals.Turnout).compared().any()
        self._said = said if tells else None

    @property
    def needs_a_fit(self) -> bool:
        return self._said is not None and self._asked.unsettled_voters > 0

    @property
    def ballots(self) -> int:
        """How many distinct ones it holds."""
        return len(self._sample.incomplete) + len(self._sample.settled)

    def order(self, *, for_a_fit: bool) -> Ints:
        """The alternatives that anyone compares, in canonical order."""
        ballots = self._fitted if for_a_fit and self._said is not None else self._sample.settled
        order = canonical_order(ballots, self._counted.ids)
        return order[self._counted.summary(totals.Turnout).compared()[order]]

    def fit(self, order: Ints) -> FreshFit:
        """The very one behind an estimated count."""
        assert self._said is not None
        said = canonical(self._fitted, order).informative()
        return self._said.summary(_LastFit).fit(said, np.random.default_rng(0), None)

    def counted(
        self, order: Ints, effort: float = 1.0, whole: Callable[[], FreshFit] | None = None
    ) -> tuple[Count, Estimate]:
        """As `counted_by`, among these alternatives. A group borrows from a fit of the `whole`."""
        rule, sample, estimating = self._rule, self._sample, self._estimating
        sums = self._asked if estimating else self._counted.summary(totals.StatedWins)
        ballots = canonical(sample.incomplete.followed_by(sample.settled), order)
        count, among = _SummedCount(rule, ballots, estimating=estimating), np.ix_(order, order)
        count.voters, count.wins, count.worth = self._counted.voters, sums.wins[among], sample.worth
        if estimating:
            count.unasked = self._asked.unasked[among]
        if sample.streamed or rule.reads is Reads.FIRST_ROUND:
            settled = partial(self._stand_in, order)
            count.votes = votes = CensusVotes(self._counted, order, settled, estimating=estimating)
            if not sample.streamed:
                count.votes = FirstRound(votes.first_choices(np.ones(len(order), np.bool_)))
        population, seats = self._inquiry.population, self._inquiry.seats
        if self._said is None or not (self.needs_a_fit and count.incomplete.any()):
            part = Part(seed_of(ballots) if whole else 0, effort)
            return count, stated(rule, ballots, count, population, seats, part)
        said, last = canonical(self._fitted, order).informative(), self._said.summary(_LastFit)

        def fit(said: Profile, rng: np.random.Generator) -> FreshFit:
            return last.fit(said, rng, whole() if whole else None)

        part = Part(seed_of(said) if whole else 0, effort, fit)
        return count, estimate(rule, ballots, said, count, population, seats, part)

    def _stand_in(self, order: Ints) -> Profile:
        """A sample of the settled ballots, for a recount that the count alone may not need."""
        census, settled = self._counted, self._sample.settled
        if not len(settled):
            settled, _ = _sampled(census, None, census.voters, _tokens(census))
        return canonical(settled, order)

    @property
    def _estimating(self) -> bool:
        return self._said is not None

    @cached_property
    def _asked(self) -> totals.AskedWins:
        sums = self._counted.summary(totals.AskedWins)
        if sums.count_among(self._among):
            self._counted.forget(SettledRoundSums)
        return sums

    @cached_property
    def _fitted(self) -> Profile:
        """A sample of what was said, which claims no more voters than it is worth."""
        assert self._said is not None
        ballots, unit = self._said.summary(Forms).sample(_tokens(self._said))
        return replace(ballots, counts=ballots.counts / unit)

    @cached_property
    def _sample(self) -> _Sample:
        census, incomplete_voters = self._counted, 0.0
        incomplete = settled = Profile.of(census.size, [])
        worth, are_settled = np.inf, None
        if self.needs_a_fit:
            incomplete_voters = self._asked.unsettled_voters
            are_settled = ~self._asked.unsettled.values
            incomplete, worth = _sampled(census, ~are_settled, incomplete_voters, _tokens(census))
        voters = census.voters - incomplete_voters
        rounds = self._rule.reads_ballots and voters > 0
        if streamed := rounds and has_more_forms(census, _MOST_HELD, are_settled):
            cells, what = census.summary(totals.Turnout).cells, "instant runoff and STV"
            check_cells(cells, _MOST_STREAMED // census.size, what)
        if rounds and not streamed:
            settled, _ = _sampled(census, are_settled, voters, np.inf)
        elif voters and (self._inquiry.population or (streamed and incomplete_voters)):
            settled, _ = _sampled(census, are_settled, voters, _tokens(census))
        return _Sample(incomplete, settled, worth, streamed)


class _SummedCount(Count):
    """The count of a sample, with the whole's `votes` in place of its own if they are set."""

    votes: Votes | None = None

    def choosers(self) -> Votes:
        return self.votes or super().choosers()


def _tokens(census: Census) -> float:
    return float(np.clip(_TOKENS_FOR_EACH * census.size, _FEWEST_TOKENS, _MOST_TOKENS))


def _sampled(
    census: Census, wanted: Bools | None, voters: float, tokens: float
) -> tuple[Profile, float]:
    """Ballots that stand for the `voters` of the wanted rows, and how many they are worth."""
    ballots, unit = census.summary(Forms).sample(tokens, wanted)
    if unit > 1:
        ballots = replace(ballots, counts=ballots.counts * (voters / ballots.voters))
    return ballots, voters / unit


class _LastFit:
    """Remembers one fit, and how it left the random generator."""

    def __init__(self, census: Census) -> None:
        self._last: tuple[bytes, FreshFit | None, FreshFit, Any] | None = None
        # A fit's arrays grow as the square of the pairs, until the list is a long one.
        self.nbytes = min(2**15 + 8 * census.size**4, 2**22)

    def add(self, rows: Ints, ballots: Profile) -> None:
        pass

    def fit(self, said: Profile, rng: np.random.Generator, whole: FreshFit | None) -> FreshFit:
        """A group's, given that of the `whole`. The generator must be in one state at each call."""
        digest = hashlib.blake2b(b"%d" % said.size)
        for array in (said.tokens, said.starts, said.counts, *said.columns.values()):
            digest.update(array.tobytes())
        if not self._last or self._last[:2] != (digest.digest(), whole):
            fit = GroupFit(said, whole, rng) if whole else FreshFit(said, rng)
            self._last = digest.digest(), whole, fit, rng.bit_generator.state
        *_, last, rng.bit_generator.state = self._last
        return last
