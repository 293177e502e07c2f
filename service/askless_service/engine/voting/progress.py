"""How near an outcome is to meeting a target, and whether that is near enough to stop."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.exposure import Shown
from askless_service.engine.targets.target import FAIR_TRIAL, Contests, Target
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.standings import Scenarios
from askless_service.engine.voting.votes import ROUNDING, Pairwise

# A lead that is watched while the voters grow by a factor R passes z deviations about
# 1 + z² ln(R) / 2 times as often as one that is looked at once (Siegmund 1985). The looking ends
# about when the deviation is down to the tolerance, so ln(R) / 2 is the log of their ratio. Less
# than all of it counts, since a stop for the right outcome also ends the looking.
_LEAST_LOOKS, _SHARE_OF_LOOKS, _LEAST_TOLERANCE = 0.3, 0.6, 0.002
# Few scenarios that miss cannot measure their own chance. Normal tails can, and are believed up to
# so many times the share that miss, counting one more.
_ENOUGH_MISSES, _MOST_BEYOND_SCENARIOS = 15, 1.25
# Less than any target asks for.
_BEFORE_FAIR_TRIAL = 0.49
# A forecast ends within these multiples of the questions so far. It is the median of so many draws.
_LEAST_GROWTH, _FURTHEST_GROWTH, _FORECAST_DRAWS = 1.1, 100.0, 101
# The voters' own result gets surer much faster than a population's: so many times the questions
# so far halve its variance.
_HALVING = 0.27
_CONTESTS_AT_ONCE = 4096


class Progress(NamedTuple):
    """`confidence` is the chance that the outcome meets the target, whenever one chose to look."""

    settled: bool
    confidence: float
    questions_left: float
    contests: Contests

    def renumbered(self, names: Ints) -> "Progress":
        """The same, with alternative i called `names[i]`."""
        firsts, seconds, *rest = self.contests
        return self._replace(contests=Contests(names[firsts], names[seconds], *rest))


def progress(target: Target, outcome: Outcome, scenarios: Scenarios, ballots: Shown) -> Progress:
    """The outcome's progress. The `ballots` may have more alternatives, never compared."""
    order = np.concatenate(outcome.tiers)
    contests, misses = _contests(target, order, scenarios, ballots.voters)
    risk = float(misses.mean())
    if misses.sum() < _ENOUGH_MISSES:
        most = min(_MOST_BEYOND_SCENARIOS * (misses.sum() + 1) / len(misses), 1)
        risk = float(np.clip(ndtr(-contests.z).sum(), risk, most))
    untried = ballots.size - len(order)
    confidence = (1 - _watched(risk, _looks(target, contests))) * _none_in_top(
        untried, ballots.size, target.top_k
    )
    shown, questions = ballots.times_shown()
    # One that was hardly shown may be anywhere, whatever the spread of the others suggests.
    lacking = max(np.maximum(FAIR_TRIAL * target.population - shown, 0).sum(), untried)
    if lacking:
        confidence = min(confidence, _BEFORE_FAIR_TRIAL)
    if confidence >= target.confidence:
        return Progress(True, confidence, 0.0, contests)
    left = max(questions * _growth(target, contests), lacking / 2, 1)
    return Progress(False, confidence, left, contests)


def _none_in_top(few: int, size: int, top_k: int) -> float:
    """The chance that a few alternatives, of which nothing is known, belong at the end."""
    others = size - np.arange(few)
    return float(np.prod(np.maximum(others - top_k, 0) / others if top_k else 1 / others))


def _looks(target: Target, contests: Contests) -> float:
    """The factor of z² in the chance of a lucky moment. The voters' own result needs none."""
    if not (target.population and len(contests.leads)):
        return 0.0
    ratio = contests.deviations[np.argmin(contests.z)] / max(target.tolerance, _LEAST_TOLERANCE)
    return _LEAST_LOOKS + _SHARE_OF_LOOKS * math.log(max(ratio, 1))


