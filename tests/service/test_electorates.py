"""Who votes in a decision, and that their models follow every change."""

import asyncio
import math
import random

import pytest

from askless import AsyncClient, Limit
from tests.service.charity import (
    ATTRIBUTES,
    CASE,
    MANUAL,
    backup,
    ballot,
    borda_by_hand,
    charity,
    large,
    near,
    recipient,
    restore,
)
from tests.service.voters import prefers, refused


def tagged(voter_id, worth, **tags):
    found = ballot(voter_id, worth)
    found.tags.update(tags)
    return found


def test_each_group_has_its_share(client, poll_id):
    poll = charity(client, poll_id, stranger=near)
    drivers = [tagged(f"driver {at}", near, role="driver") for at in range(4)]
    client.add_ballots(poll, [*drivers, tagged("director", large, role="staff")])
    assert client.decide(poll, CASE).outcome.winner_ids == ["a"]
    groups = {"group_by": "role", "group_weights": {"driver": 40, "staff": 60}}
    made = client.decide(poll, CASE, decision_id="monday", explain=True, **groups)
    weights = {vote.voter_id: vote.weight for vote in made.predictions}
    assert weights == pytest.approx({"director": 3} | {one.voter_id: 0.5 for one in drivers})
    assert (made.outcome.winner_ids, made.outcome.voter_count) == (["c"], 5)
    assert borda_by_hand(made) == pytest.approx(dict(made.outcome.scores))
    assert client.get_decision(poll, "monday", recount=True).outcome == made.outcome

    own = client.rank(prefers("bac"), poll, "director", alternatives=CASE)
    named = {"director": 1, "driver 0": 3, "driver 1": 1}
    made = client.decide(poll, CASE, weights=named, overrides=[own.id], explain=True, **groups)
    assert [vote.weight for vote in made.predictions] == pytest.approx([3, 1.5, 0.5])
    assert made.outcome.winner_ids == ["b"]
    for shares in ({}, {"donor": 1}, {"staff": math.inf}, {"staff": 1, "driver": 5e-324}):
        with refused("INVALID_ARGUMENT", "electorate.group_weights"):
            client.decide(poll, CASE, group_by="role", group_weights=shares)


def test_weights_that_cannot_count_are_refused(client, poll_id):
    poll = charity(client, poll_id, ann=near, bob=large)
    for weights in ({"ann": 5e-324}, {"ann": math.inf}, {"ann": 1, "bob": 1e-12}):
        with refused("INVALID_ARGUMENT", "electorate.weights"):
            client.decide(poll, CASE, weights=weights, rule="kemeny")
    for scale in (1e-15, 1e14):
        weights = {"ann": scale, "bob": 2 * scale}
        outcome = client.decide(poll, CASE, weights=weights, rule="kemeny").outcome
        assert outcome.winner_ids == ["c"]
        assert sum(outcome.win_probabilities.values()) == pytest.approx(1)


def same(first, second):
    assert [(vote.voter_id, vote.ranking, vote.weight) for vote in first.predictions] == [
        (vote.voter_id, vote.ranking, vote.weight) for vote in second.predictions
    ]
    chances = dict(second.outcome.win_probabilities)
    assert dict(first.outcome.win_probabilities) == pytest.approx(chances, abs=0.004)


