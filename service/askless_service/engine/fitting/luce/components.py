"""The weights within each strong component, where the whole likelihood has no maximum.

The likelihood then rises as the components draw apart, and in the limit each has the maximum of
its own comparisons alone. Pseudo-comparisons keep the distances finite, but would also bend the
ratios within a component: whoever beat a winless alternative would gain on their rivals.
"""

from collections.abc import Callable

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce.existence import Existence
from askless_service.engine.profile import Profile
from askless_service.engine.statements import LINK_BITS, LINK_MASK, REST


def corrections(
    profile: Profile,
    existence: Existence,
    log_weights: Floats,
    refit: Callable[[Profile, Ints, Floats], Floats],
) -> Floats:
    """What to add to each log weight to give each component its own maximum.

    No gap from a winner down to a loser in another component narrows. `refit` returns the log
    weights of a component's ballots, given its members' numbers in those and a start.
    """
    components, depths, groups = existence.components, existence.depths, existence.groups
    changes, numbers = np.zeros(len(components)), np.full(profile.size, -1)
    bent = existence.no_maximum & (np.bincount(components)[components] > 1)
    if not bent.any():
        return changes
    members = _by_label(components[bent], np.flatnonzero(bent))
    rows = _rows_by_component(profile, np.where(bent, components, -1))
    for label, own in members.items():
        numbers[own] = np.arange(len(own))
        ballots = profile.take(rows.get(label, own[:0])).renumbered(numbers)
        change = refit(ballots, numbers, log_weights[own]) - log_weights[own]
        numbers[own] = -1
        changes[own] = change - change.min()
    # All above a level rise by the most that any of its members did.
    lifts = np.zeros(len(groups))
    for depth in np.unique(depths[bent]):
        level, most = bent & (depths == depth), np.zeros(len(groups))
        np.maximum.at(most, groups[level], changes[level])
        lifts += most[groups] * (depths < depth)
    return changes + lifts


def _rows_by_component(profile: Profile, labels: Ints) -> dict[int, Ints]:
    """The ballots that list a member of each component. The label -1 stands for none."""
    listed = np.flatnonzero(profile.tokens & LINK_MASK != REST)
    rows = np.repeat(np.arange(len(profile)), np.diff(profile.starts))[listed]
    found = labels[profile.tokens[listed] >> LINK_BITS]
    by_label = _by_label(found[found >= 0], rows[found >= 0])
    return {label: own[np.diff(own, prepend=-1) > 0] for label, own in by_label.items()}


def _by_label(labels: Ints, values: Ints) -> dict[int, Ints]:
    """The values that have each label, in their own order."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    parts = np.split(values[order], starts)[1:]
    return dict(zip(labels[order[starts]].tolist(), parts, strict=True))
