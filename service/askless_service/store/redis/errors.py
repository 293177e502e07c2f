"""Redis's error replies. Their text can quote a command's arguments, so only the code is shown."""

import re

from askless_service.store.base import StoreError, StoreFullError

# Redis 6 wraps the error of a command in a script.
_CODE = re.compile(r"(?:ERR Error running script .*?: +-)?([A-Z]*)")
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


class Refusal:
    """An error reply."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = _CODE.match(text)
        self.code = found[1] if found else ""

    def error(self) -> StoreError:
        if self.code in _FULL:
            return StoreFullError(_FULL[self.code])
        meaning = _MEANINGS.get(self.code, "see its log and INFO errorstats")
        return StoreError(f"Redis refused with {self.code}: {meaning}.")


def raise_refusals(replies: list[object]) -> None:
    for reply in replies:
        if isinstance(reply, Refusal):
            raise reply.error()
