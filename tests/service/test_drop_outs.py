"""Unfinished sessions count in estimates, and nowhere else."""

import numpy as np
import pytest
from click.testing import CliRunner

import askless
from askless import Reply
from askless.v1.decision_pb2 import COUNTING_ESTIMATED
from askless_service.app.polls import events
from askless_service.app.polls.state import open_poll
from askless_service.app.runtime.context import Context
from askless_service.cli.main import askless as command
from askless_service.store.location import Location
from benchmarks import drop_outs, populations
from tests.seeding import reseed
from tests.service.test_events import copy, told
from tests.service.voters import prefers, ranked, refused

ORDER, REVERSED = "abcdef", "fedcba"
BUDGET = {"goal": {"max_questions": 6}}


@pytest.fixture
def poll(client, poll_id):
    client.create_poll(poll_id, list(ORDER), settings=BUDGET, refit={"mode": "manual"})
    return poll_id


@pytest.fixture
def run(addresses):
    def run(*arguments):
        result = CliRunner().invoke(command, [*map(str, arguments), "--server", addresses[0]])
        assert result.exit_code == 0, result.output
        return result.output

    return run


def leave(client, poll, voter, order, answers, **fields):
    session = client.start_session(poll, voter, **fields).session
    for _ in range(answers):
        session = client.answer(session, prefers(order)(session.query))
    return session


def counts(client, poll, **fields):
    result = client.tally(poll, **fields)
    return result.outcome.voter_count, result.unfinished_sessions


@pytest.mark.parametrize(
    ("settings", "counted"),
    [
        (BUDGET, 1),
        ({"goal": {"accuracy": 0.95}}, 1),
        ({"tolerate_mistakes": True}, 1),
        ({"goal": {"top_k": 2}}, 0),
        ({"goal": {"accuracy": 1}}, 0),
        ({}, 0),
    ],
)
def test_the_goal_decides_and_a_stated_count_takes_none(client, poll_id, settings, counted):
    client.create_poll(poll_id, list(ORDER), settings=settings)
    client.add_ballots(poll_id, [ranked(ORDER)])
    stated = client.tally(poll_id, counting="stated")
    leave(client, poll_id, "ann", REVERSED, 3)
    leave(client, poll_id, "silent", REVERSED, 0)
    client.answer(client.start_session(poll_id).session, Reply.SKIP)
    result = client.tally(poll_id)
    assert (result.outcome.voter_count, result.unfinished_sessions) == (1 + counted, counted)
    assert (result.counting == COUNTING_ESTIMATED) == bool(counted)
    assert client.tally(poll_id, counting="stated") == stated
    assert client.get_poll(poll_id).ballot_count == len(client.list_ballots(poll_id)) == 1


@pytest.mark.parametrize("settings", [{}, {"choices_per_question": 3, "ask_worst": True}])
def test_it_counts_as_it_would_if_finished_there(client, poll, settings):
    client.add_ballots(poll, [ranked(ORDER, voter_id="ann"), ranked("badcfe", count=3)])
    left = [leave(client, poll, id_, REVERSED, 2, settings=settings) for id_ in ("ann", "bo", "")]
    before = client.tally(poll)
    assert (before.outcome.voter_count, before.unfinished_sessions) == (6, 3)
    for session in left:
        client.finish_session(session)
    before.ClearField("unfinished_sessions")
    assert client.tally(poll) == before


