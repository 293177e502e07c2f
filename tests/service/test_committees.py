"""STV and the rounds of a runoff, through the API, the library and the command line."""

import json

import numpy as np
import pytest

import askless
from askless import Alternative, Ballot, Choice
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, Round
from tests.service.test_command_line import run
from tests.service.voters import ranked, refused

# Worked by hand. The quota for two seats is 7, and each of a's papers moves on at 0.36363.
CAST = {"ab": 8, "a": 3, "cb": 4, "b": 2, "dc": 1, "d": 2}
BLT = '4 2\n8 1 2 0\n3 1 0\n4 3 2 0\n2 2 0\n1 4 3 0\n2 4 0\n0\n"a"\n"b"\n"c"\n"d"\n"Board"\n'


@pytest.fixture
def board(client, poll_id):
    client.create_poll(poll_id, list("dcba"))
    ballots = [ranked(order, "UNRANKED_WORSE", count=count) for order, count in CAST.items()]
    client.add_ballots(poll_id, ballots)
    return poll_id


def test_stv_gives_its_rounds(client, board):
    result = client.tally(board, rule="stv", seats=2)
    outcome = result.outcome
    assert (outcome.winner_ids, outcome.seats, outcome.quota) == (["a", "c"], 2, 7)
    assert outcome.rounds == [
        Round(
            votes={"a": 11, "b": 2, "c": 4, "d": 3},
            elected_ids=["a"],
            surplus_id="a",
            transfers={"b": 2.90904},
        ),
        Round(
            votes={"a": 7, "b": 4.90904, "c": 4, "d": 3},
            excluded_ids=["d"],
            transfers={"c": 1},
            exhausted=1.09096,
        ),
        Round(
            votes={"a": 7, "b": 4.90904, "c": 5},
            elected_ids=["c"],
            excluded_ids=["b"],
            exhausted=3.09096,
        ),
    ]
    assert outcome.ranking.alternative_ids == list("acbd")
    assert outcome.scores == {"a": 11, "c": 5, "b": 4.90904, "d": 3}
    assert outcome.win_probabilities == {"a": 1, "c": 1, "b": 0, "d": 0}
    assert [one.top_probability for one in result.standings] == [1, 1, 0, 0]


def test_a_runoff_gives_its_rounds_and_scores_by_votes(client, board):
    outcome = client.tally(board, rule="instant-runoff").outcome
    assert outcome.rounds == [
        Round(votes={"a": 11, "b": 2, "c": 4, "d": 3}, excluded_ids=["b"]),
        Round(votes={"a": 11, "c": 4, "d": 3}, excluded_ids=["d"], transfers={"c": 1}, exhausted=2),
        Round(votes={"a": 11, "c": 5}, elected_ids=["a"], excluded_ids=["c"], exhausted=4),
    ]
    assert (outcome.scores, outcome.seats) == ({"a": 11, "c": 5, "d": 3, "b": 2}, 0)


def test_a_blt_file_supplies_its_seats(tmp_path):
    (file := tmp_path / "board.blt").write_text(BLT)
    assert askless.tally(file, "stv").winners == ["a", "c"]
    assert askless.tally(file, "stv", seats=3).winners == ["a", "b", "c"]
    assert askless.tally(file).winners == ["a"]
    shown = run("tally", file, "--rule", "stv")
    assert "2 seats, quota 7" in shown and "Elected: a, c" in shown
    assert "Round 1: elected a; passed on the surplus of a\nRound 2: excluded d\n" in shown
    as_json = json.loads(run("tally", file, "--rule", "stv", "--seats", 1, "--json"))
    assert as_json["outcome"]["winner_ids"] == ["a"]


def test_a_seat_that_goes_by_lot_is_reported_as_a_tie():
    result = askless.tally([[1], [1], [2], [3]], "stv", seats=2, unranked="worse")
    assert (result.winners, result.places) == ([1, 2, 3], {1: 1, 2: 2, 3: 2})
    assert result.win_probabilities == {1: 1, 2: 0.5, 3: 0.5}
    assert (result.rounds[0].votes, result.rounds[0].by_lot) == ({1: 2, 2: 1, 3: 1}, True)
    assert "A lot decides which 2 of these are elected: 1, 2, 3" in str(result)


