"""Polls with a target, through the API."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from askless import AsklessError, Client, Goal, Reply, Settings, Target
from askless.v1.poll_pb2 import EVENT_TYPE_POLL_CLOSED, EVENT_TYPE_SETTLED
from askless.v1.target_pb2 import RULE_BORDA, RULE_SCHULZE, SCOPE_POPULATION, SCOPE_VOTERS
from tests.service.charity import backup, restore
from tests.service.voters import complete, ids, prefers, ranked, refused

MANUAL = {"mode": "manual"}
redis_only = pytest.mark.parametrize("addresses", ["redis"], indirect=True)


def visit(questions, **fields):
    return Settings(goal=Goal(max_questions=questions), **fields)


def opinions(means, voters, seed=0, spread=1.0):
    """Each voter's order of the alternatives "0", "1" and so on."""
    utilities = np.random.default_rng(seed).normal(means, spread, (voters, len(means)))
    return np.argsort(-utilities).astype(str).tolist()


def vote(client, poll, orders, refit_every=10, first=0):
    """Lets each voter visit once, and returns the alternatives of every question."""
    asked = []
    for voter, order in enumerate(orders, first):
        choose = prefers(order)
        client.rank(lambda query, c=choose: asked.append(ids(query)) or c(query), poll, voter)
        if not (voter + 1) % refit_every:
            client.fit_prior(poll)
    return asked


def events_of(client, poll, kind):
    return [one for one in client.list_events(poll, page_size=1000).events if one.type == kind]


def test_a_target_gets_its_defaults_and_can_be_changed_and_removed(client, poll_id):
    assert not client.create_poll(poll_id + "none", list("abc")).HasField("target")
    assert client.create_poll(poll_id, list("abc"), target={}).target == Target(
        rule=RULE_BORDA, scope=SCOPE_POPULATION, confidence=0.95, tolerance=0.01
    )
    assert client.update_poll(poll_id, title="Kept").HasField("target")
    changed = client.update_poll(poll_id, target={"top_k": 1, "scope": "voters"}).target
    assert (changed.top_k, changed.scope, changed.tolerance) == (1, SCOPE_VOTERS, 0)
    under_way = client.start_session(poll_id, "early").session
    assert not client.update_poll(poll_id, target=None).HasField("target")
    assert not complete(client, under_way, prefers("abc")).exact
    assert client.rank(prefers("abc"), poll_id).exact
    assert not client.tally(poll_id).HasField("progress")


@redis_only
@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"target": {"top_k": 4}}, "target.top_k"),
        ({"target": {"top_k": -1}}, "target.top_k"),
        ({"target": {"rule": "plurality"}}, "target.rule"),
        ({"target": {"rule": 99}}, "target.rule"),
        ({"target": {"scope": 9}}, "target.scope"),
        ({"target": {"confidence": 0.49}}, "target.confidence"),
        ({"target": {"confidence": 0.9991}}, "target.confidence"),
        ({"target": {"confidence": float("nan")}}, "target.confidence"),
        ({"target": {"tolerance": -0.1}}, "target.tolerance"),
        ({"target": {"tolerance": float("nan")}}, "target.tolerance"),
        ({"target": {"scope": "voters", "close_when_settled": True}}, "target.close_when_settled"),
        ({"target": {}, "settings": {"goal": {"accuracy": 0.9}}}, "settings.goal.accuracy"),
        ({"target": {}, "settings": {"subset_size": 2}}, "settings.subset_size"),
    ],
)
def test_an_impossible_target_is_refused_by_name(client, poll_id, fields, field):
    with refused("INVALID_ARGUMENT", f"poll.{field}"):
        client.create_poll(poll_id, list("abc"), **fields)


