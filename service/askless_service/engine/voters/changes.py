"""Changes of mind: that a voter's earlier ballots followed other weights than their later ones."""

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import Rows
from askless_service.engine.voters.population import Population, Slabs

# Changes of one weight, all together, are this likely beside all other terms. A weight may be
# reversed, so a change has this deviation beside the whole utility's.
_CHANGE_ODDS, _CHANGE_SIZE = 0.3, 0.8
# Fewer comparisons than this before a ballot are outweighed soon enough without any test.
_FEWEST_BEFORE = 4
# The weights of so many columns may change one by one. Each costs as much as a term at each turn.
_MOST_CHANGING = 40


def turning_points(comparisons: Comparisons, voters: Ints) -> Ints:
    """[voter, turn]: after how many comparisons each voter may have changed their mind, or zero.

    They are the starts of the last two ballots, and of two more that are spread over the rest.
    """
    opens = np.flatnonzero(comparisons.opens)
    starts = comparisons.starts[voters]
    first = np.searchsorted(opens, starts + _FEWEST_BEFORE)
    count = np.maximum(np.searchsorted(opens, comparisons.starts[voters + 1]) - first, 0)[:, None]
    back = np.arange(min(count.max(initial=0), 4))
    back = np.where(back < 2, back, np.maximum(back, count * (back - 1) // 3))
    return np.where(
        back < count,
        opens.take(first[:, None] + count - 1 - back, mode="clip") - starts[:, None],
        0,
    )


def with_changes(
    population: Population, comparisons: Comparisons, rows: Rows
) -> tuple[Floats, Slabs, Floats]:
    """The rows' candidate terms, their slabs, and [voter, candidate]: their log prior shares.

    After the schema's terms come changes: one column of the schema, before one turning point.
    """
    schema, turns = population.schema, turning_points(comparisons, rows.voters)
    candidates, slabs = rows.features[..., population.columns :], population.slabs
    shares = np.tile(slabs.shares, (len(turns), 1))
    if turns.size:
        straight = rows.features[..., np.flatnonzero(~schema.bends)[:_MOST_CHANGING]]
        earlier = rows.positions[..., None] < turns[:, None]
        changes = (earlier[..., None] * straight[:, :, None]).reshape(*earlier.shape[:2], -1)
        candidates, real = np.concatenate((candidates, changes), axis=2), turns > 0
        each = _CHANGE_ODDS / straight.shape[2] / np.maximum(real.sum(1, keepdims=True), 1)
        shares = np.hstack((shares, np.repeat(real * each, straight.shape[2], axis=1)))
        more = np.full(changes.shape[2], _CHANGE_SIZE * population.scale)
        slabs = Slabs(slabs.shares, np.r_[slabs.means, 0 * more], np.r_[slabs.deviations, more])
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(candidates), slabs, np.log(shares)
