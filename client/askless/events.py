"""Going through a poll's events, written once for both clients."""

import logging
from collections.abc import Sequence

import grpc

from askless.errors import AsklessError
from askless.names import Id, message
from askless.v1.poll_pb2 import Event, ListEventsRequest, ListEventsResponse

# Well within the minute after which proxies commonly cut a silent call.
_WAIT_SECONDS = 25
PAUSE_SECONDS = 1.0
_PASSING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)

_log = logging.getLogger(__name__)


class EventFeed:
    """The next `request` to send, until the feed has `ended`."""

    def __init__(self, poll_id: Id, cursor: str, follow: bool) -> None:
        self.request = message(ListEventsRequest, poll_id=poll_id, cursor=cursor, page_size=1000)
        self.ended, self._follow = False, follow

    def take(self, page: ListEventsResponse) -> Sequence[Event]:
        """The page's events. The first call does not wait, so that "now" is soon pinned down."""
        self.request.cursor = page.cursor
        self.request.wait_seconds = _WAIT_SECONDS if self._follow else 0
        self.ended = not (page.events or self._follow)
        return page.events

    def outlast(self, error: AsklessError) -> None:
        """Raises the error, unless it is an outage of a service that is being followed."""
        if not self.request.wait_seconds or error.code not in _PASSING:
            raise error
        _log.warning("Cannot read events, and will try again. %s", error)
