"""A poll with a target, which simulated voters visit a few at a time until it is settled."""

import random
import threading
from typing import Any

from google.protobuf.json_format import MessageToDict

from askless import Client, Query
from askless_service.demo.holidays import ALTERNATIVES, simulated_ranking

_POLL, _SHORTLIST = "shortlist", 3
_VOTERS_AT_A_TIME, _QUESTIONS_EACH = 20, 5


class Settling:
    """Each method returns what the page draws. All tabs watch the same poll."""

    def __init__(self, client: Client) -> None:
        self._client, self._lock, self._rng = client, threading.Lock(), random.Random()
        self._questions = 0

    def start(self) -> dict[str, Any]:
        with self._lock:
            if self._client.list_polls(_POLL):
                self._client.delete_poll(_POLL)
            # It is refitted after each few voters, as they come faster than people would.
            self._client.create_poll(
                _POLL,
                ALTERNATIVES,
                target={"top_k": _SHORTLIST},
                settings={"goal": {"max_questions": _QUESTIONS_EACH}},
                refit={"mode": "manual"},
            )
            self._questions = 0
        return self.more()

    def more(self) -> dict[str, Any]:
        with self._lock:
            for _ in range(_VOTERS_AT_A_TIME):
                self._visit(simulated_ranking(self._rng))
            self._client.fit_prior(_POLL)
            return {
                "poll": MessageToDict(self._client.get_poll(_POLL)),
                "tally": MessageToDict(self._client.tally(_POLL)),
                "questions": self._questions,
            }

    def _visit(self, ranking: list[str]) -> None:
        def choose(query: Query) -> str:
            return min((one.id for one in query.alternatives), key=ranking.index)

        session = self._client.rank(choose, _POLL)
        self._questions += session.questions_answered
