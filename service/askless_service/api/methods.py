"""Every unary RPC, and the function that serves it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from askless_service.app.backups import export, restore
from askless_service.app.ballots import imports, reading
from askless_service.app.polls import event_listing, lifecycle, updates
from askless_service.app.polls.listing import list_polls
from askless_service.app.priors import current, refits
from askless_service.app.results import kept_decisions, tallies
from askless_service.app.results.voter_list import list_voters
from askless_service.app.results.voter_models import set_voter_model
from askless_service.app.results.voters import delete_voter, get_voter
from askless_service.app.sessions import answer, listing
from askless_service.app.voter_models import kept

SERVICES = [
    elicitation_pb2.DESCRIPTOR.services_by_name["ElicitationService"],
    poll_pb2.DESCRIPTOR.services_by_name["PollService"],
    decision_pb2.DESCRIPTOR.services_by_name["DecisionService"],
]

# Each takes a context and a request. Those open to more than API keys also take the caller's Role.
# One that has its response serialised returns it so.
_HANDLERS: dict[str, Callable[..., Awaitable[Message | bytes]]] = {
    "StartSession": kept_decisions.start_session,
    "NextQuery": answer.next_query,
    "Answer": answer.answer,
    "Undo": answer.undo,
    "FinishSession": answer.finish_session,
    "DeleteSession": answer.delete_session,
    "FitPrior": refits.fit_prior,
    "CreatePoll": lifecycle.create_poll,
    "GetPoll": lifecycle.get_poll,
    "ListPolls": list_polls,
    "UpdatePoll": updates.update_poll,
    "AddAlternatives": updates.add_alternatives,
    "ClosePoll": lifecycle.close_poll,
    "DeletePoll": lifecycle.delete_poll,
    "GetPrior": current.get_prior,
    "AddBallots": imports.add_ballots,
    "StageBallots": imports.stage_ballots,
    "CommitImport": imports.commit_import,
    "ListBallots": reading.list_ballots,
    "ListSessions": listing.list_sessions,
    "ListEvents": event_listing.list_events,
    "GetVoter": get_voter,
    "ListVoters": list_voters,
    "SetVoterModel": set_voter_model,
    "DeleteVoter": delete_voter,
    "ExportPoll": export.export_poll,
    "RestorePoll": restore.restore_poll,
    "Tally": tallies.tally,
    "Decide": kept_decisions.decide,
    "GetDecision": kept_decisions.get_decision,
    "ListDecisions": kept.list_decisions,
}


class Rpc(NamedTuple):
    name: str
    descriptor: MethodDescriptor
    request_type: type[Message]
    response_type: type[Message]
    handler: Callable[..., Awaitable[Message | bytes]]


METHODS = {
    method.name: Rpc(
        method.name,
        method,
        GetMessageClass(method.input_type),
        GetMessageClass(method.output_type),
        _HANDLERS[method.name],
    )
    for service in SERVICES
    for method in service.methods
    if not method.client_streaming
}