def _watched(risk: float, looks: float) -> float:
    """The chance of ever meeting so small a risk by luck."""
    if not 0 < risk < 0.5:
        return risk
    return min(risk * (1 + looks * NormalDist().inv_cdf(risk) ** 2), 0.5)


def _growth(target: Target, contests: Contests) -> float:
    """The questions left for each one so far: the median over leads that may be the true ones."""
    needed = NormalDist().inv_cdf(target.confidence) * (1 + 0.4 * _looks(target, contests) ** 0.5)
    closest = np.argsort(contests.z)[:_CONTESTS_AT_ONCE]
    if not len(closest):
        return 0.0
    deviations = contests.deviations[closest]
    lots = np.random.default_rng(0).standard_normal((_FORECAST_DRAWS, len(closest)))
    gaps = np.abs(contests.leads[closest] - target.tolerance + deviations * lots)
    ratios = np.square(needed * deviations / (gaps + target.tolerance + ROUNDING)).max(1)
    growth = float(np.clip(np.median(ratios), _LEAST_GROWTH, _FURTHEST_GROWTH))
    return growth - 1 if target.population else _HALVING * float(np.log2(growth))


def _contests(
    target: Target, order: Ints, scenarios: Scenarios, voters: float
) -> tuple[Contests, Bools]:
    """The contests, and the scenarios in which the order misses the target."""
    firsts, seconds = target.rivals(order)
    if target.rule is not Rule.BORDA and scenarios.counts:
        margins = np.array([votes.margins for votes in scenarios.counts]) / voters
        leads = margins[:, firsts, seconds]
        means, deviations = leads.mean(0), leads.std(0)
        misses = _misses_by_margins(target, order, margins, leads)
    else:
        shares = scenarios.scores if scenarios.proxies is None else scenarios.proxies
        shares = np.asarray(shares / (voters * max(len(order) - 1, 1)), np.float64)
        means, deviations = np.empty((2, len(firsts)))
        for at in range(0, len(firsts), _CONTESTS_AT_ONCE):
            some = slice(at, at + _CONTESTS_AT_ONCE)
            leads = shares[:, firsts[some]] - shares[:, seconds[some]]
            means[some], deviations[some] = leads.mean(0), leads.std(0)
        misses = _misses(shares[:, order], target.top_k, target.tolerance)
        if target.rule is not Rule.BORDA:
            # The rule's own upsets count too, unless the proxy calls them near ties.
            clear = ~_misses(shares[:, order], target.top_k, -target.tolerance)
            misses |= clear & _misses(
                -scenarios.ahead[:, order].astype(np.float64), target.top_k, 0
            )
    return Contests(firsts, seconds, means + target.tolerance, deviations), misses


def _misses(scores: Floats, top_k: int, tolerance: float) -> Bools:
    """For rows of scores in the claimed order, whether a later one leads by over `tolerance`."""
    least_before = np.minimum.accumulate(scores, axis=1)[:, :-1]
    most_after = np.maximum.accumulate(scores[:, ::-1], axis=1)[:, -2::-1]
    upsets = most_after - least_before > tolerance + ROUNDING
    return np.asarray(upsets[:, top_k - 1 : top_k].any(1) if top_k else upsets.any(1))


def _misses_by_margins(target: Target, order: Ints, margins: Floats, leads: Floats) -> Bools:
    """Whether the rule goes against the order even where each near tie goes its way."""
    places = np.argsort(order)
    sides = places >= target.top_k if target.top_k else places
    favour = np.sign(sides[None].astype(np.int64) - sides[:, None])
    near_tie = np.abs(margins) <= target.tolerance + ROUNDING
    margins = np.where(near_tie & (favour != 0), favour * max(target.tolerance, 1e-9), margins)
    misses = np.zeros(len(margins), np.bool_)
    for row in np.flatnonzero((leads < -target.tolerance).any(1)):
        scores = apply(target.rule, Pairwise(margins[row], 1.0)).scores
        misses[row] = _misses(scores[None, order], target.top_k, 0)[0]
    return misses
