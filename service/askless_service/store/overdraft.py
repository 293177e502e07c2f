"""Lets the few writes that end or erase something go past a store's memory limit."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

OVERDRAFT = ContextVar("overdraft", default=False)


def even_if_full(
    work: Callable[_Parameters, Awaitable[_Result]],
) -> Callable[_Parameters, Awaitable[_Result]]:
    """Makes Redis take all of a call's commits at `maxmemory`. No store can on a full disk.

    Only for calls that, however often they are repeated, add little to what is stored.
    """

    @wraps(work)
    async def allowed(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        earlier = OVERDRAFT.set(True)
        try:
            return await work(*args, **kwargs)
        finally:
            OVERDRAFT.reset(earlier)

    return allowed
