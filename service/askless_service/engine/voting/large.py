"""The tally of a census, whose work follows what has changed since the last.

What was stated is added up exactly. What is estimated or resampled rests on samples of the distinct
ballots, and the fit is made again only when its sample has changed.
"""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.canonical import canonical, canonical_order
from askless_service.engine.census import Census
from askless_service.engine.forms import Forms, is_large
from askless_service.engine.profile import Profile
from askless_service.engine.voting import totals
from askless_service.engine.voting.counting import Count
from askless_service.engine.voting.estimate import Part, estimate, stated
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.rules import Reads, Rule
from askless_service.engine.voting.tally import Inquiry, Tally, concluded, renumbered, tally

# A sample has this many tokens for each alternative, up to all that a fit reads. Of 12
# alternatives that is about 12,000 ballots, whose sampling error is well below the misfit.
_TOKENS_FOR_EACH, _FEWEST_TOKENS, _MOST_TOKENS = 20_000, 200_000, 800_000


def tally_census(rule: Rule, counted: Census, said: Census | None, inquiry: Inquiry) -> Tally:
    """As `tally`. The result depends on the ballots, and not on how the census came by them."""
    turnout, estimating = counted.summary(totals.Turnout), said is not None
    compared = turnout.compared()
    if (
        not is_large(counted)
        or not compared.any()
        or not (rule.is_pairwise or compared.all())
        or (rule.reads_ballots and not estimating)
        or (said is not None and not said.summary(totals.Turnout).compared().any())
    ):
        ballots = counted.profile()
        own = ballots if said is counted else None if said is None else said.profile()
        return tally(rule, ballots, own, counted.ids, inquiry)
    rule.check_size(counted.size)
    sums = counted.summary(totals.AskedWins if estimating else totals.StatedWins)
    sample, worth = _sample(counted, sums, inquiry.population, whole=rule.reads_ballots)
    order = canonical_order(sample, counted.ids)
    order = order[compared[order]]
    ballots, among = canonical(sample, order), np.ix_(order, order)
    count = Count(rule, ballots, estimating=estimating)
    count.voters, count.wins, count.worth = counted.voters, sums.wins[among], worth
    if estimating:
        count.unasked = sums.unasked[among]
    if rule.reads is Reads.FIRST_ROUND:
        firsts = counted.summary(totals.SettledFirsts if estimating else totals.Firsts)
        count.firsts = firsts.votes()[order]
    if said is not None and count.incomplete.any():
        fitted, unit = said.summary(Forms).sample(_tokens(said))
        fitted = canonical(replace(fitted, counts=fitted.counts / unit), order).informative()
        part = Part(fit=said.summary(_LastFit).fit)
        found = estimate(rule, ballots, fitted, count, inquiry.population, inquiry.seats, part)
    else:
        found = stated(rule, ballots, count, inquiry.population, inquiry.seats)
    return renumbered(concluded(count, found, inquiry, turnout), order, counted.size)


def _tokens(census: Census) -> float:
    return float(np.clip(_TOKENS_FOR_EACH * census.size, _FEWEST_TOKENS, _MOST_TOKENS))


def _sample(
    census: Census, sums: totals.StatedWins, population: bool, *, whole: bool
) -> tuple[Profile, float]:
    """The ballots that a count needs beside its sums, and how many voters the incomplete are worth.

    Those that leave pairs open are sampled apart from the others, so that a few are not missed.
    The others are needed only `whole`, or to resample a `population`.
    """
    found, worth = Profile.of(census.size, []), np.inf

    def sampled(wanted: Bools, voters: float, tokens: float) -> tuple[Profile, float]:
        ballots, unit = census.summary(Forms).sample(tokens, wanted)
        if unit > 1:
            ballots = replace(ballots, counts=ballots.counts * (voters / ballots.voters))
        return ballots, voters / unit

    settled_voters = census.voters - sums.incomplete_voters
    wants_settled = settled_voters and (whole or population)
    if sums.incomplete_voters or wants_settled:
        rows = census.summary(Forms).rows
        incomplete = np.zeros(len(rows), np.bool_)
        if sums.incomplete_voters:
            incomplete = sums.incomplete.values[rows]
            found, worth = sampled(incomplete, sums.incomplete_voters, _tokens(census))
        if wants_settled:
            tokens = np.inf if whole else _tokens(census)
            found = found.followed_by(sampled(~incomplete, settled_voters, tokens)[0])
    return found, worth


class _LastFit:
    """Remembers one fit, and how it left the random generator."""

    # The fit's arrays on the longest list.
    nbytes = 2**22

    def __init__(self, census: Census) -> None:
        self._last: tuple[bytes, FreshFit, Any] | None = None

    def add(self, rows: Ints, ballots: Profile) -> None:
        pass

    def fit(self, said: Profile, rng: np.random.Generator) -> FreshFit:
        """The generator must be in the same state at each call."""
        digest = hashlib.blake2b(b"%d" % said.size)
        for array in (said.tokens, said.starts, said.counts, *said.columns.values()):
            digest.update(array.tobytes())
        if not self._last or self._last[0] != digest.digest():
            self._last = digest.digest(), FreshFit(said, rng), rng.bit_generator.state
        _, fit, rng.bit_generator.state = self._last
        return fit
