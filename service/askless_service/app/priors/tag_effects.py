"""What voters' tags add to a poll's prior: fitting it, and applying it to one voter."""

from collections.abc import Sequence

import numpy as np

from askless_service.app.ballots.tables import BallotTable
from askless_service.app.ballots.tags import unpacked
from askless_service.app.priors import conversion
from askless_service.app.records.records_pb2 import StoredPrior, StoredTagEffect
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.tagged import TagEffect, of_member, within_groups
from askless_service.engine.priors.thurstone import Thurstone

# The fit reads a few thousand voters, which it draws from at most this many rows.
_MOST_ROWS = 100_000

# For each of a prior's tag effects, the position of a voter's value among its values, or -1.
# Empty if the prior knows none of the voter's tags.
Membership = tuple[int, ...]


def add_effects(stored: StoredPrior, table: BallotTable) -> None:
    """Fits the effects of the tags that foretell opinions. The prior is that of the `table`."""
    rows = table.said.drawn(_MOST_ROWS, np.random.default_rng(0))
    _, profile, _, column, *_ = table.profiles(rows)
    if not (stored.prior.WhichOneof("model") and column and any(column.distinct)):
        return
    from askless_service.engine.fitting.tags import fit_tags

    tags, numbers = [column.grouped_by(name) for name in column.names()], []
    for groups in tags:
        # Questions hint at the prior, so a group needs as many ballots to hide in as a poll does.
        known = groups.voters(profile.counts) >= FEWEST_BALLOTS
        known[0] = False
        numbers.append(np.where(known, np.arange(len(known)), -1)[groups.numbers])
    prior = conversion.to_engine(stored.prior, stored.prior.alternative_ids[:])
    for at, (kept, effect) in fit_tags(Thurstone.standing_in_for(prior), profile, numbers).items():
        stored.tag_effects.add(
            name=tags[at].name,
            values=[tags[at].values[group] for group in kept],
            **{name: values.ravel().tolist() for name, values in effect._asdict().items()},
        )


def membership(stored: StoredPrior, tags: bytes) -> Membership:
    if not (tags and stored.tag_effects):
        return ()
    own, found = unpacked(tags), []
    for effect in stored.tag_effects:
        values, value = effect.values[:], own.get(effect.name)
        found.append(values.index(value) if value in values else -1)
    return tuple(found) if max(found) >= 0 else ()


def effect_of(stored: StoredTagEffect, prior: Thurstone) -> TagEffect:
    """Raises ValueError if its arrays do not fit the prior."""
    groups = len(stored.values)
    return TagEffect(
        np.array(stored.shares, np.float64).reshape(groups),
        np.array(stored.log_odds, np.float64).reshape(groups, len(prior.weights)),
        np.array(stored.shifts, np.float64).reshape(groups, *prior.means.shape),
    )


def informed(prior: Prior, effects: Sequence[StoredTagEffect], groups: Membership) -> Thurstone:
    """A stored prior, over its own alternatives, for a member of these groups."""
    whole = Thurstone.standing_in_for(prior)
    own = [
        (effect_of(effect, whole), group)
        for effect, group in zip(effects, groups, strict=True)
        if group >= 0
    ]
    return of_member(within_groups(whole, [effect for effect, _ in own]), own)
