"""Voters' tags: kept with their ballots, limited, private and erased."""

import pytest

from askless import Client
from askless.v1 import poll_pb2 as pb
from askless_service.app.runtime import limits
from tests.service.voters import prefers, ranked, refused

NORTH = {"district": "north\0é", "age": "30-44"}


def tags_of(client, poll):
    return [dict(ballot.tags) for ballot in client.list_ballots(poll)]


def backup(client, poll):
    page = client.call(pb.ExportPollRequest(poll_id=poll))
    assert not page.next_page_token
    return page.data


def test_tags_stay_with_ballots_through_a_backup(client, other, poll):
    client.rank(prefers("abcdef"), poll, "ann", tags=NORTH)
    client.add_ballots(poll, [ranked("fedcba", tags={"age": "60+"}, count=3), ranked("abcdef")])
    expected = [NORTH, {"age": "60+"}, {}]
    assert tags_of(other, poll) == expected
    assert dict(other.get_voter(poll, "ann").ballots[0].tags) == NORTH
    other.call(pb.RestorePollRequest(poll_id=poll + "2", request_id="r", data=backup(client, poll)))
    assert tags_of(client, poll + "2") == expected


def test_a_voter_keeps_the_tags_that_a_later_ballot_does_not_set(client, poll):
    client.rank(prefers("abcdef"), poll, "ann", tags=NORTH)
    client.rank(prefers("bacdef"), poll, "ann")
    assert tags_of(client, poll) == [NORTH]
    later = [ranked("abcdef", voter_id="ann", tags=tags) for tags in ({"age": "45-59"}, {})]
    client.add_ballots(poll, later)
    assert tags_of(client, poll) == [NORTH | {"age": "45-59"}]


def test_other_tags_are_another_session(client, poll):
    first = client.start_session(poll, "ann", tags=NORTH).session
    assert client.start_session(poll, "ann", tags=NORTH).session.id == first.id
    assert client.start_session(poll, "ann", tags={"age": 7}).session.id != first.id


@pytest.mark.parametrize(
    "tags",
    [
        {str(name): "x" for name in range(limits.TAG_NAMES + 1)},
        {"a": "é" * (limits.TAG_BYTES // 2 + 1)},
        {"a" * (limits.TAG_BYTES + 1): "x"},
        {"": "x"},
        {"a": ""},
    ],
)
def test_bad_tags_are_refused_by_name(client, poll, tags):
    with refused("INVALID_ARGUMENT", "tags"):
        client.start_session(poll, "ann", tags=tags)
    with refused("INVALID_ARGUMENT", "ballots[1].tags"):
        client.add_ballots(poll, [ranked("abcdef"), ranked("abcdef", tags=tags)])
    assert not client.list_ballots(poll)


def test_distinct_values_are_limited_and_erasure_frees_a_voters_own(client, other, poll):
    many = [ranked("abcdef", tags={"town": str(at)}) for at in range(limits.TAG_VALUES - 1)]
    client.add_ballots(poll, many)
    client.start_session(poll, "ann", tags={"town": "last"})
    other.call(pb.RestorePollRequest(poll_id=poll + "2", request_id="r", data=backup(client, poll)))
    for full in (poll, poll + "2"):
        with refused("INVALID_ARGUMENT", "tags") as failure:
            other.start_session(full, "bob", tags={"town": "more"})
        assert "1,001 distinct values" in failure.value.message
    with refused("INVALID_ARGUMENT", "ballots.tags"):
        other.add_ballots(poll, [ranked("abcdef", tags={"town": "more"})])
    other.start_session(poll, "bob", tags={"town": "7"})
    client.delete_voter(poll, "ann")
    other.start_session(poll, "bob", tags={"town": "more"})


def test_distinct_names_are_limited(client, poll):
    client.start_session(poll, tags={str(name): "x" for name in range(limits.TAG_NAMES)})
    with refused("INVALID_ARGUMENT", "tags"):
        client.start_session(poll, tags={"more": "x"})


@pytest.mark.parametrize("closed", [False, True])
def test_erasure_removes_tags(client, poll, closed):
    client.rank(prefers("abcdef"), poll, "ann", tags={"job": "dentist"})
    client.start_session(poll, "ann", tags={"job": "surgeon"})
    if closed:
        client.close_poll(poll)
    assert b"dentist" in backup(client, poll)
    client.delete_voter(poll, "ann")
    assert tags_of(client, poll) == [{}] * closed
    assert not any(word in backup(client, poll) for word in (b"job", b"dentist", b"surgeon"))


def test_a_token_reads_no_tags(client, addresses, poll):
    started = client.start_session(poll, "ann", tags={"job": "dentist"})
    with Client(addresses[1], key=started.session_token) as phone:
        assert b"dentist" not in phone.next_query(started.session.id).SerializeToString()
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            phone.get_voter(poll, "ann")
