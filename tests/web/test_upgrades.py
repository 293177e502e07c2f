"""Clients that offer HTTP/2, or mistake the HTTP port for gRPC's."""

import json
import socket
import subprocess

import pytest

from tests.web.harness import KEY, need, path_of, reply_of, web_service

H2C = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2_settings": "AAMAAABk"}
JAVA = """
import java.net.URI;
import java.net.http.*;

class Call {
  public static void main(String[] given) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(given[0]))
        .headers("content-type", "application/json", "authorization", given[1])
        .POST(HttpRequest.BodyPublishers.ofString(given[2])).build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.print(reply.body());
  }
}
"""


@pytest.mark.parametrize("program", ["curl", "java"])
def test_a_client_that_offers_http_2_is_served(service, started, poll_id, program, tmp_path):
    url, bearer = service.url + path_of("GetPoll"), f"Bearer {KEY}"
    body = json.dumps({"pollId": poll_id})
    (tmp_path / "Call.java").write_text(JAVA)
    curl = ["-s", "--http2", "--noproxy", "*", "-H", "content-type: application/json"]
    arguments = {
        "curl": [*curl, "-H", f"authorization: {bearer}", "-d", body, url],
        "java": ["-XX:TieredStopAtLevel=1", tmp_path / "Call.java", url, bearer, body],
    }
    reply = subprocess.check_output([need(program), *arguments[program]], timeout=90)
    assert json.loads(reply)["poll"]["id"] == poll_id


def test_the_body_may_come_late_or_in_chunks_on_a_connection_that_stays(service, started, poll_id):
    body = json.dumps({"pollId": poll_id}).encode()
    headers = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}
    headers |= {"connection": H2C["connection"], "upgrade": "h2c"}
    with service.begun("GetPoll", len(body), expect="100-continue", **H2C) as connection:
        assert connection.sock.recv(1, socket.MSG_PEEK)
        connection.send(body)
        assert reply_of(connection).json["poll"]["id"] == poll_id
        for framed in (body, iter([body[:5], body[5:]])):
            connection.request("POST", path_of("GetPoll"), framed, headers)
            assert reply_of(connection).json["poll"]["id"] == poll_id
    closing = H2C | {"connection": "Upgrade, close"}
    assert service.call("GetPoll", body, **closing).json["poll"]["id"] == poll_id
    assert service.request("GET", "/health", **H2C).status == 200
    assert service.request("CONNECT", f"127.0.0.1:{service.port}").status == 400


def test_grpc_is_sent_to_its_own_port_and_nothing_is_logged():
    with web_service(stderr=subprocess.PIPE) as service:
        for kind in ("application/grpc", "application/grpc+proto", "Application/GRPC; a=b"):
            reply = service.call("ListPolls", bytes(5), content_type=kind)
            assert reply.status == 415
            assert b"port of its own" in reply.body
        service.process.terminate()
        assert "ERROR" not in service.process.stderr.read()
