"""Whether a census has too many distinct ballots to write out."""

import numpy as np

from askless_service.engine.arrays import Bools
from askless_service.engine.canonical import normalised
from askless_service.engine.census import Census
from askless_service.engine.forms import Forms


def has_more_forms(census: Census, most: int, wanted: Bools | None = None) -> bool:
    """Whether over so many normal forms are cast, in the `wanted` rows or in all.

    The first rows mostly show that, which spares making the summary.
    """
    if min(len(census), census.voters) <= most:
        return False
    if wanted is None:
        hashes = np.zeros(0, np.int64)
        for _, ballots in census.batches(census.living(0, 2 * most)):
            if len(hashes := np.union1d(hashes, normalised(ballots).hashes())) > most:
                return True
    return census.summary(Forms).cast(wanted) > most
