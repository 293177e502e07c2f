"""A poll's ballots in memory: read once as a stream, and then kept up with the event log.

Each entry of the log is first counted as though it were its voter's only one. Then the voters who
have several, and those whose entries have changed, are read again and counted whole.
"""

import zlib
from collections.abc import Iterable
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from askless.v1.elicitation_pb2 import SESSION_STATE_ASKING, SESSION_STATE_REVIEW
from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import Cast, cast_ballots, counts_unfinished
from askless_service.app.ballots.plain import hashes, read_plain
from askless_service.app.ballots.profiles import Collector
from askless_service.app.ballots.reading import raw_entries
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import Entry
from askless_service.app.records.wire import Spans
from askless_service.app.runtime.context import Context
from askless_service.engine.arrays import Ints
from askless_service.engine.columns import Column, HashIndex, ranges

# Redis takes about 2 ms over this many, for which other callers wait.
_AT_ONCE = 2500
_SEARCHED_AT_ONCE = 2**17
# A ledger is read anew once it has more removed rows than this, and than rows that count.
_FEWEST_REMOVED = 10_000
_KEY_BYTES = len(records.ENTRY + records.digest())
_EMPTY = records.encode(Entry())


class Ledger:
    """The `table` of a poll's counted ballots, and if last asked of its unfinished ones."""

    def __init__(self, poll: PollState) -> None:
        self._poll, self._unfinished = poll, False
        self.table = BallotTable(poll.roster.offered_ids)
        # For each entry: its key, its owner as `Plain` has it, its rows of the table, and a
        # checksum if it is a session that may change without an event, or else zero.
        self._keys, self._owners = Column(f"V{_KEY_BYTES}"), Column(np.uint32)
        self._first_rows, self._rows = Column(np.int32), Column(np.int32, np.uint8)
        self._checksums = Column(np.uint32, np.uint8)
        # Whether it has an unfinished ballot, or may come to have one without an event.
        self._provisional = Column(np.bool_)
        self._by_key, self._by_owner = HashIndex(), HashIndex()
        # The entries that have had a checksum, and each bucket's stamp from before they were read.
        self._by_bucket, self._stamps = HashIndex(), np.zeros(len(records.ANSWER_STAMPS), np.int64)
        # How much of the log has been read, and the last key of that.
        self._logged, self._last_logged = 0, list[bytes]()
        # The instants before and after the last reading, and the count of changes before it.
        self._before: events.Cursor | None = None
        self._after, self._changes = events.Cursor(0, 0, 0), 0

    @property
    def nbytes(self) -> int:
        columns = self._keys, self._owners, self._first_rows, self._rows, self._checksums
        own = sum(one.values.nbytes for one in (*columns, self._provisional)) + self._poll.nbytes
        indexes = sum(one.nbytes for one in (self._by_key, self._by_owner, self._by_bucket))
        return own + indexes + self._stamps.nbytes + self.table.nbytes

    @property
    def provisional(self) -> int:
        """How many entries are read again when unfinished ballots start or cease to count."""
        return int(np.count_nonzero(self._provisional.values))

    async def follow(self, context: Context, *, unfinished: bool) -> bool:
        """Takes in all changes so far. False if the poll must be read anew instead."""
        (cursor, changes), changed = await self._now(context), np.zeros(0, np.int64)
        if self._before:
            keys = await events.changed_since(context, self._poll, self._before, cursor)
            if keys is None or self._is_stale or not await self._is_intact(context, cursor):
                return False
            # Release 0.1.0 records no events, and may still be running beside this one. It cannot
            # serve a target, whose long visits count as changes without an event.
            if not self._poll.config.HasField("target") and changes - self._changes > (
                await events.changes_told(context, self._poll, self._before, cursor)
            ):
                return False
            changed = self._positions(keys)
            if unfinished != self._unfinished:
                changed = np.append(changed, np.flatnonzero(self._provisional.values))
        if unfinished and cursor.answers != (self._before.answers if self._before else 0):
            changed = np.append(changed, await self._answered(context))
        known, self._unfinished = len(self._keys), unfinished
        async for logged, raws in raw_entries(context, self._poll, self._logged, _AT_ONCE):
            self._logged, self._last_logged = self._logged + len(logged), logged[-1:]
            self._append(logged, raws)
        owners = self._owners.values
        suspects = (owners[changed], owners[known:]) if known else (self._by_owner.repeated(),)
        again = np.union1d(changed, self._shared(*suspects))
        while len(again):
            again = self._shared(self._owners.values[await self._read_again(context, again)])
        self._before, self._changes = cursor, changes
        self._after, _ = await self._now(context)
        return True

    def named_rows(self) -> NDArray[np.int32]:
        """The row of each voter who has or had an id, in the order of the log."""
        return self._first_rows.values[(self._rows.values > 0) & (self._owners.values > 0)]

    async def ballots_of(self, context: Context, rows: Ints) -> list[list[Cast]]:
        """The ballots that count for the voters of these named rows, and by chance of others."""
        wanted = np.zeros(len(self.table) + 1, np.bool_)
        wanted[rows] = True
        firsts = np.flatnonzero(wanted[self._first_rows.values] & (self._rows.values > 0))
        positions = np.union1d(firsts, self._shared(self._owners.values[firsts]))
        voters = dict[str | bytes, list[Cast]]()
        for raw in await self._fetch(context, positions):
            for cast in cast_ballots(records.decode(Entry, raw), self._unfinished):
                voters.setdefault(cast[0].voter_id or cast[0].erased_voter_id, []).append(cast)
        return [casting.counted_casts(self._poll, own) for own in voters.values()]

    async def _now(self, context: Context) -> tuple[events.Cursor, int]:
        transaction = Transaction(context, self._poll.space)
        await transaction.read(*events.CURSOR_KEYS, records.CHANGES)
        return events.newest(transaction), transaction.counters[records.CHANGES]

    @property
    def _is_stale(self) -> bool:
        removed = len(self.table.said.removed)
        return removed > max(len(self.table) - removed, _FEWEST_REMOVED)

    async def _is_intact(self, context: Context, cursor: events.Cursor) -> bool:
        """Whether the store still has all that was read, some of which came after `_before`."""
        poll, last = self._poll, self._last_logged
        if self._after != self._before and (
            await events.changed_since(context, poll, self._after, cursor) is None
        ):
            return False
        return not last or await context.store.log(poll.space, self._logged - 1, 1) == last

    def _positions(self, keys: set[bytes]) -> Ints:
        """Those of the entries that are known, and by chance of a few others."""
        return self._by_key.find(hashes(Spans.of(list(keys))))[1]

    def _shared(self, *parts: Ints) -> Ints:
        """All entries of those of these owners who have several."""
        found, owners = [np.zeros(0, np.int64)], self._owners.values
        for part in parts:
            for start in range(0, len(part), _SEARCHED_AT_ONCE):
                wanted = np.unique(part[start : start + _SEARCHED_AT_ONCE])
                which, entries = self._by_owner.find(wanted)
                still = owners[entries] == wanted[which]
                which, entries = which[still], entries[still]
                found.append(entries[np.bincount(which)[which] > 1])
        return np.unique(np.concatenate(found))

    async def _fetch(self, context: Context, positions: Ints) -> list[bytes]:
        keys, raws = self._keys.values[positions].tolist(), list[bytes | None]()
        for start in range(0, len(keys), _AT_ONCE):
            raws += await context.store.get(self._poll.space, keys[start : start + _AT_ONCE])
        return [raw or _EMPTY for raw in raws]

    async def _answered(self, context: Context) -> Ints:
        """The open sessions that have changed, found among those of the buckets that have."""
        raws = await context.store.get(self._poll.space, records.ANSWER_STAMPS)
        before, self._stamps = self._stamps, np.array([int.from_bytes(raw or b"") for raw in raws])
        positions = np.unique(self._by_bucket.find(np.flatnonzero(before != self._stamps))[1])
        positions, changed = positions[self._checksums.values[positions] > 0], []
        for some in np.split(positions, range(_AT_ONCE, len(positions), _AT_ONCE)):
            checksums = list(map(_checksum, await self._fetch(context, some)))
            changed.append(some[self._checksums.values[some] != checksums])
        return np.concatenate(changed)

    def _append(self, keys: list[bytes], found: Iterable[bytes | None]) -> None:
        """Takes in the entries among a page of the log."""
        wanted = [key.startswith(records.ENTRY) for key in keys]
        if not (keys := list(compress(keys, wanted))):
            return
        raws = [raw or _EMPTY for raw in compress(found, wanted)]
        positions = len(self._keys) + np.arange(len(keys))
        plain = read_plain(raws, self._poll.roster)
        self._keys.extend(np.frombuffer(b"".join(keys), self._keys.values.dtype))
        self._by_key.add(hashes(Spans.of(keys)), positions)
        for column in (self._owners, self._checksums, self._provisional):
            column.extend(np.zeros(len(keys), np.uint32))
        self._own(positions, plain.owners)
        self._first_rows.extend(len(self.table) + np.cumsum(plain.rows) - plain.rows)
        self._rows.extend(plain.rows)
        self.table.add(plain.profiles)
        if plain.others.any():
            self._count(positions[plain.others], compress(raws, plain.others), alone=True)

    def _own(self, positions: Ints, owners: Ints) -> Ints:
        """Sets these entries' owners, and returns the entries that have a new one."""
        new = (self._owners.values[positions] != owners) & (owners > 0)
        self._owners.values[positions] = owners
        self._by_owner.add(owners[new], positions[new])
        return np.asarray(positions[new])

    async def _read_again(self, context: Context, positions: Ints) -> Ints:
        """Counts entries anew, with each owner's together. Returns those that have a new owner."""
        moved = []
        for some in self._by_whole_owners(positions):
            raws = await self._fetch(context, some)
            self.table.remove(ranges(self._first_rows.values[some], self._rows.values[some]))
            moved.append(self._own(some, read_plain(raws, self._poll.roster).owners))
            self._count(some, raws, alone=False)
        return np.concatenate(moved)

    def _by_whole_owners(self, positions: Ints) -> Iterable[Ints]:
        """Ascending runs of about _AT_ONCE."""
        positions = positions[np.argsort(self._owners.values[positions], kind="stable")]
        owners = self._owners.values[positions]
        cuts = np.flatnonzero((owners[1:] != owners[:-1]) | (owners[1:] == 0)) + 1
        cuts = cuts[np.diff(cuts // _AT_ONCE, prepend=0) > 0]
        return (np.sort(positions[a:b]) for a, b in pairwise([0, *cuts, len(positions)]))

    def _count(self, positions: Ints, raws: Iterable[bytes], *, alone: bool) -> None:
        """Gives entries their rows. Unless each counts `alone`, a voter's is their first's."""
        poll, first = self._poll, len(self.table)
        collector = Collector(poll.roster, poll.accumulates, self._unfinished)
        voters: dict[object, tuple[int, list[Cast]]] = {}
        checksums = np.zeros(len(positions), np.uint32)
        for which, (position, raw) in enumerate(zip(positions.tolist(), raws, strict=True)):
            entry = records.decode(Entry, raw)
            if entry.session.state in (SESSION_STATE_ASKING, SESSION_STATE_REVIEW):
                checksums[which] = _checksum(raw) * counts_unfinished(entry)
            provisional = bool(checksums[which])
            for at, cast in enumerate(cast_ballots(entry, True)):
                provisional |= cast[0].unfinished
                if cast[0].unfinished and not self._unfinished:
                    continue
                voter = not alone and (cast[0].voter_id or cast[0].erased_voter_id)
                voters.setdefault(voter or (position, at), (which, []))[1].append(cast)
            self._provisional.values[position] = provisional
        for _, casts in voters.values():
            collector.add(casting.counted_casts(poll, casts))
        whose = np.array([which for which, _ in voters.values()], np.int64)
        rows = np.bincount(whose, minlength=len(positions))
        self._first_rows.values[positions] = first + np.cumsum(rows) - rows
        self._rows.put(positions, rows)
        opened = positions[(checksums > 0) & (self._checksums.values[positions] == 0)]
        buckets = list(map(records.bucket_of, self._keys.values[opened].tolist()))
        self._by_bucket.add(np.array(buckets), opened)
        self._checksums.put(positions, checksums)
        self.table.add(collector.build())


def _checksum(raw: bytes) -> int:
    return zlib.crc32(raw) or 1
