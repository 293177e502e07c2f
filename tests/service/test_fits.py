import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from askless import Refit
from tests.servers import eventually
from tests.service.voters import beats, complete, ids, prefers, ranked, refused, spelt

MANUAL = Refit(mode="REFIT_MODE_MANUAL")
LUCE = "PRIOR_FAMILY_PLACKETT_LUCE"


def crowd(count, order="abcdef", seed=0):
    """Voters who mostly agree on `order`."""
    rng = random.Random(seed)
    return [
        ranked(sorted(order, key=lambda x: order.index(x) + rng.gauss(0, 0.7)))
        for _ in range(count)
    ]


def settled(client, poll):
    """The poll, once no refit is due."""

    def idle():
        state = client.get_poll(poll)
        return not state.refit_status.HasField("next_time") and state

    return eventually(idle)


def test_the_prior_refits_by_itself_once_for_each_tenth_of_growth(client, other, poll):
    client.add_ballots(poll, crowd(9))
    assert settled(client, poll).prior_version == 0
    other.rank(prefers("abcdef"), poll)
    assert settled(client, poll).prior_version == 1
    client.add_ballots(poll, crowd(90))
    assert settled(other, poll).prior_version == 2
    other.add_ballots(poll, crowd(9))
    assert settled(client, poll).prior_version == 2
    client.add_ballots(poll, crowd(1))
    state = settled(other, poll)
    assert (state.prior_version, state.refit_status.ballots_used) == (3, 110)
    assert other.get_prior(poll).version == 3
    assert other.rank(prefers("abcdef"), poll).questions_answered <= 6


@pytest.mark.parametrize("family", ["THURSTONE", "MALLOWS", "MALLOWS_MIXTURE", "PLACKETT_LUCE"])
def test_each_family_learns_from_partial_ballots_and_can_be_stated_back(client, poll_id, family):
    client.create_poll(poll_id, list("fcadbe"), prior_family=f"PRIOR_FAMILY_{family}", refit=MANUAL)
    tops = [ranked(spelt(ballot.rankings[0])[:4], "UNRANKED_WORSE") for ballot in crowd(30)]
    client.add_ballots(poll_id, tops + crowd(30, seed=1))
    cut_short = client.start_session(poll_id).session
    for _ in range(3):
        cut_short = client.answer(cut_short, prefers("abcdef")(cut_short.query))
    client.finish_session(cut_short)
    client.finish_session(client.start_session(poll_id).session)
    assert client.get_poll(poll_id).prior_version == 0
    fit = client.fit_prior(poll_id)
    assert (fit.ballots_used, fit.prior.version, fit.prior.WhichOneof("model")) == (
        61,
        1,
        family.lower(),
    )
    assert client.get_prior(poll_id) == fit.prior
    assert client.rank(prefers("abcdef"), poll_id).questions_answered <= 6
    stated = client.rank(prefers("abcdef"), alternatives=list("abcdef"), prior=fit.prior)
    assert stated.questions_answered <= 6


def test_only_a_polls_own_family_is_put_to_use_and_only_from_ten_ballots(client, poll_id):
    client.create_poll(poll_id, list("abcdef"), refit=MANUAL)
    with refused("FAILED_PRECONDITION", "NO_BALLOTS"):
        client.fit_prior(poll_id)
    client.add_ballots(poll_id, crowd(9))
    assert client.fit_prior(poll_id).prior.version == 0
    client.add_ballots(poll_id, crowd(9))
    with refused("INVALID_ARGUMENT", "family"):
        client.fit_prior(poll_id, family=LUCE)
    assert client.fit_prior(poll_id, family=LUCE, validate_only=True).converged
    assert client.get_prior(poll_id).WhichOneof("model") is None
    client.update_poll(poll_id, prior_family=LUCE)
    assert settled(client, poll_id).prior_version == 1
    assert client.get_prior(poll_id).WhichOneof("model") == "plackett_luce"


def test_a_session_outlives_its_prior(client, other, poll_id):
    client.create_poll(poll_id, list("abcdef"), refit=MANUAL)
    client.add_ballots(poll_id, crowd(20))
    client.fit_prior(poll_id)
    session = client.start_session(poll_id).session
    session = client.answer(session, prefers("cfadbe")(session.query))
    with ThreadPoolExecutor(4) as threads:
        fits = threads.map(lambda replica: replica.fit_prior(poll_id), (client, other) * 2)
        assert sorted(fit.prior.version for fit in fits) == [2, 3, 4, 5]
    assert spelt(complete(other, session, prefers("cfadbe")).ranking) == "cfadbe"


