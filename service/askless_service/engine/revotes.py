"""What a voter holds after voting several times: all that they said, less what they took back."""

import math
from collections.abc import Sequence

import numpy as np

from askless_service.engine import statements as say
from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    WORSE,
    Evidence,
    constraints,
    localised,
    resolved,
    restated,
    translate,
)
from askless_service.engine.inference.noise import infer
from askless_service.engine.inference.posterior import Posterior
from askless_service.engine.priors.thurstone import Thurstone

# The odds against a change of mind, times the earlier answers at stake for each new one. Taking
# noise for a change would lose those answers, so the odds are long.
_ODDS_AGAINST_CHANGE = 100.0
# Trusted answers that conflict prove some change, and only its extent is in doubt.
_ODDS_IF_TRUSTED = 1.0
# A change of mind is looked for against this many of the latest earlier answers, to bound the work.
_MOST_RECALLED = 600
# More alternatives than this do not move one by one: that is a new opinion.
_MOST_MOVED = 3
# An answer is surprising if the earlier ones gave it less than this chance.
_SURPRISING = 0.35

Said = tuple[Sequence[int], bool]


def combine(ballots: Sequence[Said], size: int, *, replacing: bool) -> tuple[list[int], bool]:
    """One voter's ballots, each as its tokens and whether it is fallible, as one. Oldest first.

    Earlier answers stand unless later ones show a change of mind. A wholly new opinion ends them
    all if ballots are `replacing`, and otherwise those on the alternatives that it covers.
    """
    if len(ballots) < 2:
        return (list(ballots[0][0]), ballots[0][1]) if ballots else ([], False)
    if truncated := _one_truncated(ballots):
        return truncated, False
    spelt = [say.spell_out(np.array(tokens, np.int64)) for tokens, _ in ballots]
    mentioned, local = localised(np.concatenate(spelt))
    held, *later = np.split(local, np.cumsum([len(tokens) for tokens in spelt[:-1]]))
    fallible = ballots[0][1]
    for new, (_, flag) in zip(later, ballots[1:], strict=True):
        held, fallible = _amended(held, fallible, new, flag, len(mentioned), replacing)
    return say.renumber(held, mentioned).tolist(), fallible


def without(said: Said, forgotten: Sequence[int], size: int) -> list[int]:
    """A ballot less all that it says of the `forgotten`. What it implies through them stays."""
    tokens, fallible = np.array(said[0], np.int64), said[1]
    if not len(tokens):
        return []
    tokens, numbers = say.spell_out(tokens), np.arange(size)
    numbers[list(forgotten)] = -1
    kept: list[int] = translate(
        tokens if fallible else resolved(tokens), numbers, fallible
    ).tolist()
    return kept


def _one_truncated(ballots: Sequence[Said]) -> list[int]:
    """Trusted truncated rankings of one list as one, which stays short. For others, nothing.

    The later wins: whatever it lists comes first, and then what only the earlier listed.
    """
    end = ballots[0][0][-1:]
    for tokens, fallible in ballots:
        one_ranking = len(list(say.split(tokens))) == 1 and tokens[0] & say.LINK_MASK == say.RANKING
        if fallible or not one_ranking or tokens[-1:] != end or end[0] & say.LINK_MASK != say.REST:
            return []
    tiers, listed = [], set[int]()
    for tokens, _ in reversed(ballots):
        tiers += [new for tier in say.groups(tokens) if (new := sorted(set(tier) - listed))]
        listed.update(*tiers)
    return [*say.tiers(tiers), *end]


def _amended(
    old: Ints, old_fallible: bool, new: Ints, new_fallible: bool, size: int, replacing: bool
) -> tuple[Ints, bool]:
    answers = _answers(new, size, new_fallible)
    if not old_fallible and new_fallible:
        if (Evidence(size, old).order[answers[:, 0], answers[:, 1]] == BETTER).all():
            return old, False
    elif not old_fallible and Evidence(size, np.append(old, new)).consistent:
        return np.append(old, new), False
    odds = _ODDS_AGAINST_CHANGE if old_fallible or new_fallible else _ODDS_IF_TRUSTED
    moved = _moved(_answers(_weighted(old, old_fallible), size, True), answers, size, odds)
    if moved is None:
        moved = np.full(size, replacing)
        moved[new >> say.LINK_BITS] = True
    old = translate(old, np.where(moved, -1, np.arange(size)), old_fallible)
    if not len(old) or not (old_fallible or new_fallible):
        return np.append(_uncontradicted(old, new, size), new), new_fallible
    return np.append(_weighted(old, old_fallible), _weighted(new, new_fallible)), True


def _weighted(tokens: Ints, fallible: bool) -> Ints:
    """Statements to be read as fallible, among which a trusted one counts twice."""
    return tokens if fallible else np.tile(tokens, 2)


def _answers(tokens: Ints, size: int, fallible: bool) -> Ints:
    """Rows (better, worse)."""
    compared, pairs = constraints(tokens, size, fallible)
    return compared[pairs]


def _moved(old: Ints, new: Ints, size: int, odds: float) -> Bools | None:
    """The alternatives on which the voter has changed their mind, or None if on everything.

    Each account is scored by how well the old answers that it keeps predict the new ones, under
    no prior but that of the noise: a Bayes factor, from EP's evidence.
    """
    members, rows = np.unique(np.concatenate((old[-_MOST_RECALLED:], new)), return_inverse=True)
    old, new = np.split(rows.reshape(-1, 2), [len(rows) - len(new)])
    moved, anyone = np.zeros(size, np.bool_), Thurstone.independent(np.zeros(len(members)))
    if not len(old) or not len(new):
        return moved

    def given(answers: Ints) -> Posterior:
        return infer(anyone, answers, fallible=True).posterior

    def log_prediction(kept: Ints, alone: Posterior) -> float:
        return given(np.vstack((kept, new))).log_evidence - alone.log_evidence

    before = given(old)
    surprises = new[before.probabilities(*new.T.copy()) < _SURPRISING]
    if len(surprises) < 2:
        return moved
    penalty = math.log(odds * max(len(old) / len(new), 1))
    best, afresh = log_prediction(old, before), given(new).log_evidence - penalty
    suspects: list[int] = []
    while len(surprises) > 1 and len(suspects) < _MOST_MOVED:
        blame = np.bincount(surprises.ravel())
        suspects += np.flatnonzero(blame == blame.max()).tolist()
        old, surprises = (rows[~np.isin(rows, suspects).any(1)] for rows in (old, surprises))
        if (score := log_prediction(old, given(old)) - penalty * len(suspects)) > best:
            best, moved[members[suspects]] = score, True
    return None if afresh > best else moved


def _uncontradicted(old: Ints, new: Ints, size: int) -> Ints:
    """Trusted statements, without the pairs that later ones put in doubt.

    If b now beats a, which used to beat it, either may have passed all that lay between them.
    """
    before, after = Evidence(size, old).order, Evidence(size, new).order
    overturned = (before != after) & (after != OPEN) & np.isin(before, (BETTER, EQUAL))
    if not overturned.any():
        return old
    kept = before.copy()
    for upper, lower in np.argwhere(overturned):
        between = np.flatnonzero((before[upper] & BETTER > 0) & (before[lower] & WORSE > 0))
        for end in (upper, lower):
            kept[end, between] = kept[between, end] = OPEN
    np.fill_diagonal(kept, EQUAL)
    return restated(kept, np.arange(size))
