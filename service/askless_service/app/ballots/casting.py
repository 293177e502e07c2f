"""Keeps a poll's counts and each voter's record in step with their ballots."""

from askless_service.app import records
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import Entry, StoredBallot, Voter


def voter_of(transaction: Transaction, voter_id: str) -> Voter:
    """The voter's record, which the transaction must have read."""
    return transaction.get(Voter, records.voter_key(voter_id)) or Voter()


def counted_keys(poll: PollState, voter: Voter) -> list[bytes]:
    """The entries whose ballots count: all that are cast, or only the last."""
    return [voter.entries[at] for at in (voter.cast if poll.accumulates else voter.cast[-1:])]


def cast(transaction: Transaction, key: bytes, ballot: StoredBallot) -> None:
    """Counts the ballot of the session `key`. The caller writes that entry afterwards."""
    if not ballot.voter_id:
        transaction.count(1, 1)
        return
    voter = voter_of(transaction, ballot.voter_id)
    transaction.count(0 if voter.cast else 1, 1)
    voter.cast.append(list(voter.entries).index(key))
    ballot.sequence = voter.sequence = voter.sequence + 1
    transaction.put(records.voter_key(ballot.voter_id), voter)


def cast_new(transaction: Transaction, voter_id: str, ballots: dict[bytes, StoredBallot]) -> None:
    """Counts one voter's ballots in order, in entries that their record does not list yet."""
    voter = voter_of(transaction, voter_id)
    transaction.count(0 if voter.cast else 1, len(ballots))
    for key, ballot in ballots.items():
        voter.cast.append(len(voter.entries))
        voter.entries.append(key)
        ballot.sequence = voter.sequence = voter.sequence + 1
        transaction.put(key, Entry(ballots=[ballot]))
    transaction.put(records.voter_key(voter_id), voter)


def withdraw(transaction: Transaction, key: bytes, ballot: StoredBallot) -> None:
    """Takes a cast ballot back. One that it had replaced counts again."""
    if not ballot.voter_id:
        transaction.count(-1, 1)
        return
    voter = voter_of(transaction, ballot.voter_id)
    voter.cast.remove(list(voter.entries).index(key))
    transaction.count(0 if voter.cast else -1, 1)
    transaction.put(records.voter_key(ballot.voter_id), voter)
