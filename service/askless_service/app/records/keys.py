"""Where each record lives.

A poll is one space, and so is a session without a poll. Spaces are named by digests, so no
caller's text ever shapes one.
"""

from askless_service.app.records.encoding import digest, to_text
from askless_service.store.base import ORDERED

# The space that lists all polls and the refits that are due.
DIRECTORY = "directory"

HEAD, DEFINITION, LEASE, RESTORE = b"head", b"definition", b"lease", b"restore"
# Present once every staged batch of the poll has a listing. 0.1.0 made none.
STAGED_LISTED = b"staged-listed"
TAGS = b"tags"
# Counters: the voters whose ballots count, and the ballots ever cast or withdrawn.
VOTERS, CHANGES = b"#voters", b"#changes"
# The changes to sessions that count unfinished, and a checksum of the newest event.
ANSWERS, LAST_EVENT = b"#answers", b"#last-event"
# Entries fall into buckets by their keys. A bucket's stamp changes with each such change in it.
ANSWER_STAMPS = tuple(b"#a%x" % bucket for bucket in range(2048))
# Prefixes. The log lists every entry and receipt.
ENTRY, VOTER, STATED_PRIOR, RECEIPT, STAGED, PRIOR = b"E", b"V", b"S", b"R", b"B", b"P"
# Kept decisions: the records that lead from their ids, and all their others.
DECISION, KEPT = b"K", ORDERED + b"K"


def poll_space(poll_id: str) -> str:
    return "p" + to_text(digest(poll_id, size=15))


def prior_key(version: int) -> bytes:
    return PRIOR + b"%d" % version


def voter_key(voter_id: str) -> bytes:
    return VOTER + voter_id.encode()


def bucket_of(entry_key: bytes) -> int:
    """Its place among the ANSWER_STAMPS."""
    return int.from_bytes(entry_key[-2:]) % len(ANSWER_STAMPS)


def stated_prior_key(entry_key: bytes) -> bytes:
    """The key of the prior that the session in this entry stated."""
    return STATED_PRIOR + entry_key[1:]
