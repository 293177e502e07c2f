"""The client takes short names, integers and tuples, and describes itself truly."""

import inspect
import pydoc

import numpy as np
import pytest

import askless
from askless import AsyncClient, Client
from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from tests.service.voters import counted, refused


@pytest.fixture
def client():
    with askless.local() as client:
        yield client


def test_integers_stand_for_ids_and_tuples_for_ballots(client):
    client.create_poll(7, range(1, 4))
    assert client.add_ballots(7, [(3, 1, 2), [3, 2, 1], np.array([1, 3, 2])]) == 3
    with refused("INVALID_ARGUMENT", "ballots[0].rankings[0].unranked"):
        client.add_ballots(7, [(2,)])
    client.add_ballots(7, [(2,)], unranked="worse")
    client.rank(lambda query: max(int(one.id) for one in query.alternatives), 7, voter_id=0)
    assert sorted(counted(client, 7)) == ["132", "2", "312", "321", "321"]
    assert client.get_voter(7, 0).ballots[0].voter_id == "0"
    fitted = client.fit_prior(alternatives=(1, 2), ballots=[(2, 1)] * 3, family="mallows")
    assert fitted.prior.mallows.reference == ["2", "1"]
    for wrong in (["12"], [(1.5, 2)], [(True, False)]):
        with pytest.raises(TypeError):
            client.add_ballots(7, wrong)


def test_enums_take_short_names(client):
    poll = client.create_poll(
        "poll", ("a", "b"), ballot_mode="accumulate", settings={"strategy": "insertion"}
    )
    assert poll.ballot_mode == poll_pb2.BALLOT_MODE_ACCUMULATE
    assert poll.settings.strategy == elicitation_pb2.STRATEGY_INSERTION
    client.add_alternatives("poll", ["c"])
    client.add_ballots("poll", [("b", "a", "c")])
    expected = client.tally("poll", rule=decision_pb2.RULE_INSTANT_RUNOFF)
    assert expected != client.tally("poll")
    for name in ("instant-runoff", "instant_runoff", "RULE_INSTANT_RUNOFF"):
        assert client.tally("poll", rule=name, counting="stated") == expected
    with pytest.raises(ValueError, match=r"rule must be one of borda, .* not 'broda'"):
        client.tally("poll", rule="broda")


def test_help_shows_true_signatures(client):
    signature = inspect.signature(client.tally)
    assert list(signature.parameters)[:2] == ["poll_id", "rule"]
    assert signature.return_annotation is decision_pb2.TallyResponse
    assert inspect.iscoroutinefunction(AsyncClient.tally)
    assert not inspect.iscoroutinefunction(Client.tally)
    for kind in (Client, AsyncClient):
        shown = pydoc.render_doc(kind, renderer=pydoc.plaintext)
        assert "get_poll(self, /, poll_id: str | int) -> askless.v1.poll_pb2.Poll" in shown
        assert "Generator" not in shown
