"""Which of a voter's ballots count, and keeping the poll's counts and their record in step."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from askless.v1.poll_pb2 import EVENT_TYPE_BALLOT_CAST, EVENT_TYPE_BALLOT_WITHDRAWN
from askless_service.app import records
from askless_service.app.ballots.conversion import Cast, cast_ballots, in_numbers, members_of
from askless_service.app.ballots.tags import inherit
from askless_service.app.polls import events
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction, times
from askless_service.app.records.records_pb2 import Entry, StoredBallot, Voter
from askless_service.engine import statements as say
from askless_service.engine.evidence import OPEN, Evidence, stated_pairs

_Item = TypeVar("_Item")


def counted(ballots: list[_Item], amends: Sequence[bool], accumulates: bool) -> list[_Item]:
    """Those of a voter's ballots that count: all, or from the last that does not amend onward."""
    replacing = [at for at, flag in enumerate(amends) if not (flag or accumulates)]
    return ballots[max(replacing, default=0) :]


def in_casting_order(items: list[_Item], ballots: Sequence[StoredBallot]) -> list[_Item]:
    """The items of one voter's ballots, oldest first. A poll lists them by when they began.

    An unfinished ballot comes after the cast one whose sequence it has.
    """
    if len(items) < 2 or not all(ballot.sequence or ballot.unfinished for ballot in ballots):
        return items
    places = [(ballot.sequence, ballot.unfinished) for ballot in ballots]
    return [items[at] for at in sorted(range(len(items)), key=places.__getitem__)]


def counted_of(
    items: list[_Item], ballots: Sequence[StoredBallot], accumulates: bool
) -> list[_Item]:
    """The items of those of one voter's ballots that count, oldest first."""
    if len(items) < 2:
        return items
    amends = in_casting_order([ballot.amends for ballot in ballots], ballots)
    return counted(in_casting_order(items, ballots), amends, accumulates)


def counted_casts(poll: PollState, casts: list[Cast]) -> list[Cast]:
    """Of one voter's ballots, in the order of the log, those that count, oldest first."""
    return counted_of(casts, [ballot for ballot, _ in casts], poll.accumulates)


def counted_entries(poll: PollState, entries: dict[bytes, Entry]) -> dict[bytes, Entry]:
    """Of one voter's entries, in the order of the log, those that an estimate counts."""
    ballots = {key: one for key, entry in entries.items() for one, _ in cast_ballots(entry, True)}
    keys = counted_of(list(ballots), list(ballots.values()), poll.accumulates)
    return {key: entries[key] for key in keys}


def ranks_all(ballot: StoredBallot, said: Sequence[int], roster: Roster) -> bool:
    """Whether a ballot is one trusted ranking, whole or truncated, of all that is on offer."""
    tokens = np.array((ballot.reviewed or said)[:], np.int64)
    if (ballot.fallible and not ballot.reviewed) or not len(tokens):
        return False
    if tokens[0] & say.LINK_MASK != say.RANKING or (tokens[1:] & say.LINK_MASK <= say.SKIP).any():
        return False
    ranked, members = (say.spell_out(tokens) >> say.LINK_BITS).tolist(), members_of(ballot)[:]
    return {members[at] for at in ranked if at < len(members)}.issuperset(roster.offered)


def voter_of(transaction: Transaction, voter_id: str) -> Voter:
    """The voter's record, which the transaction must have read."""
    return transaction.get(Voter, records.voter_key(voter_id)) or Voter()


def counted_keys(poll: PollState, voter: Voter) -> list[bytes]:
    """The entries whose ballots count, oldest first."""
    keys, amending = [voter.entries[at] for at in voter.cast], set(voter.amending)
    return counted(keys, [at in amending for at in voter.cast], poll.accumulates)


def last_cast_keys(voter: Voter) -> list[bytes]:
    """The entry of the voter's last ballot, which has their tags. Empty if none is cast."""
    return [voter.entries[at] for at in voter.cast[-1:]]


def inherit_tags(transaction: Transaction, voter: Voter, ballot: StoredBallot) -> None:
    """Gives a ballot its voter's other tags. `last_cast_keys` must have been read."""
    for key in last_cast_keys(voter):
        for earlier in (transaction.get(Entry, key) or Entry()).ballots:
            inherit(ballot, earlier)


