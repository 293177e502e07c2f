"""Connect and gRPC-Web: the same handlers, access, limits and errors as gRPC."""

import base64
import gzip
import json
import struct

import pytest
from google.rpc import error_details_pb2, status_pb2

from askless.v1 import elicitation_pb2 as pb
from askless_service.api.methods import METHODS
from askless_service.app.runtime import limits
from tests.service.voters import ids
from tests.web.harness import KEY, path_of, reply_of

PROTO = {"content_type": "application/proto"}


def unpadded(text):
    return base64.b64decode(text + "==")


def refusal(reply):
    """Its code, and then its field if it names one, or else its reason."""
    details = {detail["type"]: unpadded(detail["value"]) for detail in reply.json["details"]}
    if raw := details.get("google.rpc.BadRequest"):
        detail = error_details_pb2.BadRequest.FromString(raw).field_violations[0].field
    else:
        detail = error_details_pb2.ErrorInfo.FromString(details["google.rpc.ErrorInfo"]).reason
    return reply.json["code"], detail


def grpc_web(service, method, request, key):
    """The reply's messages and its trailers."""
    raw = request.SerializeToString()
    framed = struct.pack(">BI", 0, len(raw)) + raw
    rest = service.call(method, framed, key, content_type="application/grpc-web+proto").body
    frames = []
    while rest:
        end = 5 + int.from_bytes(rest[1:5])
        frames.append(rest[5:end])
        rest = rest[end:]
    return frames[:-1], dict(line.split(": ") for line in frames[-1].decode().splitlines())


def test_one_session_goes_on_over_every_protocol(service, client, started):
    session, token = started.session, started.session_token

    def answer(session):
        best = min(ids(session.query))
        return pb.AnswerRequest(session_id=session.id, query_id=session.query.id, best_id=best)

    reply = service.call("Answer", answer(session).SerializeToString(), token, **PROTO)
    session = pb.AnswerResponse.FromString(reply.body).session
    (message,), trailers = grpc_web(service, "Answer", answer(session), token)
    assert trailers == {"grpc-status": "0"}
    session = pb.AnswerResponse.FromString(message).session
    fields = {"sessionId": session.id, "query_id": session.query.id, "tie": True}
    for _ in range(2):
        assert service.call("Answer", fields, token).json["session"]["questionsAnswered"] == 3
    assert client.next_query(session.id).questions_answered == 3


def test_every_unary_rpc_is_served(service):
    for name, method in METHODS.items():
        path = f"/{method.descriptor.containing_service.full_name}/{name}"
        reply = service.request("POST", path, "{}", content_type="application/json")
        assert (reply.status, *refusal(reply)) == (401, "unauthenticated", "BAD_CREDENTIALS")
    assert service.call("StreamAnswers", {}).status == 404
    assert service.request("GET", path_of("ListPolls")).status == 405


def test_errors_carry_their_details(service, started):
    token, session_id = started.session_token, started.session.id
    assert refusal(service.call("GetPoll", {"pollId": "none"})) == ("not_found", "POLL_NOT_FOUND")
    unnamed = service.call("Answer", {"sessionId": session_id}, token)
    assert (unnamed.status, *refusal(unnamed)) == (400, "invalid_argument", "query_id")
    _, trailers = grpc_web(service, "NextQuery", pb.NextQueryRequest(session_id="other"), token)
    status = status_pb2.Status.FromString(unpadded(trailers["grpc-status-details-bin"]))
    assert status.details[0].Unpack(info := error_details_pb2.ErrorInfo())
    assert (trailers["grpc-status"], info.reason) == ("7", "NOT_THIS_SESSION")


def test_a_token_is_shown_no_estimates(service, started):
    fields = {"sessionId": started.session.id}
    assert "accuracy" in service.call("NextQuery", fields).json["session"]
    assert (
        "accuracy" not in service.call("NextQuery", fields, started.session_token).json["session"]
    )


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"7",
        b"null",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"pollId": 7}',
        b'{"pollId": "\\ud800"}',
        b'{"\\ud800": 1}',
        b'{"rule": "RULE_SHULZE"}',
        b'{"rule": 1e999}',
        b'{"%s": 1}' % (b"x" * 100_000),
    ],
    ids=lambda body: repr(body[:24]),
)
def test_bad_json_is_refused_briefly(service, body):
    reply = service.call("Tally", body)
    assert refusal(reply) == ("invalid_argument", "request")
    assert len(reply.body) < 2000


def test_bad_binary_and_compressed_bodies_are_refused(service):
    assert refusal(service.call("Tally", b"\xff", **PROTO)) == ("invalid_argument", "request")
    packed = service.call("ListPolls", gzip.compress(b"{}"), content_encoding="gzip")
    assert packed.json["code"] == "unimplemented"


def test_large_json_goes_both_ways(service, poll_id):
    alternatives = [{"id": f"é{at}", "label": "☃" * 20} for at in range(2000)]
    body = json.dumps({"poll": {"id": poll_id, "alternatives": alternatives}}, ensure_ascii=False)
    assert service.call("CreatePoll", body.encode()).json["poll"]["alternatives"] == alternatives


def test_what_the_headers_decide_is_refused_without_the_body(service, started):
    token, too_large = started.session_token, ("invalid_argument", "request")
    for method, length, key, expected in [
        ("ListPolls", 2, "wrong", ("unauthenticated", "BAD_CREDENTIALS")),
        ("ListPolls", 2, "web", ("permission_denied", "SESSIONS_ONLY")),
        ("ListPolls", 2, token, ("permission_denied", "NOT_THIS_SESSION")),
        ("Answer", limits.TOKEN_REQUEST_BYTES + 1, token, too_large),
        ("Answer", limits.REQUEST_BYTES + 1, KEY, too_large),
    ]:
        with service.begun(method, length, key) as connection:
            assert refusal(reply_of(connection)) == expected


def test_a_body_of_unstated_length_has_the_same_limit(service, started):
    request = json.dumps({"sessionId": started.session.id}).encode()
    assert service.call("NextQuery", iter([request]), started.session_token).status == 200
    padded = iter([request, b" " * limits.TOKEN_REQUEST_BYTES])
    reply = service.call("NextQuery", padded, started.session_token)
    assert refusal(reply) == ("invalid_argument", "request")


def test_a_request_and_a_reply_of_megabytes_arrive_whole(service):
    alternatives = [{"id": str(at), "label": f"{at:04}" * 1000} for at in range(300)]
    started = service.call("StartSession", {"alternatives": alternatives}).json
    session_id, token = started["session"]["id"], started["sessionToken"]
    ranking = {"alternativeIds": [one["id"] for one in alternatives]}
    done = service.call("FinishSession", {"ranking": ranking}, token).json["session"]
    assert done["alternatives"] == alternatives
    request = pb.NextQueryRequest(session_id=session_id)
    (message,), _ = grpc_web(service, "NextQuery", request, token)
    shown = pb.NextQueryResponse.FromString(message).session.alternatives
    assert [{"id": one.id, "label": one.label} for one in shown] == alternatives
