"""Voter models. Each is worked out from its voter's ballots and a prior, and never stored."""

import hashlib
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import Cast, all_values, cast_ballots
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState
from askless_service.app.records import decoded, decoded_aside
from askless_service.app.records.records_pb2 import Entry, Voter
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import PreconditionError
from askless_service.engine.arrays import Ints
from askless_service.engine.evidence import constraints
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.models import KEPT_TERMS, voter_models
from askless_service.engine.voters.population import Population

# A model rests on a voter's latest ballots. One who is asked about cases every day would otherwise
# take ever longer to model, and this many leave little to learn.
LATEST_BALLOTS = 500


class ChoicesBuilder:
    """Collects voters' comparisons, with the attribute values of what they compared."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._rows = roster, 0
        self._values, self._pairs, self._linked = bytearray(), bytearray(), bytearray()
        self._starts, self._counts = array("q", [0]), array("d")
        self._digests, self._opens = bytearray(), bytearray()
        self.voter_ids: list[str] = []

    def add(self, ballots: Sequence[Cast]) -> None:
        """One voter's ballots, oldest first. A voter who compared nothing is left out."""
        digest = hashlib.blake2b(digest_size=8)
        for ballot, said in ballots[-LATEST_BALLOTS:]:
            values = all_values(ballot, self._roster)
            compared, pairs = constraints(np.array(said, np.int64), len(values), ballot.fallible)
            if len(pairs):
                self._values += (own := values.take(compared, 0).tobytes())
                digest.update(own + pairs.tobytes() + b"%d %d" % (ballot.fallible, ballot.count))
                self._pairs += (pairs + self._rows).tobytes()
                self._linked += b"\0" + bytes([not ballot.fallible]) * (len(pairs) - 1)
                self._opens += b"\1".ljust(len(pairs), b"\0")
                self._rows += len(compared)
        if len(self._linked) > self._starts[-1]:
            self._starts.append(len(self._linked))
            self._counts.append(ballots[0][0].count or 1)
            self.voter_ids.append(ballots[0][0].voter_id)
            self._digests += digest.digest()

    @property
    def comparisons(self) -> int:
        return len(self._linked)

    @property
    def digests(self) -> Ints:
        """For each voter, one of all that they said."""
        return np.frombuffer(self._digests, np.int64)

    def build(self) -> Comparisons:
        return Comparisons(
            np.frombuffer(self._values, np.float64).reshape(-1, len(self._roster.attributes)),
            np.frombuffer(self._pairs, np.int64).reshape(-1, 2),
            np.frombuffer(self._linked, np.bool_),
            np.frombuffer(self._starts, np.int64),
            np.frombuffer(self._counts, np.float64),
            np.frombuffer(self._opens, np.bool_),
        )

    def build_sorted(self) -> Comparisons:
        """With the voters in an order that depends only on what they said, as a fit draws lots."""
        built, order = self.build(), np.argsort(self.digests)
        return built.take(order, built.counts[order])


def require_attributes(poll: PollState) -> None:
    if not poll.roster.attributes:
        raise PreconditionError("NO_ATTRIBUTES", "Voter models need a poll with attributes.")


async def own_ballots(
    context: Context, poll: PollState, voter_id: str, but: bytes = b""
) -> list[Cast]:
    """The ballots that count for one voter, as they are now, `but` that of one entry."""
    keys = [records.voter_key(voter_id)] if voter_id else []
    voters = decoded(Voter, await context.store.get(poll.space, keys))
    counted = [key for voter in voters for key in casting.counted_keys(poll, voter) if key != but]
    return casts_in(await decoded_aside(Entry, await context.store.get(poll.space, counted)))


def casts_in(entries: Iterable[Entry]) -> list[Cast]:
    return [cast for entry in entries for cast in cast_ballots(entry)]


def model_of(
    poll: PollState, population: Population, ballots: Sequence[Cast], terms: int = KEPT_TERMS
) -> tuple[Model, int]:
    """One voter's model, and the comparisons behind it. Without any, it is a newcomer's."""
    builder = ChoicesBuilder(poll.roster)
    builder.add(ballots)
    if not builder.voter_ids:
        return population.newcomer, 0
    choices = builder.build()
    return voter_models(population, choices, terms)[0], len(choices.pairs)