@redis_only
def test_questions_go_to_the_contenders_and_every_alternative_is_shown(client, poll_id):
    client.create_poll(poll_id, range(10), target={"top_k": 1}, refit=MANUAL)
    asked = vote(client, poll_id, opinions([2, 2, *[0] * 8], 60))
    assert len(asked) == 60 * 5
    assert sum({"0", "1"} == set(pair) for pair in asked[150:]) > 20
    result = client.tally(poll_id)
    assert (result.scope, result.top_k) == (SCOPE_POPULATION, 1)
    assert {one.alternative_id for one in result.standings[:2]} == {"0", "1"}
    shown = {one.alternative_id: one.times_shown for one in result.standings}
    assert shown == {id_: sum(id_ in pair for pair in asked) for id_ in shown}
    assert min(shown.values()) >= 10
    assert not result.progress.settled
    assert result.progress.expected_questions_left > 100
    assert client.tally(poll_id, rule="plurality", counting="stated").progress == result.progress


@redis_only
@pytest.mark.parametrize(
    "settings",
    [visit(6, choices_per_question=4, ask_worst=True), visit(12, tolerate_mistakes=True)],
)
def test_a_long_list_finds_its_best_by_screens_and_by_fallible_pairs(client, poll_id, settings):
    target = {"top_k": 2, "rule": "schulze"}
    client.create_poll(poll_id, range(40), target=target, settings=settings, refit=MANUAL)
    asked = vote(client, poll_id, opinions([3, 3, *[0] * 38], 40))
    result = client.tally(poll_id)
    assert result.rule == RULE_SCHULZE
    assert {one.alternative_id for one in result.standings[:2]} == {"0", "1"}
    assert sum(one.top_probability for one in result.standings) == pytest.approx(2)
    assert sum(one.times_shown for one in result.standings) == sum(map(len, asked))


@redis_only
def test_a_visit_to_five_thousand_passes_over_the_withdrawn(client, poll_id):
    client.create_poll(poll_id, range(5000), target={"top_k": 10}, refit=MANUAL)
    client.update_poll(poll_id, alternatives=range(1, 5000, 2))
    done = client.rank(lambda query: min(ids(query), key=int), poll_id, "v")
    assert done.questions_answered == 16
    assert all(int(id_) % 2 for id_ in done.ranking.alternative_ids)
    assert client.fit_prior(poll_id).ballots_used == 1
    assert client.rank(lambda query: ids(query)[0], poll_id, "w").questions_answered == 16
    assert not client.get_prior(poll_id).WhichOneof("model")


@redis_only
def test_a_late_alternative_gets_its_trial_and_unsettles_the_poll(client, poll_id):
    client.create_poll(poll_id, range(7), target={"top_k": 1}, refit=MANUAL)
    orders = opinions([2, *[0] * 6, 4], 80)
    vote(client, poll_id, orders[:40])
    assert client.tally(poll_id).progress.settled
    client.add_alternatives(poll_id, [7])
    assert client.tally(poll_id).progress.confidence < 0.5
    vote(client, poll_id, orders[40:], first=40)
    assert client.tally(poll_id).outcome.winner_ids == ["7"]


def test_a_voters_visits_add_up_to_their_ranking_and_then_end(client, poll_id):
    target = {"scope": "voters"}
    client.create_poll(poll_id, list("abcdef"), target=target, settings=visit(2), refit=MANUAL)
    asked = []
    while questions := vote(client, poll_id, ["fdbace"]):
        asked += questions
    assert len({frozenset(pair) for pair in asked}) == len(asked) < 15
    result = client.tally(poll_id)
    assert "".join(result.outcome.ranking.alternative_ids) == "fdbace"
    assert (result.outcome.voter_count, result.progress.confidence) == (1, 1)


@redis_only
def test_known_voters_are_called_back_until_their_own_winner_is_found(client, poll_id):
    target = {"top_k": 1, "scope": "voters", "confidence": 0.99}
    client.create_poll(poll_id, range(6), target=target, settings=visit(3), refit=MANUAL)
    orders = opinions([0.6, 0.5, 0, 0, 0, 0], 20, seed=3)
    questions, rounds = len(vote(client, poll_id, orders)), 0
    while not (result := client.tally(poll_id)).progress.settled:
        assert 0 < len(result.progress.voters_to_ask) <= 5
        client.fit_prior(poll_id)
        for voter in result.progress.voters_to_ask:
            questions += client.rank(prefers(orders[int(voter)]), poll_id, voter).questions_answered
        rounds += 1
    places = np.argsort(np.array(orders, int)).sum(0)
    assert places[int(result.outcome.winner_ids[0])] == places.min()
    assert rounds
    assert questions < 20 * 9
    assert not result.progress.voters_to_ask


