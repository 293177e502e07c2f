"""A key with a prefix works within it, and learns nothing of what lies outside."""

import pytest
from google.protobuf.message_factory import GetMessageClass

from askless import AsklessError, AsyncClient, Client
from askless.testing import local_service
from askless.v1 import poll_pb2
from askless_service.api.config import Config, StartError
from askless_service.api.methods import METHODS, SERVICES
from askless_service.api.prefixes import RULES
from askless_service.app.records import poll_space
from askless_service.store.location import Location
from tests.service.voters import complete, ids, prefers, ranked, refused, spelt

OWN = ["acme/", "acme/a", "acme/b", "acme/é"]
OTHERS = ["acm", "acme", "acme0", "zeta/a"]


@pytest.fixture(scope="module", params=["redis", "sqlite"])
def address(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("keys") / "keys"
    file.write_text("acme/=acme==\nzeta/=zeta\n")
    flags = ["--api-key", "admin", "--prefix-key-file", str(file), "--no-refits"]
    flags += ["--prefix-session-key", "acme/=web"]
    if request.param == "redis":
        flags += ["--redis-url", request.getfixturevalue("redis_url")]
    with local_service(*flags) as address, Client(address, key="admin") as admin:
        for poll_id in OWN + OTHERS:
            admin.create_poll(poll_id, list("abc"))
        yield address
        for poll_id in OWN + OTHERS:
            admin.delete_poll(poll_id)


@pytest.fixture
def admin(address):
    with Client(address, key="admin") as client:
        yield client


@pytest.fixture
def acme(address):
    with Client(address, key="acme==") as client:
        yield client


def reply(client, method, poll_id, session_id):
    """What comes of a request that names this poll or this session, however it does so."""
    named = {"poll_id": poll_id, "poll": {"id": poll_id}, "id_prefix": poll_id}
    named |= {"session_id": session_id, "query_id": "1"}
    fields = method.request_type.DESCRIPTOR.fields_by_name
    try:
        return client.call(method.request_type(**{k: v for k, v in named.items() if k in fields}))
    except AsklessError as error:
        return error.reason, error.message


def test_every_rpc_names_its_poll_or_session_by_a_field_of_the_table():
    # Decide takes only sessions of its own poll, and says the same of any other id.
    checked_by_handlers = {"override_session_ids"}
    for method in (method for service in SERVICES for method in service.methods):
        request = GetMessageClass(method.input_type)()
        fields = (request.answer if method.client_streaming else request).DESCRIPTOR.fields_by_name
        assert set(fields) & set(RULES), method.name
        naming = {name for name in fields if "poll" in name or "session_id" in name}
        assert naming <= {*RULES, *checked_by_handlers}, method.name


@pytest.mark.parametrize("key", ["acme==", "web"])
def test_no_rpc_tells_anothers_poll_from_none_or_changes_it(address, admin, key):
    session = admin.start_session("zeta/a").session
    made_up = session.id.replace(poll_space("zeta/a"), poll_space("zeta/none"))
    loose = admin.start_session(alternatives=list("ab")).session
    before = admin.get_poll("zeta/a")
    with Client(address, key=key) as client:
        for name, method in METHODS.items():
            got = reply(client, method, "zeta/a", session.id)
            assert got == reply(client, method, "zeta/none", made_up), name
            assert got == reply(client, method, "acme0", loose.id), name
            if name != "DeleteSession":
                assert got[0] in ("OUTSIDE_PREFIX", "SESSION_NOT_FOUND", "SESSIONS_ONLY"), name
    assert admin.get_poll("zeta/a") == before
    assert (admin.next_query(session.id), admin.next_query(loose.id)) == (session, loose)


def test_within_the_prefix_every_rpc_is_let_through(admin, acme):
    for name, method in METHODS.items():
        acme.create_poll(poll_id := f"acme/{name}", list("abc"))
        got = reply(acme, method, poll_id, acme.start_session(poll_id).session.id)
        assert not isinstance(got, tuple) or got[0] not in ("OUTSIDE_PREFIX", "SESSION_NOT_FOUND")
        reply(admin, METHODS["DeletePoll"], poll_id, "")


def test_it_neither_fits_nor_starts_without_a_poll(acme):
    with refused("PERMISSION_DENIED", "OUTSIDE_PREFIX"):
        acme.fit_prior(alternatives=list("ab"), ballots=[ranked("ab")])
    with refused("PERMISSION_DENIED", "OUTSIDE_PREFIX"):
        acme.start_session(alternatives=list("ab"))


def test_it_lists_only_its_own_on_every_page(admin, acme):
    request, listed = poll_pb2.ListPollsRequest(page_size=1), []
    for _ in OWN:
        page = acme.call(request)
        listed, request.page_token = listed + list(page.polls), page.next_page_token
    assert ([poll.id for poll in listed], request.page_token) == (OWN, "")
    assert [poll.id for poll in acme.list_polls("ac")] == OWN
    assert [poll.id for poll in acme.list_polls("acme/a")] == ["acme/a"]
    assert [poll.id for poll in admin.list_polls("acme")] == ["acme", *OWN, "acme0"]
    assert admin.list_polls("acme\0") == []
    request.page_token = admin.call(
        poll_pb2.ListPollsRequest(page_size=1, id_prefix="acm")
    ).next_page_token
    with refused("INVALID_ARGUMENT", "page_token"):
        acme.call(request)


async def test_a_stream_and_a_session_key_keep_to_it_too(address, admin):
    theirs = admin.start_session("zeta/a").session
    async with AsyncClient(address, key="acme==") as acme:
        with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
            await acme.answer(theirs, ids(theirs.query)[0])
        assert spelt((await acme.rank(prefers("cab"), "acme/a")).ranking) == "cab"
    with Client(address, key="web") as web:
        started = web.start_session("acme/b")
    with Client(address, key=started.session_token) as app:
        assert complete(app, started.session, prefers("abc")).exact


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"api_keys": (), "prefix_keys": ("a/=k",)}, "without an --api-key"),
        ({"prefix_keys": ("secret",)}, "PREFIX=KEY"),
        ({"prefix_keys": ("=secret",)}, "PREFIX=KEY"),
        ({"prefix_session_keys": ("a/=",)}, "PREFIX=KEY"),
        ({"prefix_keys": ("a/=admin",)}, "twice"),
        ({"prefix_keys": ("a/=secret", "b/=secret")}, "twice"),
        ({"prefix_keys": ("a/=secret",), "prefix_session_keys": ("a/=secret",)}, "twice"),
        ({"prefix_keys": ("team1=secret", "team12=k")}, "'team1' also covers 'team12'"),
    ],
)
def test_keys_that_would_reach_further_than_meant_stop_the_start(tmp_path, keys, message):
    with pytest.raises(StartError, match=message) as failure:
        Config(Location(tmp_path), **{"api_keys": ("admin",)} | keys).check()
    assert "secret" not in str(failure.value)
