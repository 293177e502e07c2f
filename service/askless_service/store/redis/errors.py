"""redis-py's errors as the store's. A reply can quote a command, so only its code is shown."""

import os
import re
import ssl
from collections.abc import Sequence

from redis import exceptions

from askless_service.store.base import StoreError, StoreFullError
from askless_service.store.redis.url import Address

# Redis 6 wraps the error of a command in a script.
_WRAPPED = re.compile(r"Error running script .*?: +-([A-Z]+)")
_FULL = {
    "OOM": "Redis is out of memory.",
    "MISCONF": "Redis cannot write to its disk, which may be full.",
}
_MEANINGS = {
    "BUSY": "a script is running long",
    "CLUSTERDOWN": "the cluster is down",
    "CROSSSLOT": "it is a cluster, so its URL must start with redis+cluster",
    "LOADING": "it is loading its data",
    "MOVED": "another node has the data; a cluster's URL must start with redis+cluster",
    "NOAUTH": "it needs a password",
    "NOPERM": "the user's ACL lacks a command or the keys askless:*",
    "NOREPLICAS": "it has too few replicas",
    "READONLY": "it is a replica",
    "TRYAGAIN": "a slot is being moved",
    "WRONGPASS": "the user or the password is wrong",
}
_NO_REPLICAS = "replicas=0 to the Redis URL, with which a failover can lose the latest answers"
# Commands that some hosts take away, and how to do without each.
_DISPENSABLE = {
    "WAIT": _NO_REPLICAS,
    "INFO replication": _NO_REPLICAS,
    "INFO memory": "check_eviction=false to the Redis URL, once you know that it evicts no keys",
}
# OpenSSL's codes for a certificate that is self-signed, or whose issuer is not known.
_UNKNOWN_AUTHORITY = (18, 19, 20, 21)


def code_of(refusal: exceptions.RedisError) -> str:
    wrapped = _WRAPPED.match(str(refusal))
    return wrapped[1] if wrapped else refusal.status_code or "ERR"


def refusal_error(refusal: exceptions.RedisError, command: Sequence[object] = ()) -> StoreError:
    """What an error reply to `command` means."""
    if "cluster support disabled" in str(refusal):
        return StoreError("This Redis is no cluster, so its URL must not have +cluster.")
    code = code_of(refusal)
    for name, remedy in _DISPENSABLE.items():
        if code in ("ERR", "NOPERM") and name.split() == list(command[: len(name.split())]):
            return StoreError(f"Redis refused {name} with {code}. Allow it, or add {remedy}.")
    if code in _FULL:
        return StoreFullError(_FULL[code])
    meaning = _MEANINGS.get(code, "see its log and INFO errorstats")
    return StoreError(f"Redis refused with {code}: {meaning}.")


def store_error(error: BaseException, *addresses: Address) -> StoreError:
    """What went wrong with the servers at `addresses`, told by the first cause of `error`."""
    reason = ""
    cause: BaseException | None = error
    while cause:
        match cause:
            case exceptions.RedisError() if cause.status_code:
                return refusal_error(cause)
            case ssl.SSLCertVerificationError() if cause.verify_code in _UNKNOWN_AUTHORITY:
                reason = (
                    f"TLS failed with {cause.verify_message}. Name its authority in the Redis "
                    "URL's ssl_ca_certs or, if the host gives out none, add ssl_cert_reqs=none"
                )
            case ssl.SSLError():
                reason = f"TLS failed with {getattr(cause, 'verify_message', cause.reason)}"
            case TimeoutError() | exceptions.TimeoutError():
                reason = "it does not answer"
            case ConnectionError() if cause.errno:
                reason = os.strerror(cause.errno)
            case exceptions.InvalidResponse():
                reason = "it does not speak Redis's protocol"
            case Exception() if not reason or isinstance(cause, OSError):
                reason = str(cause).rstrip(".")
        cause = cause.__cause__ or cause.__context__
    places = ", ".join(f"{host}:{port}" if port else host for host, port in addresses)
    return StoreError(f"Cannot reach Redis at {places}: {reason}.")