def test_plackett_luce_gives_the_plain_maximum_and_explains_when_there_is_none(client):
    ballots = [beats("a", "b", 7), beats("b", "a", 3)]
    fit = client.fit_prior(
        alternatives=list("ab"), ballots=ballots, family=LUCE, standard_errors=True
    )
    assert fit.prior.plackett_luce.weights == pytest.approx([0.7, 0.3])
    assert fit.prior.plackett_luce.standard_errors == pytest.approx([math.sqrt(1 / 2.1) / 2] * 2)
    assert fit.log_likelihood == pytest.approx(7 * math.log(0.7) + 3 * math.log(0.3))
    assert not fit.HasField("degeneracy")
    fit = client.fit_prior(
        alternatives=list("abcde"), ballots=[*ballots, beats("c", "d")], family=LUCE
    )
    why = fit.degeneracy
    assert (why.never_lose_ids, why.never_win_ids, why.never_appear_ids) == (["c"], ["d"], ["e"])
    assert [group.alternative_ids for group in why.groups] == [["a", "b"], ["c", "d"]]
    assert all(0 < weight < 1 for weight in fit.prior.plackett_luce.weights)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"ballots": []}, "ballots"),
        ({"alternatives": []}, "alternatives"),
        ({"ballots": [beats("a", "b"), beats("a", "z")]}, "ballots[1].choices[0].offered_ids"),
        ({"components": 17}, "components"),
        ({"components": 2, "family": LUCE}, "components"),
        ({"standard_errors": True}, "standard_errors"),
        ({"poll_id": "some"}, "poll_id"),
    ],
)
def test_a_bad_fit_is_refused(client, fields, field):
    with refused("INVALID_ARGUMENT", field):
        client.fit_prior(**{"alternatives": list("ab"), "ballots": [beats("a", "b")]} | fields)


def test_after_erasure_all_is_as_if_the_voter_had_never_voted(client, other, poll):
    client.create_poll(poll + "twin", list("abcdef"))
    for id_ in (poll, poll + "twin"):
        client.add_ballots(id_, crowd(50))
    rng = random.Random(0)
    sessions = [
        client.rank(lambda query: rng.choice(ids(query)), poll, "clicker") for _ in range(2)
    ]
    before = client.fit_prior(poll).prior
    other.delete_voter(poll, "clicker")
    other.delete_voter(poll, "clicker")
    assert client.get_prior(poll) != before
    assert settled(client, poll).ballot_count == 50
    assert client.get_prior(poll).thurstone == client.fit_prior(poll + "twin").prior.thurstone
    assert client.list_ballots(poll) == client.list_ballots(poll + "twin")
    with refused("NOT_FOUND", "VOTER_NOT_FOUND"):
        client.get_voter(poll, "clicker")
    for session in sessions:
        with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
            client.next_query(session.id)


@pytest.mark.parametrize("mode", ["REPLACE", "ACCUMULATE"])
def test_in_a_closed_poll_an_erased_voters_ballot_stays_anonymous(client, poll_id, mode):
    client.create_poll(poll_id, list("abc"), ballot_mode=f"BALLOT_MODE_{mode}")
    session = [client.rank(prefers(order), poll_id, "ann") for order in ("abc", "cba")][-1]
    before = [ballot.rankings for ballot in client.list_ballots(poll_id)]
    client.close_poll(poll_id)
    client.delete_voter(poll_id, "ann")
    after = client.list_ballots(poll_id)
    assert [ballot.rankings for ballot in after] == before
    assert all(ballot.voter_id != "ann" and not ballot.session_id for ballot in after)
    assert client.get_poll(poll_id).ballot_count == client.fit_prior(poll_id).ballots_used == 1
    with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
        client.next_query(session.id)


def test_a_scheduled_poll_says_when_it_is_next_due(client, poll_id):
    refit = Refit(mode="REFIT_MODE_SCHEDULED", cron="30 2 1 1 *", time_zone="Asia/Tokyo")
    client.create_poll(poll_id, list("abcdef"), refit=refit)
    client.add_ballots(poll_id, crowd(20))
    state = client.get_poll(poll_id)
    assert time.gmtime(state.refit_status.next_time.seconds)[1:5] == (12, 31, 17, 30)
    assert state.prior_version == 0
