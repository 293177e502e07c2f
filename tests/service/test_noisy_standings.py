"""Standings of voters who err, against the orders that they would give without noise."""

import numpy as np
import pytest

from askless import Ballot, Choice
from askless_service.engine.voting.rankings import Rankings
from askless_service.engine.voting.rules import Rule, apply
from benchmarks.noisy_intervals import WORLDS, noisy_answers
from tests.service.voters import ranked

pytestmark = pytest.mark.parametrize("addresses", ["redis"], indirect=True)


def fill(client, poll_id, world, voters, questions, size):
    rng = np.random.default_rng(0)
    people, ids = WORLDS[world](rng, voters, size), [f"{number:03}" for number in range(size)]
    client.create_poll(poll_id, ids, refit={"mode": "manual"})
    ballots = [
        Ballot(
            choices=[Choice(chosen_ids=[ids[a]], offered_ids=[ids[a], ids[b]]) for a, b in own],
            fallible=True,
            tags={"room": str(at % 2)},
        )
        for at, own in enumerate(noisy_answers(people, questions, rng).tolist())
    ]
    client.add_ballots(poll_id, ballots)
    return people.rankings


def held(standings, rankings, rule=Rule.BORDA, seats=1):
    truth = apply(rule, Rankings(rankings, np.ones(len(rankings))), seats=seats).scores
    return np.mean(
        [one.low - 1e-6 <= truth[int(one.alternative_id)] <= one.high + 1e-6 for one in standings]
    )


def test_judges_who_share_one_order_have_its_scores_within_their_intervals(client, poll_id):
    rankings = fill(client, poll_id, "Judges", 200, 30, 8)
    for name, seats in (("borda", 0), ("plurality", 0), ("instant_runoff", 0), ("stv", 2)):
        standings = client.tally(poll_id, rule=name, seats=seats).standings
        assert held(standings, rankings, Rule[name.upper()], seats or 1) >= 7 / 8, name
    by_room = client.tally(poll_id, group_by="room", group_weights={"0": 1, "1": 3})
    assert held(by_room.standings, rankings) >= 7 / 8
    assert held(by_room.group_details["0"].standings, rankings[::2]) >= 7 / 8


def test_a_trusted_ranking_among_the_judges_does_not_narrow_them(client, poll_id):
    rankings = fill(client, poll_id, "Judges", 200, 30, 8)
    client.add_ballots(poll_id, [ranked([f"{number:03}" for number in rankings[0]])])
    assert held(client.tally(poll_id).standings, np.vstack((rankings, rankings[0]))) >= 7 / 8


def test_judges_of_a_long_list_have_them_too(client, poll_id):
    rankings = fill(client, poll_id, "Judges", 20, 300, 120)
    assert held(client.tally(poll_id).standings, rankings) >= 0.85


@pytest.mark.parametrize("world", ["Tastes, and noise of 1", "Tastes, and noise of 0 to 1.2"])
def test_noisy_voters_who_really_differ_keep_narrow_intervals(client, poll_id, world):
    rankings = fill(client, poll_id, world, 400, 30, 8)
    standings = client.tally(poll_id).standings
    assert held(standings, rankings) >= 6 / 8
    assert max(one.high - one.low for one in standings) < 0.15 * 400 * 7
