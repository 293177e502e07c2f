"""The fit from end to end: read the ballots, see whether a maximum exists, and climb to it."""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.fitting.luce.ascent import Ascent
from askless_service.engine.fitting.luce.components import corrections
from askless_service.engine.fitting.luce.existence import Existence, examine
from askless_service.engine.fitting.luce.ladders import Ladders
from askless_service.engine.fitting.luce.lattice import unfold
from askless_service.engine.fitting.luce.likelihood import Likelihood
from askless_service.engine.fitting.luce.partial_orders import (
    PartialOrder,
    implied_pairs,
    separate,
)
from askless_service.engine.fitting.luce.standard_errors import (
    MOST_FOR_STANDARD_ERRORS,
    centred_errors,
)
from askless_service.engine.fitting.luce.streams import Stream, StreamedLikelihood
from askless_service.engine.fitting.result import Fit
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.profile import Profile

# The benchmarks' hardest data take about 25, so a fit that needs this many is diverging.
_MOST_ITERATIONS = 500
# Thinned lattices are drawn again around each new estimate, until it moves less than this. Each
# draw has sampling error of its own, so the estimate never comes fully to rest.
_MOST_DRAWS, _SETTLED = 6, 0.02


@dataclass(frozen=True)
class LuceFit(Fit[PlackettLuce]):
    """Log weights, and their standard errors if asked for, are centred within each group.

    `groups` lists the sets of alternatives that never meet, and is empty if all that appear do.
    `regularised` says that some group had no maximum and was given pseudo-comparisons.
    An alternative that `never_appears` in a comparison is in no other list; its log weight is 0.
    """

    standard_errors: Floats | None
    regularised: bool
    never_wins: Ints
    never_loses: Ints
    never_appears: Ints
    groups: list[Ints]


def fit_plackett_luce(
    profile: Profile,
    *,
    standard_errors: bool = False,
    start: PlackettLuce | None = None,
    tolerance: float = 1e-8,
    seed: int = 0,
    stream: Stream | None = None,
) -> LuceFit:
    """The maximum-likelihood weights, to within `tolerance` in every log weight.

    By Gu and Yin's Markov chain, finished by Newton's method: see `Ascent`.
    `start`, over the same alternatives, only saves time. `seed` matters only for partial orders
    too wide to sum exactly. A `stream` has further ballots. Raises ValueError if standard errors
    are asked for too many.
    """
    size = profile.size
    if standard_errors and size > MOST_FOR_STANDARD_ERRORS:
        raise ValueError(f"standard errors need at most {MOST_FOR_STANDARD_ERRORS} alternatives")
    independent, orders = separate(profile)
    ladders = Ladders.of(independent, size + 1)  # The extra one is the virtual opponent.
    known = Ladders.of(independent.followed_by(stream.sample), size + 1) if stream else ladders
    existence = examine(known.with_pairs(*implied_pairs(orders)))
    problem = _Problem(ladders, orders, existence, tolerance, seed, stream)
    if stream and not start:
        start = fit_plackett_luce(profile.followed_by(stream.sample), seed=seed).prior
    initial = np.zeros(size + 1) if start is None else np.append(start.log_weights, 0.0)
    initial = _centred(initial, existence.groups)

    regularised = existence.no_maximum
    ascent, iterations = problem.solve(regularised, initial)
    if not ascent.converged and problem.may_diverge(regularised):
        regularised = ~existence.has_maximum
        ascent, more = problem.solve(regularised, initial)
        iterations += more

    point, groups = ascent.point, existence.groups
    errors = centred_errors(point, problem.linked(regularised), groups) if standard_errors else None
    converged = ascent.converged
    if regularised.any() and not existence.set_valued:

        def refit(ballots: Profile, numbers: Ints, near: Floats) -> Floats:
            nonlocal converged
            more = stream and stream.renumbered(numbers)
            own = fit_plackett_luce(
                ballots, start=PlackettLuce(near), tolerance=tolerance, seed=seed, stream=more
            )
            converged &= own.converged
            return own.prior.log_weights

        if (changes := corrections(profile, existence, point.log_weights, refit)).any():
            point = point.at(point.log_weights + changes)
    wins, loses = existence.wins[:size], existence.loses[:size]
    return LuceFit(
        PlackettLuce(_centred(point.log_weights, groups)[:size]),
        point.value - problem.pseudo_likelihood(regularised, point.log_weights),
        iterations,
        converged,
        standard_errors=None if errors is None else errors[:size],
        regularised=bool(regularised.any()),
        never_wins=np.flatnonzero(loses & ~wins),
        never_loses=np.flatnonzero(wins & ~loses),
        never_appears=np.flatnonzero(~wins & ~loses),
        groups=_listed(groups, np.flatnonzero(wins | loses)),
    )


