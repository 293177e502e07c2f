"""Many voters' models, in batches that a new model joins without the others being copied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.lazy import cached_property
from askless_service.engine.ragged import starts_of
from askless_service.engine.voters.models import Models

# Batches are joined up to about this size, which takes a millisecond or two to copy.
_BATCH_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Shelf:
    """A model's *place* is its position among those of all the batches, in order."""

    batches: Sequence[Models] = ()

    @cached_property
    def _starts(self) -> Ints:
        return starts_of(np.array([len(batch) for batch in self.batches], np.int64))

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def nbytes(self) -> int:
        return sum(batch.nbytes for batch in self.batches)

    def extended(self, more: "Shelf") -> "Shelf":
        """With these models after its own. Small batches are joined, as in a binary counter."""
        batches = list(self.batches)
        for batch in filter(len, more.batches):
            while batches and batches[-1].nbytes <= min(2 * batch.nbytes, _BATCH_BYTES):
                batch = Models.joined([batches.pop(), batch])
            batches.append(batch)
        return Shelf(batches)

    def keeping(self, places: Ints) -> "Shelf":
        """With only the models at these ascending places."""
        kept = Shelf()
        for part in self._parts(places):
            kept = kept.extended(Shelf([part]))
        return kept

    def take(self, places: Ints) -> Models:
        """The models at one or more places, in that order."""
        if len(self.batches) == 1:
            return self.batches[0].take(places)
        order = np.argsort(places)
        return Models.joined(self._parts(places[order])).take(np.argsort(order))

    def _parts(self, ascending: Ints) -> list[Models]:
        cuts = np.searchsorted(ascending, self._starts).tolist()
        return [
            batch.take(ascending[cuts[at] : cuts[at + 1]] - self._starts[at])
            for at, batch in enumerate(self.batches)
            if cuts[at] < cuts[at + 1]
        ]
