"""A poll's ballots, without holding them all."""

from collections.abc import Iterator

from askless import Ballot, Client
from askless.v1.poll_pb2 import ListBallotsRequest


def each_ballot(client: Client, poll_id: str) -> Iterator[Ballot]:
    request = ListBallotsRequest(poll_id=poll_id, page_size=2000)
    while True:
        page = client.call(request)
        yield from page.ballots
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
