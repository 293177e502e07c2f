"""The population behind a poll's voter models, fitted in memory that hardly grows with the poll.

One pass notes a digest of each voter's comparisons. Where those are too many to hold, a sample is
drawn from the digests, so that it depends on the ballots alone, and its voters are read again.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.app import records
from askless_service.app.ballots.by_voter import pages_of, voters_in
from askless_service.app.ballots.reading import entries
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models.models import ChoicesBuilder
from askless_service.engine.arrays import Floats
from askless_service.engine.columns import Column
from askless_service.engine.sampling import sample
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.fit import MOST_EACH, PopulationFit, ample, fit_population
from askless_service.engine.voters.ranges import asked_ranges, extremes

_KEY_BYTES = len(records.ENTRY + records.digest())


class Choices(NamedTuple):
    """The `comparisons` of all voters, or a sample for them with all their `extremes`."""

    comparisons: Comparisons
    extremes: Floats | None = None

    @property
    def voters(self) -> int:
        return round(float(self.comparisons.counts.sum()))

    def fit(self, roster: Roster) -> PopulationFit:
        found = fit_population(roster.schema, self.comparisons)
        if self.extremes is None:
            return found
        asked = asked_ranges(found.population, self.extremes)
        return found._replace(population=replace(found.population, asked=asked))


async def read_choices(context: Context, poll: PollState) -> Choices:
    """What a fit needs of the comparisons of all the poll's voters."""
    notes, most = _Notes(poll.roster), ample(poll.roster.schema)
    builder, keys = ChoicesBuilder(poll.roster), list[list[bytes]]()
    async for voters in voters_in(context, poll, entries(context, poll)):
        for own, ballots in voters:
            builder.add(ballots)
            keys += [own] * (len(builder.voter_ids) - len(keys))
        if builder.comparisons > most:
            notes.add(builder, keys)
            builder, keys = ChoicesBuilder(poll.roster), []
    if not len(notes):
        return Choices(builder.build_sorted())
    notes.add(builder, keys)
    wanted, counts = notes.drawn(most)
    builder, weights = ChoicesBuilder(poll.roster), list[float]()
    async for voters in voters_in(context, poll, pages_of(context, poll, wanted)):
        for _, ballots in voters:
            # An entry may hold other voters too, and its own may have changed since.
            (alone := ChoicesBuilder(poll.roster)).add(ballots)
            if alone.voter_ids and (left := counts.get(int(alone.digests[0]))):
                builder.add(ballots)
                weights.append(left.pop())
    order, stands_for = np.argsort(builder.digests), np.array(weights)
    stands_for = stands_for[order] * (notes.voters / stands_for[order].sum())
    return Choices(builder.build().take(order, stands_for), notes.extremes)


class _Notes:
    """For each voter: their digest, count and comparisons, and the key of an entry."""

    def __init__(self, roster: Roster) -> None:
        self._schema, self.extremes = roster.schema, np.zeros((0, len(roster.attributes)))
        self._digests, self._counts = Column(np.int64), Column(np.float64)
        self._costs, self._keys = Column(np.uint8), Column(f"V{_KEY_BYTES}")
        # All the keys of those who need several.
        self._several = dict[bytes, list[bytes]]()

    def __len__(self) -> int:
        return len(self._digests)

    @property
    def voters(self) -> float:
        return float(self._counts.values.sum())

    def add(self, builder: ChoicesBuilder, keys: list[list[bytes]]) -> None:
        built = builder.build()
        self._digests.extend(builder.digests)
        self._counts.extend(built.counts)
        self._costs.extend(np.minimum(np.diff(built.starts), MOST_EACH))
        self._keys.extend(np.frombuffer(b"".join(own[0] for own in keys), self._keys.values.dtype))
        self._several |= {own[0]: own for own in keys if len(own) > 1}
        self.extremes = extremes(self._schema, np.vstack((self.extremes, built.compared)))

    def drawn(self, comparisons: int) -> tuple[list[bytes], dict[int, list[float]]]:
        """The keys to read for a sample, and for each of its digests the counts of those drawn."""
        order = np.argsort(self._digests.values).astype(np.int32)
        costs, rng = self._costs.values[order].astype(np.int64), np.random.default_rng(0)
        rows, counts, _ = sample(self._counts.values[order], comparisons, rng, costs)
        drawn = dict[int, list[float]]()
        for digest, count in zip(self._digests.values[order[rows]].tolist(), counts, strict=True):
            drawn.setdefault(digest, []).append(count)
        firsts = dict.fromkeys(self._keys.values[order[rows]].tolist())
        return [key for first in firsts for key in self._several.get(first, [first])], drawn