def test_starting_again_loses_nothing_until_a_whole_ballot_replaces_it(client, poll):
    first = leave(client, poll, "ann", ORDER, 4)
    with refused("FAILED_PRECONDITION", "NO_BALLOTS"):
        client.tally(poll, counting="stated")
    alone = client.tally(poll)
    second = leave(client, poll, "ann", ORDER, 0, restart=True)
    assert client.tally(poll) == alone
    client.finish_session(client.answer(second, prefers(ORDER)(second.query)))
    assert counts(client, poll) == (1, 1)
    assert client.tally(poll).estimated_share <= alone.estimated_share
    client.add_ballots(poll, [ranked(REVERSED, voter_id="ann")])
    assert counts(client, poll) == (1, 0)
    assert len(client.list_ballots(poll, include_unfinished=True)) == 1
    third = leave(client, poll, "ann", REVERSED, 1)
    assert counts(client, poll) == (1, 1)
    assert client.tally(poll).estimated_share == 0
    listed = client.list_ballots(poll, include_unfinished=True)
    assert [(one.session_id, one.unfinished, one.questions) for one in listed] == [
        ("", False, 0),
        (third.id, True, 1),
    ]
    voter = client.get_voter(poll, "ann")
    assert [*voter.ballots, *voter.unfinished_ballots] == listed
    client.undo(third)
    client.delete_session(first.id)
    assert counts(client, poll) == (1, 0)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_the_result_is_the_same_from_a_file_a_backup_and_after_erasure(
    run, client, poll, tmp_path, suffix
):
    leave(client, poll, "ann", "cabfed", 3)
    client.add_ballots(poll, [ranked(ORDER, voter_id="ann"), ranked("bcadef", count=4)])
    leave(client, poll, "ann", REVERSED, 2, restart=True)
    leave(client, poll, "ann", "defabc", 3, restart=True)
    leave(client, poll, "bo", REVERSED, 3)
    client.finish_session(leave(client, poll, "bo", ORDER, 2, restart=True))
    leave(client, poll, "cy", "cdefab", 4)
    leave(client, poll, "", "fabcde", 5)
    leave(client, poll, "erased", ORDER, 5)
    client.delete_voter(poll, "erased")
    estimated, stated = client.tally(poll), client.tally(poll, counting="stated")
    assert (counts(client, poll), stated.outcome.voter_count) == ((8, 5), 6)

    def check(poll):
        file, imported = str(tmp_path / f"poll.{suffix}"), poll + " imported"
        run("export", "--poll", poll, "-o", file)
        run("import", file, "--poll", imported)
        for same in (poll, imported, copy(client, poll)):
            assert client.tally(same) == estimated
            assert client.tally(same, counting="stated") == stated
            assert client.get_poll(same).ballot_count == 6
        assert sum(count for *_, count in told(client, imported)) == 6
        assert askless.tally(file).message == estimated
        assert askless.tally(file, counting="stated").message == stated

    assert "Unfinished sessions counted: 5" in run("tally", "--poll", poll)
    assert run("sessions", "--poll", poll, "--state", "superseded").count("superseded") == 3
    assert run("events", "--poll", poll).count("BALLOT_CAST") == 2
    check(poll)
    closed = copy(client, poll + " copy")
    client.close_poll(closed)
    for voter in ("ann", "bo", "cy"):
        client.delete_voter(closed, voter)
    check(closed)


def test_a_file_of_ranks_leaves_them_out_and_a_grown_export_adds_none_twice(
    run, client, poll, tmp_path
):
    client.add_ballots(poll, [ranked(ORDER, count=2)])
    leave(client, poll, "", REVERSED, 3)
    assert "sessions left out: 1." in run("export", "--poll", poll, "-o", tmp_path / "ranks.csv")
    assert askless.tally(tmp_path / "ranks.csv").message == client.tally(poll, counting="stated")
    for _ in range(2):
        client.add_ballots(poll, [ranked(REVERSED)])
        run("export", "--poll", poll, "-o", tmp_path / "all.jsonl")
        run("import", tmp_path / "all.jsonl", "--poll", poll + "2", "--overlap", "skip")
        assert counts(client, poll + "2") == counts(client, poll)


async def test_the_cursor_moves_with_an_answer_that_counts(replicas, redis_url, poll_id):
    context = Context(Location(redis_url))

    async def cursor():
        return events.newest((await open_poll(context, poll_id, *events.CURSOR_KEYS))[1])

    with askless.Client(replicas[0]) as client:
        client.create_poll(poll_id, list(ORDER))
        seen = [await cursor()]
        leave(client, poll_id, "ann", ORDER, 2)
        assert await cursor() == seen[0]
        session = leave(client, poll_id, "bo", ORDER, 1, settings=BUDGET)
        seen.append(await cursor())
        client.undo(session)
        assert len({*seen, await cursor()}) == 3
    await context.close()


