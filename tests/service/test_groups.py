"""Tallies by voters' tags: filtered, by group, and reweighted."""

import json
import random

import pandas as pd
import pytest

import askless
from askless import Client
from tests.seeding import reseed
from tests.service.test_command_line import run
from tests.service.voters import prefers, ranked, refused

RULES = ["borda", "plurality", "copeland", "schulze", "kemeny", "instant-runoff", "stv"]
SIZES = {"north": 30, "south": 10, "isle": 5, "": 4}


def electorate():
    """Rows of a district, an age and a ranking."""
    rng = random.Random(0)
    return [
        (district, rng.choice(["young", "old"]), rng.sample("abcde", 5))
        for district, size in SIZES.items()
        for _ in range(size)
    ]


def fill(client, poll_id):
    client.create_poll(poll_id, list("abcde"), refit={"mode": "manual"})
    ballots = [
        ranked(order, tags={"age": age} | ({"district": district} if district else {}))
        for district, age, order in electorate()
    ]
    client.add_ballots(poll_id, ballots)
    return poll_id


@pytest.fixture
def local(embedded):
    reseed(embedded)
    with Client(embedded) as client:
        yield client


def same(outcome, rankings, rule):
    expected = askless.tally(rankings, rule).message.outcome
    assert dict(outcome.scores) == pytest.approx(dict(expected.scores))
    assert set(outcome.winner_ids) == set(expected.winner_ids)


@pytest.mark.parametrize("rule", RULES)
def test_a_group_counts_as_its_ballots_alone_do(local, poll_id, rule):
    poll = fill(local, poll_id)
    result = local.tally(poll, rule=rule, where={"age": "old"}, group_by="district")
    old = [row for row in electorate() if row[1] == "old"]
    same(result.outcome, [order for *_, order in old], rule)
    assert set(result.groups) == {"north", "south", "isle"}
    for value, outcome in result.groups.items():
        own = [order for district, _, order in old if district == value]
        same(outcome, own, rule)
        assert outcome.voter_count == len(own)
        assert result.group_details[value].standings[0].times_shown == len(own)
    by_age = local.tally(poll, rule=rule, group_by="age")
    assert by_age.outcome == local.tally(poll, rule=rule).outcome


@pytest.mark.parametrize("rule", RULES)
def test_a_reweighted_group_counts_as_its_ballots_repeated_do(local, poll_id, rule):
    # The 45 voters of three districts become 15 for each.
    shares = dict.fromkeys(["north", "south", "isle"], 7.0)
    result = local.tally(fill(local, poll_id), rule=rule, group_by="district", group_weights=shares)
    weights = {value: own.voter_weight for value, own in result.group_details.items()}
    assert weights == pytest.approx({"north": 0.5, "south": 1.5, "isle": 3})
    doubled = [
        order for key, _, order in electorate() for _ in range(round(2 * weights.get(key, 0)))
    ]
    expected = askless.tally(doubled, rule).message
    assert set(result.outcome.winner_ids) == set(expected.outcome.winner_ids)
    assert result.outcome.voter_count == 45
    for found, share in zip(result.shares, expected.shares, strict=True):
        assert found.share == pytest.approx(share.share)
    if rule in ("borda", "plurality"):
        halved = {id_: score / 2 for id_, score in expected.outcome.scores.items()}
        assert dict(result.outcome.scores) == pytest.approx(halved)


def test_the_empty_value_is_those_who_lack_the_tag(client, poll_id):
    poll = fill(client, poll_id)
    lacking = client.tally(poll, where={"district": ""}).outcome
    assert lacking.voter_count == 4
    assert client.tally(poll, group_by="district", group_weights={"": 1}).outcome == lacking


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"group_by": "town"}, "group_by"),
        ({"where": {"": "x"}}, "where"),
        ({"group_weights": {"north": 1}}, "group_weights"),
        *(
            ({"group_by": "district", "group_weights": weights}, "group_weights")
            for weights in (
                {"north": 0},
                {"north": -1, "south": 2},
                {"north": float("nan")},
                {"north": float("inf")},
                {"north": 1, "south": 1e-300},
                {"north": 1, "nroth": 1},
            )
        ),
    ],
)
def test_bad_groups_are_refused(local, poll_id, fields, field):
    with refused("INVALID_ARGUMENT", field):
        local.tally(fill(local, poll_id), **fields)


def test_nobody_matching_and_too_many_groups_are_refused(local, poll_id):
    poll = fill(local, poll_id)
    with refused("FAILED_PRECONDITION", "NO_BALLOTS"):
        local.tally(poll, where={"district": "west"})
    local.add_ballots(poll, [ranked("abcde", tags={"town": str(town)}) for town in range(101)])
    assert len(local.tally(poll, group_by="town").groups) == 101
    with refused("INVALID_ARGUMENT", "group_by"):
        local.tally(poll, group_by="town", counting="estimated")


@pytest.mark.parametrize("rule", ["borda", "plurality", "instant-runoff", "stv"])
def test_an_estimate_follows_the_weights_to_a_small_opposed_group(local, poll_id, rule):
    settings = {"goal": {"max_questions": 4}}
    local.create_poll(poll_id, list("abcd"), settings=settings, refit={"mode": "manual"})
    for side, order, voters in (("many", "abcd", 30), ("few", "dcba", 10)):
        for _ in range(voters):
            local.rank(prefers(order), poll_id, tags={"side": side})
    local.add_ballots(poll_id, [ranked("bacd", tags={"side": "one"})])
    shares = {"many": 1, "few": 8, "one": 1}
    result = local.tally(poll_id, rule=rule, group_by="side", group_weights=shares)
    assert result.outcome.win_probabilities["d"] > 0.9
    winners = {value: "".join(outcome.winner_ids) for value, outcome in result.groups.items()}
    assert winners == {"many": "a", "few": "d", "one": "b"}
    assert local.tally(poll_id, rule=rule, where={"side": "few"}).outcome == result.groups["few"]


def test_a_tables_columns_serve_as_tags(local, embedded, poll_id, tmp_path):
    rows = [(district, age, *order) for district, age, order in electorate()]
    frame = pd.DataFrame(rows, columns=["district", "age", "1st", "2nd", "3rd", "4th", "5th"])
    how = {
        "where": {"age": "old"},
        "group_by": "district",
        "group_weights": {"north": 1, "isle": 3},
    }
    result, expected = askless.tally(frame, **how), local.tally(fill(local, poll_id), **how)
    assert result.scores == dict(expected.outcome.scores)
    assert result.groups["south"].scores == dict(expected.groups["south"].scores)
    assert "each counts" in str(result)

    frame.to_csv(tmp_path / "own.csv", index=False)
    poll = "--server", embedded, "--poll", poll_id
    flags = (
        "--where age=old --group-by district --group-weight north=1 --group-weight isle=3 --json"
    )
    for name in ("poll.csv", "poll.jsonl"):
        run("export", *poll, "-o", tmp_path / name)
    for source in (poll, *([path] for path in tmp_path.iterdir())):
        found = json.loads(run("tally", *source, *flags.split()))
        assert found["outcome"]["scores"] == result.scores
