def test_events_and_sessions_are_listed_over_connect(service, client, poll_id):
    client.create_poll(poll_id, ["a", "b"])
    cursor = service.call("ListEvents", {"pollId": poll_id, "waitSeconds": 0.01}).json["cursor"]
    done = client.rank(lambda _: "a", poll_id, "ann")
    (event,) = service.call("ListEvents", {"pollId": poll_id, "cursor": cursor}).json["events"]
    (session,) = service.call("ListSessions", {"pollId": poll_id}).json["sessions"]
    assert (event["type"], event["sessionId"]) == ("EVENT_TYPE_BALLOT_CAST", done.id)
    assert event["time"] == session["updateTime"] == done.update_time.ToJsonString()
