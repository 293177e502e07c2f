"""Who is calling, and what they may do."""

import hashlib
import time
from typing import NamedTuple

from cachetools import LRUCache

from askless_service.api.config import Config
from askless_service.api.errors import UnauthenticatedError
from askless_service.app.records import session_ids
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import BusyError, ForbiddenError
from askless_service.app.runtime.roles import Role

# A session token may make this many calls at once, and then this many a second, in each process.
# That is far more than a person can tap, and a small part of what one process can serve.
TOKEN_BURST, TOKEN_RATE = 200, 20
# About 25 MiB. A token that is forgotten only gets its burst back.
_MOST_METERED_TOKENS = 100_000

_FOR_TOKENS = frozenset({"NextQuery", "Answer", "Undo", "FinishSession"})
_FOR_SESSION_KEYS = _FOR_TOKENS | {"StartSession", "DeleteSession"}


class Caller(NamedTuple):
    """Only the holder of a session token has a `session_id`, and only a key has a `prefix`."""

    role: Role
    session_id: str = ""
    prefix: str = ""

    @property
    def request_bytes(self) -> int:
        return limits.TOKEN_REQUEST_BYTES if self.session_id else limits.REQUEST_BYTES

    def check(self, method: str, session_id: str) -> None:
        if self.session_id and (method not in _FOR_TOKENS or session_id != self.session_id):
            raise ForbiddenError(
                "NOT_THIS_SESSION", "A session token continues only its own session."
            )
        if self.role is Role.SESSION_KEY and method not in _FOR_SESSION_KEYS:
            raise ForbiddenError("SESSIONS_ONLY", "This key can only run sessions.")


# Whoever calls a service that has no keys.
_ANYONE = Caller(Role.API_KEY)


def _hashed(key: str) -> bytes:
    """Keys are looked up by their hashes, so the time that takes tells nothing of them."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Access:
    def __init__(self, config: Config) -> None:
        self._keys = {
            _hashed(key.secret): Caller(key.role, prefix=key.prefix) for key in config.all_keys()
        }
        # For each session, the time by which its token's calls so far would be paid for.
        self._paid_by = LRUCache[str, float](_MOST_METERED_TOKENS)

    def identify(self, authorization: str) -> Caller:
        """The sender of an `authorization` header. Without keys, all but tokens are API keys."""
        if not (authorization or self._keys):
            return _ANYONE
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if self._keys and (caller := self._keys.get(_hashed(secret))):
            return caller
        if secret and (session_id := session_ids.session_of(secret)):
            return Caller(Role.TOKEN, session_id)
        if not self._keys and not secret.startswith(session_ids.PREFIX):
            return _ANYONE
        problem = "is not known" if secret else "is missing"
        message = f"The API key or session token {problem}. Send `authorization: Bearer KEY`."
        raise UnauthenticatedError("BAD_CREDENTIALS", message)

    def charge(self, session_id: str) -> None:
        """Counts one call of a session token against its rate, as a leaky bucket."""
        now = time.monotonic()
        paid_by = max(self._paid_by.get(session_id, now), now) + 1 / TOKEN_RATE
        if paid_by - now > TOKEN_BURST / TOKEN_RATE:
            raise BusyError(
                "RATE_LIMITED", f"A session token may make {TOKEN_RATE} calls a second."
            )
        self._paid_by[session_id] = paid_by