@pytest.mark.parametrize("mode", ["accumulate", "replace"])
def test_cached_models_follow_every_kind_of_change(client, other, poll_id, mode):
    """A restored copy has no cache, so it gives the decision that is right."""
    poll, rng, sessions = poll_id, random.Random(0), []
    client.create_poll(poll, CASE, attributes=ATTRIBUTES, refit=MANUAL, ballot_mode=mode)
    client.add_ballots(poll, [ballot("steady", near)])

    def vote(voter_id):
        sessions.append(client.rank(prefers(rng.sample("abcd", 4)), poll, voter_id))

    steps = [
        lambda: vote("ann"),
        lambda: vote("ann"),
        lambda: client.delete_session(sessions[1].id),
        lambda: client.add_ballots(poll, [ballot("", large, seed=seed) for seed in range(2)]),
        lambda: vote(""),
        lambda: client.undo(sessions[2]),
        lambda: client.add_alternatives(poll, [recipient("d", 5, 500)]),
        lambda: vote("bob"),
        lambda: client.set_voter_model(poll, "bob", limits=[Limit(attribute="minutes", min=20)]),
        lambda: client.update_poll(poll, alternatives=[recipient("a", 60, 20), *CASE[1:]]),
        lambda: client.add_ballots(poll, [ballot("steady", large, seed=1)]),
        lambda: client.delete_voter(poll, "bob"),
        lambda: client.close_poll(poll),
        lambda: client.delete_voter(poll, "steady"),
    ]
    for number, step in enumerate(steps):
        other.decide(poll, CASE)
        step()
        copy = restore(client, f"{poll} {number}", backup(client, poll))
        same(other.decide(poll, CASE, explain=True), client.decide(copy, CASE, explain=True))


def test_a_few_named_voters_of_a_large_poll_are_read_by_themselves(client, poll_id):
    poll = charity(client, poll_id, ann=near, bob=large)
    few = {"ann": 2, "bob": 1, "nobody": 1}
    alone = client.decide(poll, CASE, weights=few, explain=True)
    crowd = ballot("", large, answers=1)
    crowd.count = 5000
    client.add_ballots(poll, [crowd])
    among = client.decide(poll, CASE, weights=few, explain=True)
    same(among, alone)
    assert (among.absent_voter_ids, among.outcome.winner_ids) == (["nobody"], ["a"])
    client.set_voter_model(poll, "ann", limits=[Limit(attribute="minutes", min=30)])
    assert client.decide(poll, CASE, weights=few).outcome.winner_ids == ["c"]
    client.add_ballots(poll, [ballot("nobody", near)])
    assert client.decide(poll, CASE, weights=few).outcome.voter_count == 3


def test_a_model_rests_on_the_latest_ballots(client, poll_id):
    poll = charity(client, poll_id, ann=near)
    client.add_ballots(poll, [ballot("ann", large, answers=1, seed=seed) for seed in range(500)])
    assert client.get_voter(poll, "ann").model.comparisons == 500
    assert client.decide(poll, CASE).outcome.winner_ids == ["c"]


async def test_a_busy_poll_decides_through_ballots_a_refit_and_an_erasure(embedded, poll_id):
    """It is large enough for workers to build its models, and to go on under the prior before."""
    async with AsyncClient(embedded) as client:
        await client.create_poll(poll_id, attributes=ATTRIBUTES, refit=MANUAL)
        await client.add_ballots(poll_id, [ballot(f"v{at}", near, answers=1) for at in range(1001)])
        await client.fit_prior(poll_id)

        async def vote_and_decide(voter_id):
            await client.add_ballots(poll_id, [ballot(voter_id, large, answers=2)])
            decision = await client.decide(poll_id, CASE, explain=True)
            assert voter_id in [vote.voter_id for vote in decision.predictions]
            return decision

        await asyncio.gather(*(vote_and_decide(f"early {at}") for at in range(5)))
        refit, voters = asyncio.create_task(client.fit_prior(poll_id)), 1007
        while (decision := await vote_and_decide(f"late {voters}")).prior_version == 1:
            assert decision.outcome.voter_count == voters
            voters += 1
            await asyncio.sleep(0.2)
        await refit
        assert (decision.prior_version, decision.outcome.voter_count) == (2, voters)
        await client.delete_voter(poll_id, "v0")
        decision = await client.decide(poll_id, CASE)
        # Among so many voters the prior serves until the refit that the erasure starts.
        assert decision.prior_version in (2, 3)
        assert decision.outcome.voter_count == voters - 1
