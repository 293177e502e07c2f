"""An outcome and its scenarios. An estimate fills unasked pairs from a fresh fit's posteriors."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.profile import Profile
from askless_service.engine.voting import chances, long_lists, sampling, standings
from askless_service.engine.voting.completions import complete
from askless_service.engine.voting.counting import Count, PartialOrders, squared_net_wins
from askless_service.engine.voting.following import following
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import WHOLE_LIST, add_expected_wins, scopes
from askless_service.engine.voting.rankings import Rankings
from askless_service.engine.voting.rules import Outcome, Reads, Rule, apply
from askless_service.engine.voting.standings import Scenarios, Standings
from askless_service.engine.voting.votes import Among, Blend, TooLargeError, Votes

# The most ballots whose posterior is worked out, and the most cells that they have.
_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS = 30_000, 100_000_000
# For plurality and instant runoff: the most draws of one voter, draws in all, and their cells.
_MOST_ROUNDS, _MOST_DRAWS, _MOST_DRAWN_CELLS = 1000, 100_000, 40_000_000
# Voters are drawn again only up to this many draws, whose error is then far below their own.
_ENOUGH_DRAWS = 15_000
# A runoff's win probabilities recount this many draws of each voter. With f finalists that takes
# up to 2^f passes, so f is as large as visiting this many ballot entries allows.
_RECOUNTED_ROUNDS, _RECOUNTED_ENTRIES, _FEWEST_FINALISTS = 16, 4e8, 5
# STV has no finalists, so it is recounted as often as reading this many ballot entries allows. The
# fewest recounts leave a probability a sampling error of at most 0.07.
_STV_ENTRIES, _FEWEST_STV_COUNTS = 2_500_000_000, 50


class Part(NamedTuple):
    """How a group is counted: by its own lots, with a share of the usual draws, and under a `fit`
    that borrows strength from all voters. The defaults are for the whole itself."""

    seed: int = 0
    effort: float = 1.0
    fit: Callable[[Profile, np.random.Generator], FreshFit] = FreshFit


ALL = Part()


class Estimate(NamedTuple):
    """`votes` are what the `rule` read. The `agreement` is as a fit's."""

    rule: Rule
    pairwise: Votes
    votes: Votes
    outcome: Outcome
    scenarios: Scenarios
    fit: FreshFit | None = None
    agreement: float = 0.0

    def standings(self, top_k: int) -> Standings:
        """Those of the scenarios, with room for voters who agree more than their answers do."""
        found = self.scenarios.standings(self.outcome, top_k)
        # The other rules' scores follow from the order alone.
        if not self.agreement or self.rule.reads_each_margin:
            return found
        alike = Rankings(np.arange(self.pairwise.size)[None], np.array([self.pairwise.voters]))
        return found.toward(
            apply(self.rule, alike, seats=self.outcome.seats).scores, self.agreement
        )


def estimate(
    rule: Rule,
    counted: Profile,
    said: Profile,
    count: Count,
    population: bool,
    seats: int = 1,
    part: Part = ALL,
) -> Estimate:
    """Adds the unasked pairs to `count.wins`, and decides."""
    size, rng = counted.size, np.random.default_rng(part.seed)
    if not rule.is_pairwise and size > WHOLE_LIST:
        raise TooLargeError(
            f"an estimated count by plurality, instant runoff or STV takes at most {WHOLE_LIST} "
            f"alternatives, not {size:,}; ask for a stated count or another rule"
        )
    under = partial(_under, rule, counted, population, seats, part.effort, rng)
    fit = part.fit(said, rng)
    if not (possible := following(fit, said)):
        return under(fit, count)
    # Bayesian model averaging, over the voters' being a following or not.
    other = copy(count)
    other.wins = count.wins.copy()
    found, chance, led = under(fit, count), possible.chance, under(possible.fit, other)
    count.wins += chance * (other.wins - count.wins)
    votes = pairwise = count.pairwise()
    if not rule.is_pairwise:
        votes = Blend(size, counted.voters, [(1 - chance, found.votes), (chance, led.votes)])
    scenarios = standings.mixed(found.scenarios, led.scenarios, chance, rng)
    outcome = apply(rule, votes, seats=seats)
    return Estimate(rule, pairwise, votes, outcome, scenarios, fit, fit.agreement)


def _under(
    rule: Rule,
    counted: Profile,
    population: bool,
    seats: int,
    effort: float,
    rng: np.random.Generator,
    fit: FreshFit,
    count: Count,
) -> Estimate:
    """As `estimate`, under one fit."""
    size = counted.size
    asked = count.pairwise() if size <= WHOLE_LIST else None
    incomplete = add_unasked(counted, count, fit, rng)
    pairwise, whole = count.pairwise(), counted.where(~count.incomplete) if population else None
    if not rule.is_pairwise:
        found = _by_first_choices(rule, counted, count, incomplete, whole, fit, rng, seats, effort)
        return Estimate(rule, pairwise, *found, fit, fit.agreement)
    outcome = apply(rule, pairwise)
    if asked is None:
        unasked = count.unasked
        scenarios = long_lists.estimated(rule, outcome, pairwise, unasked, fit, rng, population)
    else:
        unsettled = Count(rule, incomplete.ballots, estimating=True).pairwise()
        settled = Blend(size, counted.voters, [(1, asked), (-1, unsettled)])
        counts = chances.possible_counts(pairwise, settled, incomplete, fit, rng, whole, effort)
        scenarios = standings.recounted(rule, counts)
    return Estimate(rule, pairwise, pairwise, outcome, scenarios, fit, fit.agreement)


