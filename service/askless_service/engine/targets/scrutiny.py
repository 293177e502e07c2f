"""Checks on a voter who may be careless. Disagreeing with the group prompts them, and no more."""

import math

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import Evidence, localised, stated_pairs, strict_pairs
from askless_service.engine.fitting.noisiness import log_odds_of_care, own_prior
from askless_service.engine.inference.sites import log_answer, slopes
from askless_service.engine.statements import LINK_MASK, SKIP
from askless_service.engine.strategies.checks import surest
from askless_service.engine.targets.aim import Aim

# A voter is looked at before every sixth question.
_EVERY = 6
# A fallible one gets a routine check at every other look, and after so many questions at every
# fourth, so that no run of luck clears a careless voter for good.
_FREQUENT_UNTIL = 40
# Disagreement is how much better a coin predicts the answers than the group does, in nats. A voter
# like the group seldom reaches the first amount, which is by whether they are fallible. Their own
# consistency must then answer for half of it, up to the second amount.
_SUSPICIOUS, _MOST_TO_ANSWER_FOR = {False: 3.0, True: 2.5}, 5.0
# Consistency below the first calls for checks in any case. Below the second they have said enough.
_SHAKY, _PROVED_CARELESS = -2.5, -7.0
# What a typical answer tells of a difference whose variance is one, and about how many of a
# voter's answers the last fit has read.
# For a fallible voter that is all, since a check too many costs less than a careless judge missed.
_INFORMATION, _SHARE_FITTED = 0.55, {False: 0.5, True: 1.0}
# Checks draw on this many of the latest answers.
_MOST_STATEMENTS = 200


def check(
    aim: Aim, tokens: Ints, fallible: bool, checking: bool, parallel: bool = False
) -> list[int]:
    """A pair on which the voter's own answers are clear, if a check is due, and else none.

    A judge with `parallel` sessions gets a pair again only once they have failed a check.
    """
    number = _statements(tokens) + 1
    if (number % _EVERY and not checking) or not len(tokens):
        return []
    prior, noise = aim.prior, aim.noise
    answers = strict_pairs(stated_pairs(tokens))
    group = (prior.means[0], prior.factors[0], prior.variances[0], aim.shown)
    disagreement = _disagreement(*group, answers, noise, _SHARE_FITTED[fallible])
    suspicious = disagreement > _SUSPICIOUS[fallible]
    if not (suspicious or fallible):
        return []
    opens = np.flatnonzero(tokens & LINK_MASK <= SKIP)
    members, local = localised(tokens[opens[-_MOST_STATEMENTS:][0] :])
    own = own_prior(prior, len(members))
    owed = min(disagreement / 2, _MOST_TO_ANSWER_FOR) if suspicious else _SHAKY
    odds = log_odds_of_care(own, aim.noise_shares, local)
    in_doubt = _PROVED_CARELESS < odds < owed
    routine = fallible and not number % (_EVERY * (2 if number < _FREQUENT_UNTIL else 4))
    if not (in_doubt or routine):
        return []
    repeating = in_doubt and not (parallel and Evidence(len(members), local).consistent)
    pair = surest(Belief(own, Evidence(len(members), local, fallible=True)), repeating=repeating)
    return [int(members[at]) for at in pair]


@kernel
def _statements(tokens: Ints) -> int:
    count = 0
    for token in tokens:
        count += token & LINK_MASK <= SKIP
    return count


@kernel
def _disagreement(
    mean: Floats,
    factors: Floats,
    variances: Floats,
    shown: Floats,
    answers: Ints,
    noise: float,
    fitted: float,
) -> float:
    """Answers that were part of the fit flatter themselves, which one Newton step undoes."""
    total = 0.0
    for row in range(len(answers)):
        a, b = answers[row, 0], answers[row, 1]
        variance = variances[a] + variances[b]
        for j in range(factors.shape[1]):
            variance += (factors[a, j] - factors[b, j]) ** 2
        doubt = (variance + noise) / _INFORMATION * (1 / (shown[a] + 4) + 1 / (shown[b] + 4))
        pull = slopes(mean[a] - mean[b], variance, noise)[0]
        total -= log_answer(
            mean[a] - mean[b] - fitted * pull * doubt, variance + doubt, noise
        ) + math.log(2)
    return total