def enter(voter: Voter, position: int, ballot: StoredBallot) -> None:
    """Notes in a voter's record that the ballot of the entry at this position is cast."""
    voter.cast.append(position)
    if ballot.amends:
        voter.amending.append(position)


async def cast(transaction: Transaction, poll: PollState, key: bytes, entry: Entry) -> None:
    """Counts the ballot of a done session. The caller writes its entry afterwards."""
    ballot, said = next(cast_ballots(entry))
    events.record_of(transaction, EVENT_TYPE_BALLOT_CAST, key, times.touch(entry, transaction.now))
    if not ballot.voter_id:
        transaction.count(1, 1)
        return
    voter = voter_of(transaction, ballot.voter_id)
    await transaction.read(*last_cast_keys(voter))
    inherit_tags(transaction, voter, ballot)
    ballot.amends = not ranks_all(ballot, said, poll.roster)
    top_only = not (ballot.amends or ballot.reviewed) and said[-1] & say.LINK_MASK == say.REST
    if top_only and not poll.accumulates:
        await transaction.read(*(keys := counted_keys(poll, voter)))
        entries = [transaction.get(Entry, key) or Entry() for key in keys]
        earlier = [cast for entry in entries for cast in cast_ballots(entry)]
        ballot.amends = _agree_and_say_more(earlier, (ballot, said), poll.roster)
    transaction.count(0 if voter.cast else 1, 1)
    enter(voter, list(voter.entries).index(key), ballot)
    ballot.sequence = voter.sequence = voter.sequence + 1
    transaction.put(records.voter_key(ballot.voter_id), voter)


def _agree_and_say_more(earlier: list[Cast], top: Cast, roster: Roster) -> bool:
    """Whether earlier ballots have the same top as a truncated ranking, and order what it does not.

    Against a chain over all the rest, whatever conflicts by transitivity also conflicts directly.
    """
    numbers = roster.renumbering(roster.offered)
    order = Evidence(len(roster.offered), in_numbers(*top, numbers)).order
    said = [t for one, own in earlier for t in in_numbers(one, one.reviewed or own, numbers)]
    better, worse, relation = stated_pairs(say.spell_out(np.array(said, np.int64))).T
    known = order[better, worse]
    return bool((known == OPEN).any() and ((known == OPEN) | (known == relation)).all())


def cast_new(
    transaction: Transaction, voter_id: str, ballots: dict[bytes, StoredBallot], receipt: bytes
) -> None:
    """Counts one voter's ballots, in entries that their record does not list yet.

    `receipt` names the receipt that holds a digest of them, if any does.
    """
    voter = voter_of(transaction, voter_id)
    for key in in_casting_order(list(ballots), list(ballots.values())):
        if (ballot := ballots[key]).unfinished:
            events.note_change(transaction, key)
        else:
            transaction.count(0 if voter.cast else 1, 1)
            inherit_tags(transaction, voter, ballot)
            enter(voter, len(voter.entries), ballot)
            voter.sequence += 1
            events.record_of(transaction, EVENT_TYPE_BALLOT_CAST, key)
        voter.entries.append(key)
        ballot.sequence = voter.sequence
        transaction.put(key, Entry(ballots=[ballot], create_time=transaction.now, receipt=receipt))
    transaction.put(records.voter_key(voter_id), voter)


def withdraw(transaction: Transaction, key: bytes, entry: Entry) -> None:
    """Takes a session's cast ballot back. One that it had replaced counts again."""
    ballot, age = entry.ballots[0], times.touch(entry, transaction.now)
    events.record_of(transaction, EVENT_TYPE_BALLOT_WITHDRAWN, key, age)
    if not ballot.voter_id:
        transaction.count(-1, 1)
        return
    voter = voter_of(transaction, ballot.voter_id)
    voter.cast.remove(position := list(voter.entries).index(key))
    voter.amending[:] = [at for at in voter.amending if at != position]
    transaction.count(0 if voter.cast else -1, 1)
    transaction.put(records.voter_key(ballot.voter_id), voter)
