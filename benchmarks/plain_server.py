"""The baseline: the service as one would first write it.

Threaded grpcio, a session as JSON under WATCH and MULTI, NextQuery and then Answer for every
question, and Algorithm 1 in numpy under a Mallows prior. It checks nothing and learns nothing.
"""

import json
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
import redis

from askless.v1 import elicitation_pb2 as pb
from askless.v1 import elicitation_pb2_grpc
from askless.v1.ballot_pb2 import Alternative

_PHI = 0.8


def _rival(state: dict[str, Any]) -> int | None:
    """Inserts while the interval holds one slot. Returns the place to ask about next, if any."""
    while len(chain := state["chain"]) < len(state["ids"]):
        slots = _PHI ** np.arange(len(chain), -1, -1)
        slots /= slots.sum()
        marks = np.cumsum(slots) - slots / 2
        inside = np.flatnonzero((marks >= state["low"]) & (marks <= state["high"]))
        middle = (state["low"] + state["high"]) / 2
        if len(inside) == 1:
            chain.insert(int(inside[0]), state["ids"][len(chain)])
            state["low"], state["high"] = 0.0, 1.0
        elif 0 <= (place := int(np.searchsorted(marks, middle, side="right")) - 1) < len(chain):
            return place
        else:
            state["low" if place < 0 else "high"] = middle
    return None


class _Plain(elicitation_pb2_grpc.ElicitationServiceServicer):
    def __init__(self, url: str) -> None:
        self._redis: Any = redis.Redis.from_url(url)

    def StartSession(self, request: pb.StartSessionRequest, _: Any) -> pb.StartSessionResponse:
        session_id, ids = uuid.uuid4().hex, [alternative.id for alternative in request.alternatives]
        state = {"ids": ids, "chain": ids[:1], "low": 0.0, "high": 1.0, "answers": []}
        self._redis.set(session_id, json.dumps(state))
        return pb.StartSessionResponse(session=pb.Session(id=session_id))

    def NextQuery(self, request: pb.NextQueryRequest, _: Any) -> pb.NextQueryResponse:
        state = json.loads(self._redis.get(request.session_id))
        session = pb.Session(id=request.session_id, questions_answered=len(state["answers"]))
        if (place := _rival(state)) is None:
            session.ranking.alternative_ids.extend(state["chain"])
        else:
            pair = (state["ids"][len(state["chain"])], state["chain"][place])
            session.query.alternatives.extend(Alternative(id=id_, label=id_) for id_ in pair)
        return pb.NextQueryResponse(session=session)

    def Answer(self, request: pb.AnswerRequest, _: Any) -> pb.AnswerResponse:
        with self._redis.pipeline() as pipeline:
            pipeline.watch(request.session_id)
            state = json.loads(pipeline.get(request.session_id))
            _rival(state)
            newcomer_won = request.best_id == state["ids"][len(state["chain"])]
            state["high" if newcomer_won else "low"] = (state["low"] + state["high"]) / 2
            state["answers"].append(request.best_id)
            pipeline.multi()
            pipeline.set(request.session_id, json.dumps(state))
            pipeline.execute()
        return pb.AnswerResponse()


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(32))
    servicer = _Plain(sys.argv[1])  # type: ignore[abstract]
    elicitation_pb2_grpc.add_ElicitationServiceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
