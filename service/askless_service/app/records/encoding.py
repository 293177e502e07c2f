"""Records as bytes: one byte of format version, then a message of records.proto."""

import asyncio
import base64
import hashlib
from collections.abc import Sequence
from typing import TypeVar

from google.protobuf.message import Message

from askless_service.app.records import slices
from askless_service.app.runtime.errors import PreconditionError

FORMAT = b"\x01"
# Records of this size in all are parsed in a millisecond or two.
_INLINE_BYTES = 2**19

Record = TypeVar("Record", bound=Message)


def encode(record: Message) -> bytes:
    return FORMAT + record.SerializeToString()


def decode(kind: type[Record], raw: bytes) -> Record:
    _check_format(raw)
    return kind.FromString(raw[1:])


def decode_large(kind: type[Record], raw: bytes) -> Record:
    """The same for a thread, which then leaves the event loop its turns."""
    _check_format(raw)
    message = kind()
    slices.merge(message, memoryview(raw)[1:], keep_unknown=True)
    return message


def _check_format(raw: bytes) -> None:
    if raw[:1] != FORMAT:
        message = f"A record has format {raw[0]}, from a newer release. Upgrade this replica."
        raise PreconditionError("NEWER_FORMAT", message)


def decoded(kind: type[Record], raws: Sequence[bytes | None]) -> list[Record]:
    """Records, with an empty one for each that is absent."""
    return [decode(kind, raw) if raw else kind() for raw in raws]


async def decoded_aside(kind: type[Record], raws: Sequence[bytes | None]) -> list[Record]:
    """The same, from a thread if they are too large for the event loop."""
    if sum(map(len, filter(None, raws))) > _INLINE_BYTES:
        return await asyncio.to_thread(decoded, kind, raws)
    return decoded(kind, raws)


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