def test_counting_those_who_leave_brings_the_shares_nearer_the_truth(replicas):
    reseed(replicas[0])
    camps = np.outer(np.arange(80) % 2 - 0.5, np.arange(6))
    voters = populations.Population(np.random.default_rng(0).normal(camps, 0.5), np.zeros(80))
    with askless.Client(replicas[0]) as client:
        counted, ignored = drop_outs.run(client, voters, drop_outs.by_opinion, BUDGET, 0)
    assert counted.share_error < 12 and ignored.share_error > 18


def test_a_drop_out_keeps_their_group(client, poll):
    client.add_ballots(poll, [ranked(ORDER, voter_id="ann", tags={"ward": "north"})])
    client.add_ballots(poll, [ranked(ORDER, tags={"ward": "south"})])
    leave(client, poll, "ann", ORDER, 2)
    leave(client, poll, "bo", ORDER, 2, tags={"ward": "north"})
    leave(client, poll, "cy", ORDER, 2, tags={"ward": "east"})
    assert counts(client, poll, where={"ward": "north"}) == (2, 2)
    assert counts(client, poll, where={"ward": "south"}) == (1, 0)


@pytest.mark.parametrize("addresses", ["redis"], indirect=True)
@pytest.mark.parametrize(
    ("name", "voter", "fallible"),
    [
        ("all.jsonl", "ann", True),
        ("questions.csv", "ann", True),
        ("all.jsonl", "", True),
        ("questions.csv", "", False),
    ],
)
def test_a_session_that_went_on_between_exports_counts_once(
    run, client, poll, tmp_path, name, voter, fallible
):
    client.add_ballots(poll, [ranked(ORDER, count=2)])
    leave(client, poll, "", ORDER, 1)
    settings = {"tolerate_mistakes": fallible, **BUDGET}
    session = leave(client, poll, voter, REVERSED, 0, settings=settings)
    path, form = tmp_path / name, ["--format", "questions"] * name.endswith(".csv")
    for _ in range(3):
        for _ in range(2):
            session = client.answer(session, prefers(REVERSED)(session.query))
        run("export", "--poll", poll, "-o", path, *form)
        run("import", path, "--poll", poll + "2", "--overlap", "skip")
        original, imported = client.tally(poll), client.tally(poll + "2")
        assert imported.outcome.voter_count == original.outcome.voter_count == 4
        assert dict(imported.outcome.scores) == pytest.approx(dict(original.outcome.scores))
    assert counts(client, poll + "2") == counts(client, poll) == (4, 1)


@pytest.mark.parametrize("addresses", ["redis"], indirect=True)
@pytest.mark.parametrize("cut_off", ["add_ballots", "delete_voter"])
def test_an_import_that_fails_loses_no_session_and_can_be_run_again(
    run, client, poll, tmp_path, monkeypatch, cut_off
):
    def fail(*_, **__):
        raise KeyboardInterrupt

    def load(name):
        run("import", tmp_path / name, "--poll", poll + "2", "--overlap", "skip")

    def answers():
        ballots = client.list_ballots(poll + "2", include_unfinished=True)
        return [len(one.choices) + len(one.rankings) for one in ballots if one.unfinished]

    client.add_ballots(poll, [ranked(ORDER, count=2)])
    session = leave(client, poll, "", ORDER, 0, settings={"tolerate_mistakes": True})
    for name in ("old.jsonl", "new.jsonl"):
        session = client.answer(session, prefers(ORDER)(session.query))
        run("export", "--poll", poll, "-o", tmp_path / name)
    load("old.jsonl")
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="Aborted"):
        patch.setattr(askless.Client, cut_off, fail)
        load("new.jsonl")
    assert answers() == ([1] if cut_off == "add_ballots" else [1, 2])
    # Nor does the older file, which adds nothing a second time, take the later state away.
    for name in ("new.jsonl", "old.jsonl"):
        load(name)
        assert answers() == [2]
    assert counts(client, poll + "2") == (3, 1)
