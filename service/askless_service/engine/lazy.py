"""Attributes that are worked out when first read, for any class that the event loop uses."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached_property(Generic[_Value]):
    """That of Python 3.12, with which two threads may both work out a value.

    In 3.11 all instances of a class share one lock for it. The event loop would then wait for a
    small session's belief until a thread had finished that of a large one.
    """

    def __init__(self, work: Callable[[Any], _Value]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._work(instance)
        return value
