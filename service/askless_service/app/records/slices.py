"""Large messages in slices, between which other threads get the interpreter's lock.

Parsing one part after another gives the same message as parsing the whole, provided that each
cut lies between two fields (protobuf.dev/programming-guides/encoding, "Last One Wins").
"""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

_Message = TypeVar("_Message", bound=Message)

# The densest fields take about a millisecond for this many bytes.
SLICE_BYTES = 64 * 2**10
_VARINT, _DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}


def parsed(kind: type[_Message], raw: bytes) -> _Message:
    """The message, without the fields that this release does not know. Raises DecodeError."""
    message = kind()
    if len(raw) <= SLICE_BYTES:
        message.MergeFromString(raw)
        message.DiscardUnknownFields()
    else:
        merge(message, memoryview(raw), keep_unknown=False)
    return message


def merge(message: Message, raw: memoryview, *, keep_unknown: bool) -> None:
    """Does what `MergeFromString` does."""

    def take(start: int, end: int) -> None:
        part = type(message).FromString(bytes(raw[start:end]))
        if not keep_unknown:
            part.DiscardUnknownFields()
        message.MergeFrom(part)

    taken = 0
    for number, start, body, end in _fields(raw):
        field = message.DESCRIPTOR.fields_by_number.get(number)
        inner = end - body > SLICE_BYTES and field and field.message_type
        if field and inner and not inner.GetOptions().map_entry:
            take(taken, start)
            own, taken = getattr(message, field.name), end
            own = own if isinstance(own, Message) else own.add()
            own.SetInParent()
            merge(own, raw[body:end], keep_unknown=keep_unknown)
        elif end - taken > SLICE_BYTES:
            take(taken, end)
            taken = end
    take(taken, len(raw))


def serialised(message: Message) -> bytes:
    """What `SerializeToString` gives, but for the order of fields."""
    parts, plain = list[bytes](), {}
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for inner in [value] if isinstance(value, Message) else value:
                body = serialised(inner)
                parts += _to_varint(field.number << 3 | _DELIMITED), _to_varint(len(body)), body
        else:
            plain[field.name] = value
    if not parts:
        return message.SerializeToString()
    return b"".join([type(message)(**plain).SerializeToString(), *parts])


def _to_varint(number: int) -> bytes:
    return (
        bytes([number & 127 | 128]) + _to_varint(number >> 7) if number > 127 else bytes([number])
    )


def _fields(raw: memoryview) -> Iterator[tuple[int, int, int, int]]:
    """Each field's number, and where it starts, where its value does, and where it ends."""
    end = 0
    while (start := end) < len(raw):
        tag, body = _varint(raw, start)
        if (wire_type := tag & 7) == _DELIMITED:
            length, body = _varint(raw, body)
            end = body + length
        elif wire_type == _VARINT:
            end = _varint(raw, body)[1]
        else:
            end = body + _FIXED_BYTES.get(wire_type, len(raw))
        if end > len(raw):
            raise DecodeError
        yield tag >> 3, start, body, end


def _varint(raw: memoryview, start: int) -> tuple[int, int]:
    """The number that starts here, and where it ends."""
    value = 0
    for at, byte in enumerate(raw[start : start + 10]):
        value |= (byte & 127) << 7 * at
        if byte < 128:
            return value, start + at + 1
    raise DecodeError
