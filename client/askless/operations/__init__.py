"""What a client can do, written once for both the blocking and the asyncio client.

Each operation is a generator that yields requests, and is sent their responses. It yields a
function without arguments to have the caller's own code run.
"""

from askless.operations.arguments import Cast, Named
from askless.operations.decisions import decide, get_decision, list_decisions, tally
from askless.operations.elicitation import (
    Pick,
    Reply,
    answer,
    delete_session,
    finish_session,
    fit_prior,
    next_query,
    rank,
    start_session,
    undo,
)
from askless.operations.polls import (
    add_alternatives,
    add_ballots,
    close_poll,
    create_poll,
    delete_poll,
    delete_voter,
    get_poll,
    get_prior,
    get_voter,
    list_ballots,
    list_events,
    list_polls,
    list_sessions,
    list_voters,
    set_voter_model,
    update_poll,
)
from askless.operations.steps import Steps

__all__ = [
    "Cast",
    "Named",
    "Pick",
    "Reply",
    "Steps",
    "add_alternatives",
    "add_ballots",
    "answer",
    "close_poll",
    "create_poll",
    "decide",
    "delete_poll",
    "delete_session",
    "delete_voter",
    "finish_session",
    "fit_prior",
    "get_decision",
    "get_poll",
    "get_prior",
    "get_voter",
    "list_ballots",
    "list_decisions",
    "list_events",
    "list_polls",
    "list_sessions",
    "list_voters",
    "next_query",
    "rank",
    "set_voter_model",
    "start_session",
    "tally",
    "undo",
    "update_poll",
]
