"""The Python client of askless, which learns a ranking from as few questions as possible."""

from askless.client import AsyncClient, Client
from askless.errors import AsklessError
from askless.library import Ranked, fit, local, rank, tally
from askless.operations import Reply
from askless.results import FitResult, TallyResult
from askless.v1.ballot_pb2 import Alternative, Ballot, Choice, Ranking
from askless.v1.elicitation_pb2 import Goal, Query, Session, Settings
from askless.v1.poll_pb2 import Attribute, Effect, Event, Level, Limit, Poll, Refit
from askless.v1.prior_pb2 import Prior
from askless.v1.target_pb2 import Target

__all__ = [
    "Alternative",
    "AsklessError",
    "AsyncClient",
    "Attribute",
    "Ballot",
    "Choice",
    "Client",
    "Effect",
    "Event",
    "FitResult",
    "Goal",
    "Level",
    "Limit",
    "Poll",
    "Prior",
    "Query",
    "Ranked",
    "Ranking",
    "Refit",
    "Reply",
    "Session",
    "Settings",
    "TallyResult",
    "Target",
    "fit",
    "local",
    "rank",
    "tally",
]