@dataclass(frozen=True)
class _Problem:
    """The alternatives that are `regularised` get their pseudo-comparisons with the last leaf."""

    ladders: Ladders
    orders: list[PartialOrder]
    existence: Existence
    tolerance: float
    seed: int
    stream: Stream | None

    def solve(self, regularised: Bools, log_weights: Floats) -> tuple[Ascent, int]:
        """The last ascent, and the iterations of all."""
        members = np.flatnonzero(regularised)
        opponent = np.full(len(members), self.ladders.leaves - 1)
        base = self.ladders.with_pairs(
            np.append(members, opponent),
            np.append(opponent, members),
            np.tile(self.existence.pseudo_counts[members], 2),
        )
        linked, may_diverge = self.linked(regularised), self.may_diverge(regularised)
        iterations = draws = 0
        while True:
            point, limit = self._likelihood(base, log_weights), _MOST_ITERATIONS - iterations
            exact = not point.lattice or point.lattice.exact
            ascent = Ascent(point, linked, self.tolerance, limit, may_diverge)
            iterations, draws = iterations + ascent.iterations, draws + 1
            moved = np.abs(_centred(ascent.point.log_weights - log_weights, linked)).max()
            log_weights = ascent.point.log_weights
            if exact or moved < _SETTLED or not ascent.converged or draws == _MOST_DRAWS:
                return ascent, iterations
            # A lattice is most of a fit's memory, so the next must not be drawn beside it.
            del ascent, point

    def _likelihood(self, base: Ladders, log_weights: Floats) -> Likelihood:
        ladders, lattice = (
            unfold(base, self.orders, log_weights, self.seed) if self.orders else (base, None)
        )
        point = Likelihood(ladders, lattice, log_weights)
        if not self.stream:
            return point
        return StreamedLikelihood(point, self.stream, Ladders.of(self.stream.sample, base.leaves))

    def may_diverge(self, regularised: Bools) -> bool:
        """Whether some group may still lack a maximum."""
        return not np.all(self.existence.has_maximum | regularised)

    def linked(self, regularised: Bools) -> Ints:
        """The groups, with all that meet the virtual opponent as one."""
        return np.where(regularised, self.existence.groups[-1], self.existence.groups)

    def pseudo_likelihood(self, regularised: Bools, log_weights: Floats) -> float:
        """The log likelihood of the pseudo-comparisons."""
        gaps = log_weights[regularised] - log_weights[-1]
        return float(self.existence.pseudo_counts[regularised] @ (gaps - 2 * np.logaddexp(0, gaps)))


def _centred(values: Floats, groups: Ints) -> Floats:
    return values - np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def _listed(groups: Ints, members: Ints) -> list[Ints]:
    """The members of each group, in order of their first; nothing if there is only one group."""
    members = members[np.argsort(groups[members], kind="stable")]
    cuts = np.flatnonzero(np.diff(groups[members])) + 1
    return sorted(np.split(members, cuts), key=lambda group: int(group[0])) if len(cuts) else []
