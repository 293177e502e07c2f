"""Changes to a poll from several callers at once."""

from concurrent.futures import ThreadPoolExecutor

from askless import Alternative, AsklessError, Attribute
from tests.service.voters import ranked, refused

NEW = [f"new {number}" for number in range(20)]


def listed(poll):
    return [alternative.id for alternative in poll.alternatives]


def from_four_threads(add, client, other, poll):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, [client, other] * 10, NEW))
    final = client.get_poll(poll)
    assert sorted(listed(final)) == sorted([*"abcdef", *NEW])
    assert not final.withdrawn_alternatives


def test_additions_from_four_threads_all_stay(client, other, poll):
    from_four_threads(lambda caller, id_: caller.add_alternatives(poll, [id_]), client, other, poll)


def test_updates_with_an_etag_from_four_threads_all_stay(client, other, poll):
    def add(caller, id_):
        while True:
            seen = caller.get_poll(poll)
            try:
                return caller.update_poll(poll, alternatives=[*listed(seen), id_], etag=seen.etag)
            except AsklessError as error:
                assert (error.code.name, error.reason) == ("ABORTED", "STALE_ETAG")

    from_four_threads(add, client, other, poll)


def test_an_etag_follows_what_can_be_updated_and_not_the_votes(client, poll):
    first = client.get_poll(poll).etag
    client.add_ballots(poll, [ranked("abcdef")])
    second = client.update_poll(poll, title="New", etag=first).etag
    with refused("ABORTED", "STALE_ETAG"):
        client.update_poll(poll, title="Newer", etag=first)
    assert (client.get_poll(poll).title, client.get_poll(poll).etag) == ("New", second)
    client.delete_poll(poll)
    assert client.create_poll(poll, list("abcdef")).etag not in (first, second)


def test_a_repeat_adds_nothing_and_a_withdrawn_alternative_returns(client, poll):
    added = client.add_alternatives(poll, [Alternative(id="g", label="Gin"), "a"])
    assert listed(added) == list("abcdefg")
    assert client.add_alternatives(poll, [Alternative(id="g", label="Gin")]) == added
    client.update_poll(poll, alternatives=list("abcdef"))
    assert client.add_alternatives(poll, ["g"]).alternatives == added.alternatives


def test_a_bad_addition_is_named_and_adds_nothing(client, poll_id):
    def sized(id_, size):
        return Alternative(id=id_, numbers={"size": size})

    before = client.create_poll(
        poll_id, [sized("a", 1), sized("b", 2)], attributes=[Attribute(name="size")]
    )
    for field, alternatives in [
        ("alternatives", []),
        ("alternatives[1]", [sized("c", 3), sized("a", 5)]),
        ("alternatives[1].id", [sized("c", 3), sized("c", 3)]),
        ("alternatives[1].numbers", [sized("c", 3), "d"]),
        ("alternatives", [sized(str(number), 1) for number in range(4999)]),
    ]:
        with refused("INVALID_ARGUMENT", field):
            client.add_alternatives(poll_id, alternatives)
    assert client.get_poll(poll_id) == before
    client.close_poll(poll_id)
    with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
        client.add_alternatives(poll_id, [sized("c", 3)])
