"""The two forms of a message on the wire."""

import json
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from askless_service.app.records import slices
from askless_service.app.runtime.errors import InvalidError


class Codec(NamedTuple):
    """`read` raises InvalidError, and `write` converts the binary form.

    Over `inline_bytes` is too slow for the event loop.
    """

    read: Callable[[type[Message], bytes], Any]
    write: Callable[[type[Message], bytes], bytes]
    inline_bytes: int


def _from_binary(kind: type[Message], raw: bytes) -> Message:
    """Unknown fields are dropped, as no limit covers them."""
    try:
        return slices.parsed(kind, raw)
    except DecodeError:
        raise InvalidError("request", f"is not a {kind.DESCRIPTOR.name}") from None


def _to_binary(_kind: type[Message], raw: bytes) -> bytes:
    return raw


def _from_json(kind: type[Message], raw: bytes) -> Message:
    """Unknown names are refused, as a misspelt rule would otherwise become the default."""
    try:
        return json_format.Parse(raw, kind())
    except (json_format.ParseError, UnicodeError) as error:
        cause = textwrap.shorten(str(error).encode(errors="replace").decode()[:400], 300)
        raise InvalidError("request", f"is not a {kind.DESCRIPTOR.name}: {cause}") from None


def _to_json(kind: type[Message], raw: bytes) -> bytes:
    fields = json_format.MessageToDict(kind.FromString(raw))
    return json.dumps(fields, separators=(",", ":")).encode()


BINARY = Codec(_from_binary, _to_binary, slices.SLICE_BYTES)
# JSON is converted in Python, slowly.
JSON = Codec(_from_json, _to_json, 16 * 2**10)
