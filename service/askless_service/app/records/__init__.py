"""Where each record lives, and how it is written. records.proto says what is in them.

A poll is one space, and so is a session without a poll. Spaces are named by digests, so no
caller's text ever shapes one.
"""

import base64
import hashlib
from typing import TypeVar

from google.protobuf.message import Message

from askless_service.app.runtime.errors import PreconditionError

FORMAT = b"\x01"

# The space that lists all polls and the refits that are due.
DIRECTORY = "directory"

HEAD, DEFINITION, LEASE, RESTORE = b"head", b"definition", b"lease", b"restore"
# Counters: the voters whose ballots count, and the ballots ever cast or withdrawn.
VOTERS, CHANGES = b"#voters", b"#changes"
# Prefixes. The log lists every entry and receipt.
ENTRY, VOTER, STATED_PRIOR, RECEIPT, STAGED, PRIOR = b"E", b"V", b"S", b"R", b"B", b"P"

Record = TypeVar("Record", bound=Message)


def encode(record: Message) -> bytes:
    return FORMAT + record.SerializeToString()


def decode(kind: type[Record], raw: bytes) -> Record:
    if raw[:1] != FORMAT:
        message = f"A record has format {raw[0]}, from a newer release. Upgrade this replica."
        raise PreconditionError("NEWER_FORMAT", message)
    return kind.FromString(raw[1:])


def digest(*parts: str | bytes | Message, size: int = 12) -> bytes:
    """A hash that tells apart any two different lists of parts."""
    hashed = hashlib.blake2b(digest_size=size)
    for part in parts:
        if isinstance(part, Message):
            part = part.SerializeToString(deterministic=True)
        raw = part.encode() if isinstance(part, str) else part
        hashed.update(b"%d:" % len(raw) + raw)
    return hashed.digest()


def to_text(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def from_text(text: str) -> bytes:
    """Undoes `to_text`. Raises ValueError for text that it cannot have made."""
    return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)


def poll_space(poll_id: str) -> str:
    return "p" + to_text(digest(poll_id, size=15))


def prior_key(version: int) -> bytes:
    return PRIOR + b"%d" % version


def voter_key(voter_id: str) -> bytes:
    return VOTER + voter_id.encode()
