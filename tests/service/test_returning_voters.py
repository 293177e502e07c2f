"""A voter's earlier ballots guide their next session as they would be counted."""

from askless import Ballot
from tests.service.voters import beats, spelt


def pairs(*said):
    choices = [beats(*pair).choices[0] for pair in said]
    return Ballot(choices=choices, voter_id="ann", fallible=True)


def guess(client, poll_id):
    return spelt(client.finish_session(client.start_session(poll_id, "ann").session).ranking)


def test_a_last_slip_does_not_outweigh_the_answers_before_it(client, poll_id):
    client.create_poll(poll_id, list("abc"))
    client.add_ballots(poll_id, [pairs(*["cb", "ba", "ca"] * 4, "ab", "bc")])
    assert guess(client, poll_id) == "cba"


def test_short_ballots_add_up_and_a_changed_mind_wins(client, poll_id):
    client.create_poll(poll_id, list("abc"), ballot_mode="BALLOT_MODE_ACCUMULATE")
    client.add_ballots(poll_id, [pairs(*["cb"] * 8), pairs(*["ba"] * 8), pairs("ab")])
    assert guess(client, poll_id) == "cba"
    client.add_ballots(poll_id, [pairs(*["ab", "bc", "ac"] * 12)])
    assert guess(client, poll_id) == "abc"