def test_a_count_that_may_have_missed_a_winner_claims_no_probability(monkeypatch):
    monkeypatch.setattr("askless_service.engine.voting.runoff._MOST_COUNTS", 0)
    rankings = np.argsort(np.random.default_rng(0).random((12, 12)))
    for counting in ("stated", "estimated"):
        result = askless.tally(rankings, "instant-runoff", counting=counting)
        assert result.message.outcome.approximate and not result.win_probabilities
        assert not any(one.HasField("top_probability") for one in result.standings.values())
        assert "cut short" in str(result) and "not asked" not in str(result)


def test_a_long_runoff_lists_the_votes_of_its_first_and_last_rounds(client, poll_id):
    names = [str(number) for number in range(200)]
    client.create_poll(poll_id, names)
    ballots = [ranked([name], "UNRANKED_WORSE", count=int(name) + 1) for name in names]
    client.add_ballots(poll_id, ballots)
    rounds = client.tally(poll_id, rule="instant-runoff").outcome.rounds
    assert [one.excluded_ids[0] for one in rounds] == names[:-1]
    assert [len(rounds[at].votes) for at in (0, 2, -100, -1)] == [200, 0, 101, 2]


def test_an_estimate_finds_the_seat_of_a_minority(client, poll_id):
    """Borda would give both seats to the majority."""
    rng, ballots = np.random.default_rng(0), []
    for order in ["abcde"] * 120 + ["edcba"] * 80:
        pairs = [
            sorted(rng.choice(list(order), 2, replace=False), key=order.index) for _ in range(6)
        ]
        ballots.append(
            Ballot(choices=[Choice(offered_ids=one, chosen_ids=one[:1]) for one in pairs])
        )
    client.create_poll(poll_id, list("abcde"), refit={"mode": "manual"})
    client.add_ballots(poll_id, ballots)
    result = client.tally(poll_id, rule="stv", seats=2)
    chances = result.outcome.win_probabilities
    assert (result.counting, result.outcome.winner_ids) == (COUNTING_ESTIMATED, ["a", "e"])
    assert sum(chances.values()) == pytest.approx(2)
    assert min(chances["a"], chances["e"]) > 0.7
    assert chances == {one.alternative_id: one.top_probability for one in result.standings}


def test_a_populations_last_seat_is_in_doubt(client, board):
    chances = client.tally(board, rule="stv", seats=2, scope="population").outcome.win_probabilities
    assert chances["a"] > 0.9 and 0.2 < chances["b"] < 0.8
    assert sum(chances.values()) == pytest.approx(2)


def test_bad_seats_are_refused(client, board):
    for rule, seats in (("borda", 2), ("stv", 5), ("stv", -1)):
        with refused("INVALID_ARGUMENT", "seats"):
            client.tally(board, rule=rule, seats=seats)
    with refused("INVALID_ARGUMENT", "rule"):
        client.decide(board, [Alternative(id="x")], rule="stv")


def test_a_poll_with_a_target_can_be_counted_by_stv(client, board):
    client.update_poll(board, target={"top_k": 1})
    result = client.tally(board, rule="stv", seats=2)
    assert (result.outcome.winner_ids, result.top_k) == (["a", "c"], 2)


@pytest.mark.parametrize("counting", ["stated", "estimated"])
def test_each_group_elects_its_own_committee(client, poll_id, counting):
    client.create_poll(poll_id, list("dcba"))
    wards = {"north": CAST, "south": {"db": 6, "bd": 5, "a": 2}}
    ballots = {
        ward: [ranked(o, "UNRANKED_WORSE", count=n, tags={"ward": ward}) for o, n in cast.items()]
        for ward, cast in wards.items()
    }
    client.add_ballots(poll_id, ballots["north"] + ballots["south"])
    how = {"rule": "stv", "seats": 2, "counting": counting}
    result = client.tally(poll_id, group_by="ward", **how)
    assert result.outcome == client.tally(poll_id, **how).outcome
    for ward, winners in ("north", ["a", "c"]), ("south", ["d", "b"]):
        client.create_poll(poll_id + ward, list("dcba"))
        client.add_ballots(poll_id + ward, ballots[ward])
        alone = client.tally(poll_id + ward, **how).outcome
        assert (result.groups[ward].winner_ids, result.groups[ward].rounds) == (
            winners,
            alone.rounds,
        )
    weighted = client.tally(poll_id, group_by="ward", group_weights={"north": 1, "south": 9}, **how)
    assert sorted(weighted.outcome.winner_ids) == ["b", "d"]