def add_unasked(
    counted: Profile, count: Count, fit: FreshFit, rng: np.random.Generator
) -> sampling.Panel:
    """The incomplete ballots, or a sample, once their open pairs are added to `count.wins`."""
    ballots = counted.where(count.incomplete)
    cells = np.square(scopes(ballots)).mean() + 1
    panel = sampling.of_ballots(
        ballots, int(min(_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS / cells)), rng
    )
    panel = sampling.Panel(fit.with_noisiness(panel.ballots), min(panel.worth, count.worth))
    add_expected_wins(fit.prior, panel.ballots, count.unasked, count.wins)
    return panel


def _by_first_choices(
    rule: Rule,
    counted: Profile,
    count: Count,
    incomplete: sampling.Panel,
    whole: Profile | None,
    fit: FreshFit,
    rng: np.random.Generator,
    seats: int,
    effort: float,
) -> tuple[Votes, Outcome, Scenarios]:
    """Counts each incomplete ballot as many draws, which share its weight."""
    size, settled = counted.size, count.choosers()
    budget = int(effort * min(_MOST_DRAWS, _MOST_DRAWN_CELLS // size**2))
    # More draws than a sample's worth of voters would add little to it.
    budget = int(min(budget, max(count.worth, _ENOUGH_DRAWS)))
    voters = sampling.of_voters(incomplete.ballots, budget, rng)
    repeats = min(max(min(budget, int(effort * _ENOUGH_DRAWS)) // len(voters), 1), _MOST_ROUNDS)
    rounds, _ = complete(fit.prior, voters, repeats, rng)
    incomplete = incomplete._replace(worth=min(incomplete.worth, budget))

    def averaged(most: int) -> Votes:
        draws = (1 / len(rounds[:most]), PartialOrders(size, rounds[:most]))
        return Blend(size, counted.voters, [(1, settled), draws])

    votes = estimated = averaged(len(rounds))
    outcome = apply(rule, votes, seats=seats)
    if rule.reads is not Reads.FIRST_ROUND and len(rounds) > _RECOUNTED_ROUNDS:
        votes = averaged(_RECOUNTED_ROUNDS)
    ballots = len(counted) + len(voters) * min(len(rounds), _RECOUNTED_ROUNDS)
    counts = chances.possible_counts(votes, settled, incomplete, fit, rng, whole, effort)
    return estimated, outcome, recounted(rule, outcome, votes, counts, ballots)


def stated(
    rule: Rule, counted: Profile, count: Count, population: bool, seats: int = 1, part: Part = ALL
) -> Estimate:
    """The count of what was stated. Only that of the `population` is in any doubt."""
    size, pairwise, rng = counted.size, count.pairwise(), np.random.default_rng(part.seed)
    votes = pairwise if rule.is_pairwise else count.choosers()
    outcome = apply(rule, votes, seats=seats)
    if not population or size < 2:
        scenarios = standings.of_outcomes([outcome], [votes])
    elif rule.reads is Reads.FIRST_ROUND:
        scenarios = standings.of_scores(chances.resampled_votes(outcome.scores, rng))
    elif size <= WHOLE_LIST:
        counts = chances.resampled_counts(votes, counted, rng, part.effort)
        scenarios = recounted(rule, outcome, votes, counts, len(counted))
    elif rule.is_pairwise:
        squares = squared_net_wins(counted)
        scenarios = long_lists.resampled(rule, outcome, votes, count.wins, squares, rng)
    else:
        raise TooLargeError(
            f"a population's result by this rule takes at most {WHOLE_LIST} alternatives, "
            f"not {size:,}; ask for SCOPE_VOTERS or another rule"
        )
    return Estimate(rule, pairwise, votes, outcome, scenarios)


def recounted(
    rule: Rule, outcome: Outcome, votes: Votes, counts: list[Votes], ballots: int
) -> Scenarios:
    """A scenario for each count. A runoff is recounted among the finalists that it can afford."""
    if rule.reads is Reads.PAPERS:
        entries = votes.size * sum(len(part.members) for part in counts[0].papers)
        afforded = counts[: max(_STV_ENTRIES // entries, _FEWEST_STV_COUNTS)]
        return standings.recounted(rule, afforded, outcome.seats)._replace(counts=counts)
    ballots = max(ballots, votes.entries // votes.size**2)
    affordable = max(int(np.log2(_RECOUNTED_ENTRIES / (ballots * votes.size))), _FEWEST_FINALISTS)
    if rule.reads is not Reads.EVERY_ROUND or affordable >= votes.size:
        return standings.recounted(rule, counts)
    everyone = np.ones(votes.size, np.bool_)
    firsts = votes.first_choices(everyone)
    errors = np.array([one.first_choices(everyone) for one in counts]) - firsts
    errors[:, np.concatenate(outcome.tiers)[:affordable]] = np.inf

    def decide(row: int, finalists: Ints) -> Outcome:
        return apply(rule, Among(counts[row], finalists), quick=True)

    return standings.by_proxy(outcome, firsts, errors, affordable, decide)._replace(counts=counts)
