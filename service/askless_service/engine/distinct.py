"""Whether a census has too many distinct ballots to write out."""

import numpy as np

from askless_service.engine.arrays import Bools, Floats
from askless_service.engine.canonical import normalised
from askless_service.engine.census import Census
from askless_service.engine.forms import Forms


def has_more_forms(census: Census, most: int, wanted: Bools | None = None) -> bool:
    """Whether over so many normal forms are cast, of those `wanted` among its `Forms` or of all.

    The first rows mostly show that, which spares making the summary.
    """
    if min(len(census), census.voters) <= most:
        return False
    if wanted is None:
        hashes = np.zeros(0, np.int64)
        for _, ballots in census.batches(census.living(0, 2 * most)):
            if len(hashes := np.union1d(hashes, normalised(ballots).hashes())) > most:
                return True
    cast = _counts(census) > 0
    return int(np.count_nonzero(cast if wanted is None else cast & wanted)) > most


def _counts(census: Census) -> Floats:
    forms = census.summary(Forms)
    forms._merge()
    return forms._counts.values