def test_a_poll_closes_itself_once_whichever_replica_finds_it_settled(client, other, poll_id):
    target = {"top_k": 1, "close_when_settled": True}
    client.create_poll(poll_id, list("abc"), target=target)
    client.add_ballots(poll_id, [ranked("abc", count=200), ranked("bac", count=40)])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda one: one.tally(poll_id), [client, other] * 2))
    assert all(result.progress.settled for result in results)
    with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
        client.start_session(poll_id)
    for kind in (EVENT_TYPE_SETTLED, EVENT_TYPE_POLL_CLOSED):
        assert len(events_of(other, poll_id, kind)) == 1


def test_a_poll_closes_itself_with_nobody_looking(client, poll_id):
    client.create_poll(poll_id, list("abcd"), target={"top_k": 1, "close_when_settled": True})
    with pytest.raises(AsklessError, match="closed"):
        for _ in range(100_000):
            client.rank(prefers("cabd"), poll_id)
            time.sleep(0.01)
    result = client.tally(poll_id)
    assert result.progress.settled
    assert result.outcome.winner_ids == ["c"]


@redis_only
@pytest.mark.parametrize("tolerate_mistakes", [True, False])
def test_checks_mark_the_careless_and_clear_a_dissenting_fifth(client, poll_id, tolerate_mistakes):
    settings = visit(90, tolerate_mistakes=tolerate_mistakes)
    client.create_poll(poll_id, range(40), target={}, settings=settings, refit=MANUAL)
    orders = opinions(np.linspace(3, -3, 40), 10, spread=0.3)
    orders[8:] = [order[::-1] for order in orders[8:]]
    vote(client, poll_id, orders, refit_every=4)
    rng = np.random.default_rng(0)
    for _ in range(2):
        client.rank(lambda query: sorted(ids(query))[rng.integers(2)], poll_id, "careless")
    client.fit_prior(poll_id)
    reliabilities = {voter.id: voter.reliability for voter in client.list_voters(poll_id)}
    assert reliabilities.pop("careless") == client.get_voter(poll_id, "careless").reliability < 0.2
    assert min(reliabilities.values()) > 0.9
    # Any one pair's share depends on whether the two were asked about it. Were they taken for
    # noise, the mean would be under 0.05.
    shares = client.tally(poll_id).shares
    far = [one.reverse_share for one in shares if int(one.second_id) >= int(one.first_id) + 10]
    assert 0.1 < np.mean(far) < 0.26


def test_one_judges_parallel_sessions_never_get_the_same_pair(addresses, client, poll_id):
    settings = visit(11, tolerate_mistakes=True)
    client.create_poll(poll_id, range(30), target={"scope": "voters"}, settings=settings)
    choose, asked = prefers(list(map(str, range(30)))), []

    def judge(number):
        with Client(addresses[number % 2]) as own:
            note = lambda query: asked.append(frozenset(ids(query))) or choose(query)  # noqa: E731
            return own.rank(note, poll_id, "model", parallel=True).questions_answered

    plain = client.start_session(poll_id, "model").session
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(judge, range(6))) == [11] * 6
    complete(client, plain, lambda query: asked.append(frozenset(ids(query))) or choose(query))
    assert len(set(asked)) == len(asked) == 77
    assert client.get_poll(poll_id).ballot_count == 1


@redis_only
def test_parallel_sessions_have_their_rules(client, poll, poll_id):
    with refused("INVALID_ARGUMENT", "parallel"):
        client.start_session(poll, "v", parallel=True)
    client.update_poll(poll, alternatives=range(60), target={})
    with refused("INVALID_ARGUMENT", "parallel"):
        client.start_session(poll, parallel=True)
    sessions = [client.start_session(poll, "v", parallel=True).session for _ in range(32)]
    with refused("INVALID_ARGUMENT", "parallel"):
        client.start_session(poll, "v", parallel=True)
    client.start_session(poll, "v", restart=True)
    with refused("ABORTED", "SESSION_SUPERSEDED"):
        client.answer(sessions[0], Reply.SKIP)


