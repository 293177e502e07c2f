"""Scripted voters, and other short cuts for tests of the service."""

from contextlib import contextmanager

import grpc
import pytest

from askless import AsklessError, Ballot, Choice, Ranking


def prefers(order):
    """A voter who holds to `order`, best first."""

    def choose(query):
        shown = sorted(ids(query), key=list(order).index)
        return (shown[0], shown[-1]) if query.ask_worst else shown[0]

    return choose


def ids(query):
    return [alternative.id for alternative in query.alternatives]


def complete(client, session, choose):
    while session.HasField("query"):
        session = client.answer(session, choose(session.query))
    return session


def ranked(order, unranked=None, **fields):
    return Ballot(rankings=[Ranking(alternative_ids=list(order), unranked=unranked)], **fields)


def beats(winner, loser, count=1):
    return Ballot(choices=[Choice(offered_ids=[winner, loser], chosen_ids=[winner])], count=count)


def spelt(ranking):
    return "".join(ranking.alternative_ids)


def counted(client, poll):
    return [spelt(ballot.rankings[0]) for ballot in client.list_ballots(poll)]


@contextmanager
def refused(code, detail=""):
    """`detail` is the field for INVALID_ARGUMENT, and otherwise the reason."""
    with pytest.raises(AsklessError) as failure:
        yield failure
    error = failure.value
    assert error.code == grpc.StatusCode[code], error
    if code == "INVALID_ARGUMENT":
        assert error.field == detail
        assert error.message.startswith(detail)
    else:
        assert error.reason == detail
