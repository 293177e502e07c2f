"""Voters' tags: checking and packing them, and holding a poll to its limits on distinct ones."""

from collections.abc import Iterable, Mapping
from itertools import chain

from askless_service.app.records import TAGS, Transaction, digest
from askless_service.app.records.records_pb2 import StoredBallot, TagIndex
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote

# No UTF-8 has this byte, so names and values may be any text.
_SEPARATOR = b"\xff"
# In place of a voter's hash, for a value that several have, or an anonymous ballot.
_SHARED = 0


def packed(tags: Mapping[str, str]) -> bytes:
    """The one short form of these tags: names and values by turns, in the order of the names."""
    return _SEPARATOR.join([text.encode() for text in chain(*sorted(tags.items()))])


def unpacked(tags: bytes) -> dict[str, str]:
    texts = [text.decode() for text in tags.split(_SEPARATOR)] if tags else []
    return dict(zip(texts[::2], texts[1::2], strict=True))


def checked_tags(tags: Mapping[str, str]) -> bytes:
    """A caller's tags, packed. InvalidError names the field `tags`."""
    limits.check_size("tags", len(tags), limits.TAG_NAMES, "tags")
    for name, value in tags.items():
        if not name:
            raise InvalidError("tags", "each needs a name")
        if not value:
            raise InvalidError("tags", f"{quote(name)} has an empty value. Leave the tag out")
        if (size := max(len(name.encode()), len(value.encode()))) > limits.TAG_BYTES:
            limits.check_size("tags", size, limits.TAG_BYTES, f"bytes, in {quote(name)},")
    return packed(tags)


def inherit(ballot: StoredBallot, earlier: StoredBallot) -> None:
    """Gives a ballot those tags of its voter's earlier one that it does not set itself."""
    if earlier.tags and earlier.tags != ballot.tags:
        ballot.tags = packed(unpacked(earlier.tags) | unpacked(ballot.tags))


def _hash(*texts: str) -> int:
    return int.from_bytes(digest(*texts, size=7)) + 1


def index_of(ballots: Iterable[StoredBallot], field: str) -> TagIndex:
    """The distinct tags of these ballots, which must be within a poll's limits."""
    holders: dict[bytes, str] = {}
    for ballot in ballots:
        if (tags := ballot.tags) and holders.setdefault(tags, ballot.voter_id) != ballot.voter_id:
            holders[tags] = ""
    by_name: dict[str, dict[str, str]] = {}
    for tags, voter_id in holders.items():
        for name, value in unpacked(tags).items():
            if (values := by_name.setdefault(name, {})).setdefault(value, voter_id) != voter_id:
                values[value] = ""
        limits.check_size(field, len(by_name), limits.TAG_NAMES, "distinct tag names in a poll")
    index = TagIndex()
    for name, values in by_name.items():
        limits.check_size(field, len(values), limits.TAG_VALUES, f"values of the tag {quote(name)}")
        for value, voter_id in values.items():
            index.names[_hash(name)].holders[_hash(value)] = (
                _hash(voter_id) if voter_id else _SHARED
            )
    return index


def merge(index: TagIndex, other: TagIndex) -> bool:
    """Whether `index` changed by taking in the other's tags."""
    changed = False
    for name, values in other.names.items():
        holders = index.names[name].holders
        for value, holder in values.holders.items():
            if (known := holders.get(value)) not in (holder, _SHARED):
                holders[value], changed = holder if known is None else _SHARED, True
    return changed


def check_index(
    index: TagIndex, field: str, before: Mapping[int, int] = {}, *, trusted: bool = True
) -> None:
    """Refuses an index that has grown past a limit. `before` has each name's count of values.

    A caller who is not `trusted` may fill only half, and so cannot lock out the poll's owner.
    """
    part, whose = (1, "") if trusted else (2, ", for a session key,")
    if len(index.names) > len(before):
        unit = f"distinct tag names in a poll{whose}"
        limits.check_size(field, len(index.names), limits.TAG_NAMES // part, unit)
    for name, values in index.names.items():
        if len(values.holders) > before.get(name, 0):
            unit = f"distinct values of one tag in a poll{whose}"
            limits.check_size(field, len(values.holders), limits.TAG_VALUES // part, unit)


async def register(
    transaction: Transaction, new: TagIndex, field: str, *, trusted: bool = True
) -> None:
    """Adds tags to the poll's index, or refuses them as `check_index` does."""
    if not new.names:
        return
    await transaction.read(TAGS)
    index = transaction.get(TagIndex, TAGS) or TagIndex()
    before = {name: len(values.holders) for name, values in index.names.items()}
    if not merge(index, new):
        # Voters whose tags are known share no key.
        transaction.forget(TAGS)
        return
    check_index(index, field, before, trusted=trusted)
    transaction.put(TAGS, index)


async def forget_voter(transaction: Transaction, voter_id: str) -> None:
    """Takes out of the poll's index every value that only this voter has had."""
    await transaction.read(TAGS)
    index, erased = transaction.get(TagIndex, TAGS) or TagIndex(), _hash(voter_id)
    size = index.ByteSize()
    for name, values in list(index.names.items()):
        for value in [value for value, holder in values.holders.items() if holder == erased]:
            del values.holders[value]
        if not values.holders:
            del index.names[name]
    if index.ByteSize() == size:
        transaction.forget(TAGS)
    else:
        transaction.put(TAGS, index)
