"""Keeping the results of pure functions, up to a bound in bytes."""

from collections.abc import Callable
from functools import wraps
from operator import itemgetter
from threading import Lock
from typing import TypeVar, TypeVarTuple

from cachetools import LRUCache, cached

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

# About what Python spends on an item's key, tuple and place in the table.
ITEM_BYTES = 500


def memoised(
    mebibytes: int, size: Callable[..., int]
) -> Callable[[Callable[[*_Arguments], _Result]], Callable[[*_Arguments], _Result]]:
    """A decorator like `lru_cache`. `size(result, *arguments)` is about the bytes of all those."""

    def decorate(function: Callable[[*_Arguments], _Result]) -> Callable[[*_Arguments], _Result]:
        @cached(LRUCache(mebibytes * 2**20, itemgetter(1)), lock=Lock())
        def sized(*arguments: *_Arguments) -> tuple[_Result, int]:
            result = function(*arguments)
            return result, ITEM_BYTES + size(result, *arguments)

        @wraps(function)
        def recall(*arguments: *_Arguments) -> _Result:
            return sized(*arguments)[0]

        return recall

    return decorate
