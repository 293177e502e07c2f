"""Targets and keys with a prefix, over Connect."""

from tests.web.harness import KEY, web_service
from tests.web.test_calls import refusal


def test_a_token_takes_an_aimed_visit_and_reads_nothing_else(service, poll_id):
    poll = {"id": poll_id, "alternatives": [{"id": one} for one in "abcdef"], "target": {"topK": 1}}
    assert service.call("CreatePoll", {"poll": poll}).status == 200
    start = {"pollId": poll_id, "voterId": "ann", "tags": {"ward": "north"}}
    token, shown = service.call("StartSession", start).json["sessionToken"], 0
    session = service.call("NextQuery", {}, token).json["session"]
    while query := session.get("query"):
        ids = [one["id"] for one in query["alternatives"]]
        reply = service.call("Answer", {"queryId": query["id"], "bestId": min(ids)}, token)
        session, shown = reply.json["session"], shown + len(ids)
    assert session["state"] == "SESSION_STATE_DONE"
    assert not {"voterId", "accuracy", "ranking"} & set(session)
    assert service.call("Tally", {"pollId": poll_id}, token).json["code"] == "permission_denied"
    result = service.call("Tally", {"pollId": poll_id, "groupBy": "ward"}).json
    assert sum(int(one.get("timesShown", 0)) for one in result["standings"]) == shown > 0
    assert list(result["groups"]) == ["north"]
    assert 0 < result["progress"]["confidence"] < 0.5


def test_a_key_with_a_prefix_stays_within_it():
    keys = "--api-key", KEY, "--prefix-key", "acme/=acme", "--prefix-session-key", "acme/=web"
    with web_service(*keys, "--no-refits") as service:
        for poll_id, key in ("acme/a", "acme"), ("zeta/a", KEY):
            poll = {"id": poll_id, "alternatives": [{"id": "a"}, {"id": "b"}]}
            assert service.call("CreatePoll", {"poll": poll}, key).status == 200
        listed = service.call("ListPolls", {}, "acme").json["polls"]
        assert [poll["id"] for poll in listed] == ["acme/a"]
        anothers = service.call("StartSession", {"pollId": "zeta/a"}).json["session"]["id"]
        for key in ("acme", "web"):
            assert service.call("StartSession", {"pollId": "acme/a"}, key).status == 200
            for poll_id in ("zeta/a", "zeta/none"):
                reply = service.call("StartSession", {"pollId": poll_id}, key)
                assert refusal(reply) == ("permission_denied", "OUTSIDE_PREFIX")
            reply = service.call("NextQuery", {"sessionId": anothers}, key)
            assert refusal(reply) == ("not_found", "SESSION_NOT_FOUND")
        assert refusal(service.call("Tally", {"pollId": "acme/a"}, "web"))[1] == "SESSIONS_ONLY"
