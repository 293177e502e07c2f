"""Intervals for each score and place, from the outcomes of counts that might be the true one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.votes import Votes

# The ends of a 90% interval.
_ENDS = (0.05, 0.95)


class Standings(NamedTuple):
    """For each alternative: 90% intervals of its score and its place, and its chance of the top."""

    low: Floats
    high: Floats
    best_places: Ints
    worst_places: Ints
    top_probabilities: Floats

    def toward(self, unanimous: Floats, share: float) -> "Standings":
        """With intervals that reach a `share` of the way to each place's `unanimous` score."""
        low = self.low + share * np.minimum(unanimous[self.worst_places - 1] - self.low, 0)
        high = self.high + share * np.maximum(unanimous[self.best_places - 1] - self.high, 0)
        return self._replace(low=low, high=high)


class Scenarios(NamedTuple):
    """A row for each outcome that might be the true one, all equally likely.

    In it an alternative has a score, so many others `ahead`, and a tier of `level` members.
    `counts` are the votes behind the rows. Where a list is too long for them, `proxies` has the
    rows of a simpler score.
    """

    scores: Floats
    ahead: Ints
    level: Ints
    win_probabilities: Floats
    counts: Sequence[Votes] = ()
    proxies: Floats | None = None

    def standings(self, outcome: Outcome, top_k: int) -> Standings:
        """The intervals, which always hold the `outcome`. A tie shares out the top places."""
        low, high = np.quantile(self.scores, _ENDS, axis=0)
        best = np.quantile(self.ahead, _ENDS[0], axis=0, method="inverted_cdf")
        worst = np.quantile(self.ahead + self.level, _ENDS[1], axis=0, method="inverted_cdf")
        ahead, level = _places(outcome)
        in_top = np.clip((top_k - self.ahead) / self.level, 0, 1).mean(0)
        return Standings(
            np.minimum(low, outcome.scores),
            np.maximum(high, outcome.scores),
            np.minimum(best, ahead) + 1,
            np.maximum(worst, ahead + level),
            self.win_probabilities if top_k == outcome.seats else in_top,
        )


def of_outcomes(outcomes: Sequence[Outcome], counts: Sequence[Votes] = ()) -> Scenarios:
    """One scenario for each outcome."""
    ahead, level = np.stack([_places(outcome) for outcome in outcomes], axis=1)
    wins = np.mean([outcome.win_shares for outcome in outcomes], axis=0)
    return Scenarios(np.array([outcome.scores for outcome in outcomes]), ahead, level, wins, counts)


def mixed(first: Scenarios, second: Scenarios, share: float, rng: np.random.Generator) -> Scenarios:
    """The first's scenarios, with a random `share` of them replaced by the second's."""
    rows = max(len(first.scores), len(first.counts))
    replaced = rng.permutation(rows) < round(share * rows)

    def either(own: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
        count = min(len(own), len(other))
        return np.where(replaced[:count, None], other[:count], own[:count])

    proxies = None
    if first.proxies is not None and second.proxies is not None:
        proxies = either(first.proxies, second.proxies)
    return Scenarios(
        either(first.scores, second.scores),
        either(first.ahead, second.ahead),
        either(first.level, second.level),
        (1 - share) * first.win_probabilities + share * second.win_probabilities,
        [b if lot else a for lot, a, b in zip(replaced, first.counts, second.counts, strict=False)],
        proxies,
    )


def recounted(rule: Rule, counts: Sequence[Votes], seats: int = 1) -> Scenarios:
    """One scenario for each count."""
    return of_outcomes([apply(rule, votes, quick=True, seats=seats) for votes in counts], counts)


def of_scores(scores: Floats) -> Scenarios:
    """One scenario for each row of scores, among which there are no ties."""
    ahead = np.argsort(np.argsort(-scores, axis=1), axis=1)
    return Scenarios(scores, ahead, np.ones_like(ahead), (ahead == 0).mean(0), proxies=scores)


def by_proxy(
    outcome: Outcome,
    proxy: Floats,
    errors: Floats,
    finalists: int,
    decide: Callable[[int, Ints], Outcome],
) -> Scenarios:
    """Scenarios for a rule that is too dear to apply to all alternatives so often.

    The values of a simpler score, the `proxy`, are dealt out along the outcome's order, and each
    row of its `errors` reorders them. `decide(row, leaders)` then applies the rule to the first
    `finalists`. Each place keeps the score that it has in the outcome.
    """
    order, ladder = np.concatenate(outcome.tiers), np.empty_like(proxy)
    ladder[order] = -np.sort(-proxy)
    found, wins = of_scores(ladder + errors), np.zeros(len(proxy))
    for row, (ahead, level) in enumerate(zip(found.ahead, found.level, strict=True)):
        leaders = np.flatnonzero(ahead < finalists)
        among = decide(row, leaders)
        ahead[leaders], level[leaders] = _places(among)
        wins[leaders] += among.win_shares / len(errors)
    return found._replace(scores=outcome.scores[order][found.ahead], win_probabilities=wins)


def _places(outcome: Outcome) -> Ints:
    """Two rows: how many are ahead of each alternative, and the size of its tier."""
    sizes = np.array([len(tier) for tier in outcome.tiers])
    places = np.empty((2, len(outcome.scores)), np.int64)
    places[:, np.concatenate(outcome.tiers)] = np.repeat(
        [np.cumsum(sizes) - sizes, sizes], sizes, 1
    )
    return places
