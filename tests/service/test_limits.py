"""Every field of every request has a limit. A new field is found by walking the descriptors."""

from base64 import b64encode

import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import ParseDict

from askless import Alternative, AsklessError, Client
from askless.v1.poll_pb2 import CreatePollRequest, ExportPollRequest
from askless_service.api.methods import METHODS
from tests.service.charity import ATTRIBUTES, CASE, MANUAL, ballot, large, near
from tests.service.voters import refused

LONG, MANY = "x" * 20_000, 10_001
# The service sets these, or has no use for them in this request, and keeps nothing of them.
IGNORED = {
    "Poll.withdrawn_alternatives",
    "Poll.refit_status",
    "Ballot.answers",
    "Ballot.session_id",
    "CreatePoll.poll.etag",
    "UpdatePoll.poll.etag",
    "Effect.summary",
    "PlackettLuce.standard_errors",
}
# Their limits are far higher than this test goes.
ROOMY = {
    "Ballot.rankings",
    "Ballot.choices",
    "Ballot.skips",
    "Electorate.weights",
    "FitPriorRequest.ballots",
    "RestorePollRequest.data",
}


def paths(descriptor, above=()):
    """Each way down to a field that can be large."""
    for field in descriptor.fields:
        if f"{descriptor.name}.{field.name}" in IGNORED:
            continue
        kind = field.message_type
        if field.is_repeated:
            yield (*above, field), "many"
        if kind and kind.GetOptions().map_entry:
            yield (*above, field), "key"
            if kind.fields_by_name["value"].type == FieldDescriptor.TYPE_STRING:
                yield (*above, field), "value"
        elif kind:
            yield from paths(kind, (*above, field))
        elif field.type in (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES):
            yield (*above, field), "long"


def inflate(message, path, how):
    for field in path[:-1]:
        inner = getattr(message, field.name)
        message = (inner[0] if inner else inner.add()) if field.is_repeated else inner
    field, kind = path[-1], path[-1].message_type
    items = getattr(message, field.name)
    if kind and kind.GetOptions().map_entry:
        is_text = kind.fields_by_name["value"].type == FieldDescriptor.TYPE_STRING
        value = LONG if how == "value" else "v" if is_text else 1
        names = {"many": map(str, range(MANY)), "key": [LONG], "value": ["name"]}[how]
        items.update(dict.fromkeys(names, value))
    elif how == "long" and field.is_repeated:
        items.append(LONG)
    elif how == "long":
        setattr(message, field.name, LONG if isinstance(items, str) else LONG.encode())
    elif kind:
        items.extend([items[0] if items else items.add()] * MANY)
    elif field.type == FieldDescriptor.TYPE_STRING:
        items.extend([items[0] if items else "a"] * MANY)
    else:
        items.extend([1] * MANY)


@pytest.fixture(scope="module")
def service(embedded):
    with Client(embedded) as client:
        client.create_poll("limits", CASE, attributes=ATTRIBUTES, refit=MANUAL)
        client.add_ballots("limits", [ballot("ann", near), ballot("bo", large)])
        client.decide("limits", CASE, decision_id="kept")
        yield client
        client.delete_poll("limits")


def usual_requests(client, name):
    """Requests that would succeed, as dicts."""
    own, plain = {"poll_id": "limits"}, [{"id": "a"}, {"id": "b"}]
    fresh = {"id": "d", "numbers": {"minutes": 9, "people": 90}, "categories": {"kind": "pantry"}}
    cast = {"rankings": [{"alternative_ids": ["a", "b"], "unranked": "UNRANKED_UNKNOWN"}]}
    session = client.start_session("limits").session
    asked = {"session_id": session.id, "query_id": session.query.id}
    page = client.call(ExportPollRequest(poll_id="limits")).data
    return {
        "StartSession": [own, {"alternatives": plain}, own | {"alternatives": [fresh, plain[0]]}],
        "NextQuery": [{"session_id": session.id}],
        "Answer": [asked | {"skip": True}],
        "Undo": [asked],
        "FinishSession": [{"session_id": session.id}],
        "DeleteSession": [{"session_id": session.id}],
        "FitPrior": [{"alternatives": plain, "ballots": [cast], "family": "PRIOR_FAMILY_UNIFORM"}],
        "CreatePoll": [{"poll": {"id": "limits too", "alternatives": plain}}],
        "ListPolls": [{}],
        "UpdatePoll": [{"poll": {"id": "limits"}}],
        "AddAlternatives": [own | {"alternatives": [fresh]}],
        "AddBallots": [own | {"ballots": [cast]}],
        "StageBallots": [own | {"import_id": "i", "ballots": [cast]}],
        "CommitImport": [own | {"import_id": "i", "batches": 1}],
        "GetVoter": [own | {"voter_id": "ann"}],
        "SetVoterModel": [own | {"voter_id": "ann"}],
        "DeleteVoter": [own | {"voter_id": "nobody"}],
        "RestorePoll": [{"poll_id": "copy", "request_id": "r", "data": b64encode(page).decode()}],
        "Decide": [own | {"alternatives": [fresh, plain[0]]}],
        "GetDecision": [own | {"decision_id": "kept"}],
    }.get(name, [own])


@pytest.mark.parametrize("name", METHODS)
def test_a_large_field_is_refused(service, name):
    kind, accepted = METHODS[name].request_type, []
    for usual in usual_requests(service, name):
        for path, how in paths(kind.DESCRIPTOR):
            own = f"{path[-1].containing_type.name}.{path[-1].name}"
            whole = ".".join([name, *(field.name for field in path)])
            if whole in IGNORED or (own in ROOMY and how != "key"):
                continue
            inflate(request := ParseDict(usual, kind()), path, how)
            try:
                service.call(request)
                accepted.append(f"{whole}: {how}")
            except AsklessError as error:
                assert error.code.name in ("INVALID_ARGUMENT", "NOT_FOUND", "ABORTED"), whole
                assert len(error.message) < 1000, whole
            if name == "CreatePoll" and accepted[-1:] == [f"{whole}: {how}"]:
                service.delete_poll("limits too")
    assert not accepted, ", ".join(accepted)


def test_what_is_ignored_or_unknown_is_not_kept(service):
    request = ParseDict(
        {"poll": {"id": "lean", "alternatives": [{"id": "a"}]}}, CreatePollRequest()
    )
    request.poll.etag = request.poll.refit_status.last_error = LONG
    request.poll.withdrawn_alternatives.add(id=LONG)
    # Field 100, with 16,384 bytes.
    request.poll.alternatives[0].MergeFromString(b"\xa2\x06\x80\x80\x01" + bytes(2**14))
    service.call(request)
    assert len(service.call(ExportPollRequest(poll_id="lean")).data) < 500
    service.delete_poll("lean")


def test_a_session_carries_little_beside_its_labels(service):
    many = {str(number): "" for number in range(500)}
    alternatives = [Alternative(id=str(number), metadata=many) for number in range(100)]
    with refused("INVALID_ARGUMENT", "alternatives"):
        service.start_session(alternatives=alternatives)
    wordy = Alternative(id="a", categories={str(number): "x" * 250 for number in range(200)})
    with refused("INVALID_ARGUMENT", "alternatives[0]"):
        service.start_session(alternatives=[wordy, "b"])
