"""What a poll knows of each voter: their utilities, and what their group thinks."""

import numpy as np
import pytest

from askless.v1 import poll_pb2 as pb
from tests.service.voters import beats, prefers, ranked

IDS = np.array(list("abcdefgh"))
MANUAL = {"mode": "manual"}


def opposed(rng, count):
    """Camps, and the rankings of their members."""
    camps = rng.integers(2, size=count)
    utilities = np.outer(1 - 2 * camps, np.linspace(1, -1, 8)) + rng.normal(0, 0.5, (count, 8))
    return camps.tolist(), IDS[np.argsort(-utilities)].tolist()


@pytest.fixture
def divided(client, poll_id):
    """A fitted poll in which the tag `camp` matters, and `shoe` does not."""
    rng = np.random.default_rng(0)
    client.create_poll(poll_id, IDS.tolist(), refit=MANUAL)
    ballots = [
        ranked(order, tags={"camp": f"camp {camp}", "shoe": str(rng.integers(4))})
        for camp, order in zip(*opposed(rng, 150), strict=True)
    ]
    client.add_ballots(poll_id, ballots)
    client.fit_prior(poll_id)
    return poll_id


def test_a_voter_starts_from_their_groups_opinion(client, other, divided):
    page = client.call(pb.ExportPollRequest(poll_id=divided)).data
    assert page.count(b"camp 1") == page.count(b"camp\xffcamp 1") + 1
    client.call(pb.RestorePollRequest(poll_id=divided + "2", request_id="r", data=page))
    questions = np.zeros(3)
    for camp, order in zip(*opposed(np.random.default_rng(1), 25), strict=True):
        for at, tags in enumerate([{}, {"camp": f"camp {camp}"}, {"camp": f"camp {1 - camp}"}]):
            session = other.rank(prefers(order), divided + "2", tags=tags)
            assert session.ranking.alternative_ids == order
            questions[at] += session.questions_answered / 25
    untagged, tagged, mistagged = questions
    assert tagged < untagged - 0.4
    assert mistagged < untagged + 8


def test_tags_that_mean_nothing_change_no_utility(client, divided):
    voters = {"none": {}, "shoe": {"shoe": "1"}, "new": {"camp": "new"}, "camp": {"camp": "camp 1"}}
    for voter_id, tags in voters.items():
        (ballot := beats("d", "e")).voter_id = voter_id
        ballot.tags.update(tags)
        client.add_ballots(divided, [ballot])
    none, shoe, new, camp = (dict(voter.utilities) for voter in client.list_voters(divided))
    assert none == shoe == new
    assert none["a"] > none["h"]
    assert camp["h"] > camp["a"] + 1


def test_under_a_budget_tags_guide_the_guess_and_not_the_questions(client, divided):
    firsts = []
    for camp in ("camp 0", "camp 1"):
        started = client.start_session(
            divided, tags={"camp": camp}, settings={"goal": {"max_questions": 3}}
        )
        assert started.session.accuracy < 0.6
        firsts.append(client.finish_session(started.session).ranking.alternative_ids[0])
    assert firsts == ["a", "h"]


def test_utilities_are_the_posterior_means(client, poll):
    client.rank(prefers("cabdef"), poll, "ann", tags={"age": "30"})
    (pair := beats("b", "e")).voter_id = "bob"
    client.add_ballots(poll, [pair])
    client.add_alternatives(poll, ["g"])
    ann, bob = (client.get_voter(poll, voter) for voter in ("ann", "bob"))
    # Without a prior they are those of standard normals, given their order.
    ordered = -np.sort(np.random.default_rng(0).normal(size=(100_000, 6))).mean(0)
    assert [ann.utilities[id_] for id_ in "cabdefg"] == pytest.approx([*ordered, 0], abs=0.02)
    half = np.pi**-0.5
    expected = dict.fromkeys("acdfg", 0) | {"b": half, "e": -half}
    assert dict(bob.utilities) == pytest.approx(expected, abs=1e-6)
    assert dict(ann.tags) == {"age": "30"}


def test_utilities_follow_attributes_to_what_was_never_asked(client, poll_id):
    flats = [{"id": str(rent), "numbers": {"rent": rent}} for rent in range(6)]
    client.call(
        pb.CreatePollRequest(
            poll={"id": poll_id, "alternatives": flats, "attributes": [{"name": "rent"}]}
        )
    )
    client.rank(prefers("012345"), poll_id, "ann", alternatives=list("0134"))
    utilities = client.get_voter(poll_id, "ann").utilities
    assert utilities["0"] > utilities["2"] > utilities["5"]


def test_each_voter_is_listed_once_whatever_the_pages(client, poll):
    deleted = client.rank(prefers("abcdef"), poll, "ann")
    client.add_ballots(poll, [ranked("fedcba", voter_id=id_) for id_ in ("bob", "gone", "")])
    client.start_session(poll, "unfinished")
    for voter_id in ("ann", "cy", "bob"):
        client.rank(prefers("bacdef"), poll, voter_id, tags={"who": voter_id})
    client.delete_session(deleted.id)
    client.delete_voter(poll, "gone")
    request, paged = pb.ListVotersRequest(poll_id=poll, page_size=1), []
    while not paged or request.page_token:
        page = client.call(request)
        paged += page.voters
        request.page_token = page.next_page_token
    assert paged == client.list_voters(poll)
    assert [voter.id for voter in paged] == ["bob", "ann", "cy"]
    for voter in paged:
        assert (voter.tags["who"], voter.comparisons) == (voter.id, 5)
        assert dict(voter.utilities) == dict(client.get_voter(poll, voter.id).utilities)
