"""The type of an operation, and the two commonest ones: one call, and a call for each page."""

from collections.abc import Generator
from typing import Any, TypeVar

_Result = TypeVar("_Result")
Steps = Generator[Any, Any, _Result]


def send(request: Any, field: str) -> Steps[Any]:
    """That field of the response."""
    return getattr((yield request), field)


def all_pages(request: Any, field: str) -> Steps[list[Any]]:
    """The items that all pages have in that field."""
    found: list[Any] = []
    while True:
        response = yield request
        found += getattr(response, field)
        request.page_token = response.next_page_token
        if not request.page_token:
            return found
