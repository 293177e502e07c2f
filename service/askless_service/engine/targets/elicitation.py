"""One voter's questions in a poll with a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.elicitation import Method
from askless_service.engine.evidence import BETTER, OPEN, WORSE, Evidence
from askless_service.engine.inference import factored
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.posterior import Utilities, posterior
from askless_service.engine.inference.sites import TRUSTED
from askless_service.engine.lazy import cached_property
from askless_service.engine.ragged import mixed
from askless_service.engine.statements import LINK_BITS, statement_end
from askless_service.engine.strategies import aimed
from askless_service.engine.targets import scrutiny
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.recall import with_recalled
from askless_service.engine.targets.stakes import Effect

# On a long list a question is chosen among this many alternatives, drawn by what is at stake.
_WINDOW = 20
# The share of questions in which an alternative drawn by lot meets a contender, whatever the aim
# says of it. They let the poll find out that it is wrong about what it is sure of.
_NEUTRAL_SHARE = 0.06
# A long visit moves the aim as it goes: so many answers bring a refit as near as a ballot does.
ANSWERS_IN_A_CHANGE = 10


def default_questions(size: int, *, population: bool) -> int:
    """The length of a visit: 5 questions for 12 alternatives, 9 for 100 and 17 for 5,000.

    Known voters can be called back, so theirs is a fifth shorter.
    """
    return max(round((1.4 if population else 1.12) * math.log2(max(size, 1))), 1)


@dataclass
class Visit:
    """What a question depends on besides the voter's answers.

    `parallel` sessions, which one voter holds at once, each keep to one of so many `lanes`, which
    share out the pairs, and avoid those `pending` in the others. `checking` says that the last
    question was a check, and is kept up to date by `ask`.
    """

    fallible: bool = False
    lane: int = 0
    lanes: int = 1
    pending: list[int] = field(default_factory=list)
    checking: bool = False
    parallel: bool = False


class AimedElicitor:
    """Asks by one method under one aim. It holds nothing of any voter, so voters can share it."""

    def __init__(self, aim: Aim, method: Method) -> None:
        self.aim, self.method, self._everyone = aim, method, np.arange(aim.prior.size)
        self._sampled = aim.stakes.effect is Effect.POPULATION
        self._first_visit = method.shown * default_questions(aim.prior.size, population=False)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds on to."""
        return int(2 * self.aim.prior.factors.nbytes + 64 * self.aim.prior.size + 40_000)

    def ask(self, said: Sequence[int] | Ints, visit: Visit, rng: np.random.Generator) -> list[int]:
        """The alternatives to show a voter who has `said` this in all visits, or none."""
        tokens = statements.spell_out(np.asarray(said, np.int64))
        pair = scrutiny.check(self.aim, tokens, visit.fallible, visit.checking, visit.parallel)
        if pair and visit.lanes > 1 and not self._unasked(tokens[:0], np.array(pair), visit)[0, 1]:
            pair = []
        visit.checking = bool(pair)
        if pair:
            return pair
        challenger = -1
        # Known voters try the prior on their first visit, and are called back only to settle it.
        called_back = not self._sampled and len(tokens) >= self._first_visit
        if rng.random() < _NEUTRAL_SHARE and not called_back:
            challenger = int(np.searchsorted(self._neglect, rng.random() * self._neglect[-1]))
        for spread in (1.0, 0.0)[: 1 + (len(self._everyone) > SHORT_LIST)]:
            window = self._window(tokens, challenger, spread, rng)
            if len(chosen := self._best(tokens, window, challenger, visit, rng)):
                question: list[int] = window[chosen].tolist()
                return question
        return []

    def worth(self, said: Ints, fallible: bool) -> float:
        """The value of the best question that this voter could still be asked."""
        tokens = statements.spell_out(said)
        window = self._window(tokens, -1, 1.0, None)
        values, askable, _ = self._weigh(tokens, window, fallible)
        return float(values.max(initial=0, where=askable))

    @cached_property
    def _neglect(self) -> Floats:
        """Running odds that favour the less shown, mildly."""
        return np.cumsum(1 / (self.aim.shown + self.aim.shown.mean() + 1))

    @cached_property
    def _precision(self) -> Floats:
        return np.linalg.inv(self.aim.prior.covariances[0])

    def _window(
        self, tokens: Ints, challenger: int, spread: float, rng: np.random.Generator | None
    ) -> Ints:
        """Those of most at stake that the voter has seen least, or without `spread` any."""
        size = len(self._everyone)
        if size <= SHORT_LIST:
            return self._everyone
        seen = np.bincount(tokens >> LINK_BITS, minlength=size)
        merits = self.aim.stakes.diagonal**spread / (1 + seen)
        if rng is not None:
            merits *= 1 + rng.random(size)
        if challenger >= 0:
            merits[challenger] = np.inf
        return np.sort(np.argpartition(merits, -_WINDOW)[-_WINDOW:])

    def _best(
        self, tokens: Ints, window: Ints, challenger: int, visit: Visit, rng: np.random.Generator
    ) -> Ints:
        values, askable, order = self._weigh(tokens, window, visit.fallible)
        if visit.fallible or visit.lanes > 1 or len(window) < len(self._everyone):
            unasked = askable & self._unasked(tokens, window, visit)
            # A fallible answer is worth repeating, but only once nothing else is left.
            askable = unasked if unasked.any() or not visit.fallible else askable
        fits = askable
        if self.method.ask_worst and visit.lanes == 1:
            fits = askable | (order == BETTER) | (order == WORSE)
        if challenger >= 0 and askable[at := np.searchsorted(window, challenger)].any():
            values, rivals = np.zeros_like(values), self.aim.stakes.diagonal[window] + 1e-9
            values[at] = values[:, at] = rivals / rng.standard_exponential(len(window))
        return aimed.best(values, askable, fits, self.method.shown, rng)

    def _weigh(self, tokens: Ints, window: Ints, fallible: bool) -> tuple[Floats, Bools, Bytes]:
        """Among the window: each pair's value, whether it is askable, and its known order."""
        aim, size = self.aim, len(self._everyone)
        prior: Utilities = aim.prior
        at, members, noise = window, window, aim.noise if fallible else TRUSTED
        if size > SHORT_LIST:
            members, tokens = with_recalled(window, tokens, size)
            prior, at = _among(prior, members), np.searchsorted(members, window)
        evidence = Evidence(len(members), tokens, fallible)
        voter = posterior(prior, evidence.constraints(), noise).marginal(at)
        askable, order, precision = evidence.askable, evidence.order, None
        if len(at) < len(members):
            askable, order = askable[at[:, None], at], order[at[:, None], at]
        if self._sampled:
            short = size <= SHORT_LIST
            precision = (
                self._precision if short else np.linalg.inv(_among(prior, at).covariances[0])
            )
        values = aimed.values(
            aim.stakes.effect,
            aim.stakes.among(window),
            voter,
            order == OPEN,
            noise,
            precision=precision,
            others=size - len(window),
        )
        if evidence.skips.any():
            values /= 1 + evidence.skips[at, None] + evidence.skips[at]
        return values, askable, order

    def _unasked(self, tokens: Ints, window: Ints, visit: Visit) -> Bools:
        tokens = np.append(tokens, visit.pending) if visit.pending else tokens
        return _unasked(tokens, window, len(self._everyone), visit.lane, visit.lanes)


