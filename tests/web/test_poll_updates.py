def test_additions_and_etags_work_over_connect(service, client, poll_id):
    def call(method, **fields):
        return service.call(method, fields).json

    stale = client.create_poll(poll_id, ["a"]).etag
    poll = call("AddAlternatives", pollId=poll_id, alternatives=[{"id": "b"}])["poll"]
    assert [alternative["id"] for alternative in poll["alternatives"]] == ["a", "b"]
    change = {"id": poll_id, "title": "New"}
    assert call("UpdatePoll", poll=change | {"etag": stale})["code"] == "aborted"
    assert call("UpdatePoll", poll=change | {"etag": poll["etag"]})["poll"]["title"] == "New"
