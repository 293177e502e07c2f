"""Which alternatives of a large poll most need another voter."""

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.priors.base import Prior

# Among about this many top places, one counts as much as another.
_TOP_PLACES = 10


def least_certain(prior: Prior, exposure: Floats) -> Floats:
    """Chances, summing to one, with which to draw alternatives into a session.

    An alternative that `exposure` voters compared has a mean utility known to about
    1 / √(1 + exposure), and so a range of places in the group's result. Its doubt is the log ratio
    of that range's ends: third or thirtieth is in more doubt than 1,003rd or 1,030th.
    """
    utilities = prior.utilities()
    means = utilities.weights @ utilities.means
    spread = np.sqrt(
        utilities.weights @ (utilities.variances + np.square(utilities.factors).sum(2))
    )
    margin, ladder = 2 * spread / np.sqrt(1 + exposure), np.sort(-means)
    best, worst = np.searchsorted(ladder, -means - margin), np.searchsorted(ladder, margin - means)
    doubt = np.log((worst + 1 + _TOP_PLACES) / (best + _TOP_PLACES)) ** 2
    return np.asarray(doubt / doubt.sum())