class _Marginal(NamedTuple):
    """The utilities of a few alternatives. It costs less to make than a Thurstone prior."""

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats

    @property
    def covariances(self) -> Floats:
        return factored.covariances(self.factors, self.variances)


def _among(prior: Utilities, members: Ints) -> _Marginal:
    means, factors = prior.means.take(members, 1), prior.factors.take(members, 1)
    return _Marginal(prior.weights, means, factors, prior.variances.take(members, 1))


@kernel
def _unasked(tokens: Ints, window: Ints, size: int, lane: int, lanes: int) -> Bools:
    """The window's pairs that lie in this lane, and that no statement has had together."""
    positions, found = np.full(size, -1), np.empty((len(window), len(window)), np.bool_)
    for i, a in enumerate(window):
        positions[a] = i
        for j, b in enumerate(window):
            found[i, j] = (mixed(mixed(0, min(a, b)), max(a, b)) >> 20) % lanes == lane
    start = 0
    while start < len(tokens):
        end = statement_end(tokens, start)
        for at in range(start, end):
            for other in range(start, end):
                row, column = (
                    positions[tokens[at] >> LINK_BITS],
                    positions[tokens[other] >> LINK_BITS],
                )
                if min(row, column) >= 0:
                    found[row, column] = False
        start = end
    return found
