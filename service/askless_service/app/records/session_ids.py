"""Session ids and session tokens.

A token is a space and a secret. The session's id is the same space and a hash of the secret,
so a token names exactly one session, and can be checked without reading the store.
"""

import re

from askless_service.app.records.encoding import digest, from_text, to_text
from askless_service.app.records.keys import ENTRY

# 120 random bits, which base64 spells without padding.
SECRET_BYTES = 15
PREFIX = "st."
_ID = re.compile(r"([ps][\w-]{20})\.([\w-]{16})", re.ASCII)
_TOKEN = re.compile(re.escape(PREFIX) + r"([ps][\w-]{20})\.([\w-]{20})", re.ASCII)


def entry_key(secret: bytes) -> bytes:
    return ENTRY + digest(secret)


def session_id(space: str, key: bytes) -> str:
    return f"{space}.{to_text(key[1:])}"


def locate(session_id: str) -> tuple[str, bytes] | None:
    """A session's space and key, if its id is well formed."""
    found = _ID.fullmatch(session_id)
    return (found[1], ENTRY + from_text(found[2])) if found else None


def token(space: str, secret: bytes) -> str:
    return f"{PREFIX}{space}.{to_text(secret)}"


def session_of(token: str) -> str | None:
    """The id of the one session that a token may continue, if the token is well formed."""
    found = _TOKEN.fullmatch(token)
    return session_id(found[1], entry_key(from_text(found[2]))) if found else None
