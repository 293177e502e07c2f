"""Every RPC, and the function that serves it."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from askless_service.app import (
    decisions,
    imports,
    limits,
    polls,
    reading,
    refits,
    sessions,
    starting,
    tallies,
    voters,
)
from askless_service.app.errors import InvalidError

SERVICES = [
    elicitation_pb2.DESCRIPTOR.services_by_name["ElicitationService"],
    poll_pb2.DESCRIPTOR.services_by_name["PollService"],
    decision_pb2.DESCRIPTOR.services_by_name["DecisionService"],
]

_HANDLERS: dict[str, Callable[..., Awaitable[Message]]] = {
    "StartSession": starting.start_session,
    "NextQuery": sessions.next_query,
    "Answer": sessions.answer,
    "Undo": sessions.undo,
    "FinishSession": sessions.finish_session,
    "DeleteSession": sessions.delete_session,
    "FitPrior": refits.fit_prior,
    "CreatePoll": polls.create_poll,
    "GetPoll": polls.get_poll,
    "ListPolls": polls.list_polls,
    "UpdatePoll": polls.update_poll,
    "ClosePoll": polls.close_poll,
    "DeletePoll": polls.delete_poll,
    "GetPrior": polls.get_prior,
    "AddBallots": imports.add_ballots,
    "StageBallots": imports.stage_ballots,
    "CommitImport": imports.commit_import,
    "ListBallots": reading.list_ballots,
    "GetVoter": voters.get_voter,
    "DeleteVoter": voters.delete_voter,
    "Tally": tallies.tally,
    "Decide": decisions.decide,
}


class Method(NamedTuple):
    descriptor: MethodDescriptor
    request_type: type[Message]
    handler: Callable[..., Awaitable[Message]]

    def parse(self, raw: bytes) -> Any:
        limits.check_size("request", len(raw), limits.REQUEST_BYTES, "bytes")
        try:
            return self.request_type.FromString(raw)
        except DecodeError:
            raise InvalidError("request", f"is not a {self.descriptor.input_type.name}") from None


METHODS = {
    method.name: Method(method, GetMessageClass(method.input_type), _HANDLERS[method.name])
    for service in SERVICES
    for method in service.methods
}