def test_a_backup_keeps_the_aim_and_the_open_sessions(client, poll_id):
    client.create_poll(poll_id, range(600), target={"top_k": 3}, refit=MANUAL)
    choose = prefers(list(map(str, range(600))))
    client.rank(choose, poll_id, "done")
    client.fit_prior(poll_id)
    sessions = [client.start_session(poll_id, "v", parallel=True).session for _ in range(2)]
    sessions = [client.answer(session, choose(session.query)) for session in sessions]
    pages = backup(client, poll_id)
    client.delete_poll(poll_id)
    restore(client, poll_id, pages)
    assert [complete(client, one, choose).questions_answered for one in sessions] == [13, 13]
    assert client.undo(client.next_query(sessions[0].id)).HasField("query")


@redis_only
def test_erasing_a_voter_who_never_finished_drops_the_aim_that_they_shaped(client, poll_id):
    client.create_poll(poll_id, list("abcdef"), target={"top_k": 1}, refit=MANUAL)
    session = client.start_session(poll_id, "v").session
    client.answer(session, session.query.alternatives[0])
    client.fit_prior(poll_id)
    assert client.get_prior(poll_id).version == 1
    client.delete_voter(poll_id, "v")
    assert client.get_prior(poll_id).version == 0


@redis_only
@pytest.mark.parametrize("fallible", [False, True])
@pytest.mark.parametrize("screens", [{}, {"choices_per_question": 4, "ask_worst": True}])
def test_each_question_of_several_visits_is_shown_once(client, poll_id, screens, fallible):
    settings = visit(3 if screens else 6, tolerate_mistakes=fallible, **screens)
    target = {"scope": "voters"}
    client.create_poll(poll_id, range(10), target=target, settings=settings, refit=MANUAL)
    orders, asked = opinions([0] * 10, 2), {"0": [], "1": []}

    def assert_shown(standings, questions):
        shown = {one.alternative_id: one.times_shown for one in standings}
        assert shown == {id_: sum(id_ in one for one in questions) for id_ in shown}

    for voter in "01001":
        choose, note = prefers(orders[int(voter)]), asked[voter].append
        answer = lambda query, choose=choose, note=note: note(ids(query)) or choose(query)  # noqa: E731
        client.rank(answer, poll_id, voter, tags={"desk": voter})
        assert_shown(client.tally(poll_id).standings, asked["0"] + asked["1"])
    result = client.tally(poll_id, group_by="desk")
    assert_shown(result.standings, asked["0"] + asked["1"])
    assert_shown(result.group_details["0"].standings, asked["0"])
    assert_shown(client.tally(poll_id, where={"desk": "1"}).standings, asked["1"])


@redis_only
def test_a_poll_with_a_target_is_tallied_by_groups(client, poll_id):
    client.create_poll(poll_id, range(5), target={"top_k": 1}, refit=MANUAL)
    wards = {"north": opinions([3, 0, 0, 0, 0], 45), "south": opinions([-3, 0, 0, 0, 3], 15)}
    for ward, orders in wards.items():
        for order in orders:
            client.rank(prefers(order), poll_id, tags={"ward": ward})
    whole, by_ward = client.tally(poll_id), client.tally(poll_id, group_by="ward")
    assert (by_ward.outcome, by_ward.progress) == (whole.outcome, whole.progress)
    winners = {ward: outcome.winner_ids[:] for ward, outcome in by_ward.groups.items()}
    assert winners == {"north": ["0"], "south": ["4"]}
    south = client.tally(poll_id, where={"ward": "south"})
    assert (south.outcome, south.scope) == (by_ward.groups["south"], SCOPE_POPULATION)
    weighted = client.tally(poll_id, group_by="ward", group_weights={"north": 1, "south": 3})
    assert weighted.outcome.winner_ids == ["4"]
    # Progress is that of the poll's own target, whoever is counted.
    assert south.progress == weighted.progress == whole.progress
