"""Fills numba's cache by running sessions, fits, tallies and decisions on a throw-away service.

A kernel that this misses is compiled when it is first needed.
"""

import random
from functools import partial
from itertools import product

from askless import Alternative, Attribute, Ballot, Client, Query, Ranking, Refit
from askless.testing import local_service
from askless.v1.ballot_pb2 import Unranked
from askless.v1.decision_pb2 import Counting, Rule
from askless.v1.prior_pb2 import PriorFamily

MANUAL = Refit(mode="REFIT_MODE_MANUAL")
COUNTINGS = Counting.keys()[1:]
VOTERS = 12

_random = random.Random(0)


def choose(query: Query) -> Alternative:
    return min(query.alternatives, key=lambda alternative: alternative.id)


def use_rankings(client: Client, size: int, family: str) -> str:
    poll, ids = f"{family} {size}", [str(number) for number in range(size)]
    client.create_poll(poll, ids, prior_family=family, refit=MANUAL)
    rankings = [
        Ranking(alternative_ids=_random.sample(ids, length), unranked=unranked)
        for length in (2, 3, 4, size, size, size)
        for unranked in Unranked.keys()[1:]
    ]
    client.add_ballots(poll, [Ballot(rankings=[ranking]) for ranking in rankings])
    for _ in range(2):
        client.fit_prior(poll)
        client.rank(choose, poll)
        session = client.start_session(poll).session
        for _ in range(3):
            session = client.answer(session, choose(session.query))
        client.finish_session(session)
    return poll


def use_attributes(client: Client) -> None:
    attributes = [Attribute(name="size", min=0, max=9), Attribute(name="kind", categories="ab")]
    client.create_poll("models", attributes=attributes, refit=MANUAL)
    for voter in range(VOTERS):
        client.rank(choose, "models", str(voter))
    client.fit_prior("models")
    client.get_voter("models", "0")
    cases = [
        Alternative(id=str(size), numbers={"size": size}, categories={"kind": "a"})
        for size in range(4)
    ]
    client.rank(choose, "models", "0", alternatives=cases)
    client.set_voter_model(
        "models", "1", {"size": {0: 0, 9: 10}}, [{"attribute": "size", "max": 2}]
    )
    client.decide("models", cases, decision_id="kept", confidence=0.999)
    client.rank(choose, "models", "2", decision_id="kept")
    client.get_decision("models", "kept", recount=True)
    for rule in ("schulze", "instant-runoff"):
        client.decide("models", cases, rule=rule)


def use_targets(client: Client, size: int, scope: str) -> None:
    poll, settings = f"{scope} {size}", {"tolerate_mistakes": scope == "voters"}
    target = {"top_k": 1, "scope": scope}
    client.create_poll(poll, range(size), target=target, settings=settings, refit=MANUAL)
    for voter in range(VOTERS):
        client.rank(choose, poll, voter)
    client.fit_prior(poll)
    client.tally(poll)
    client.get_voter(poll, 0)


def tagged_poll(client: Client, size: int, voters: int) -> str:
    """A poll of two sides who differ, with ties and every kind of truncated ranking."""
    poll, ids = f"groups {size}", [str(number) for number in range(size)]
    client.create_poll(poll, ids, refit=MANUAL)
    ballots = []
    for voter in range(voters):
        side, order = "ab"[voter % 2], _random.sample(ids, _random.randint(size // 3, size))
        order.sort(key=lambda id_: (id_ == "0") == (side == "a"))
        ranks = [1, *range(1, len(order))] if voter % 5 == 0 else []
        unranked = _random.choice(Unranked.keys()[1:])
        ranking = Ranking(alternative_ids=order, ranks=ranks, unranked=unranked)
        ballots.append(Ballot(voter_id=str(voter), rankings=[ranking], tags={"side": side}))
    client.add_ballots(poll, ballots)
    return poll


def count_groups(client: Client, poll: str) -> None:
    client.fit_prior(poll)
    for rule, counting in product(("borda", "plurality", "instant-runoff", "stv"), COUNTINGS):
        count = partial(client.tally, poll, rule=rule, counting=counting, seats=2 * (rule == "stv"))
        count(scope="population")
        count(group_by="side", group_weights={"a": 1, "b": 2})


def use_groups(client: Client) -> None:
    poll = tagged_poll(client, 6, 60)
    for offered in ("012345", "01234"):
        client.update_poll(poll, alternatives=list(offered))
        count_groups(client, poll)
        for keep_answers in (False, True):
            client.rank(choose, poll, "1", keep_answers=keep_answers)
        client.list_voters(poll)
    # So many distinct ballots are read as a stream.
    client.fit_prior(poll := tagged_poll(client, 12, 60_000))
    for rule, counting in product(("borda", "instant-runoff", "stv"), COUNTINGS):
        client.tally(
            poll, rule=rule, counting=counting, where={"side": "a"} if rule == "borda" else {}
        )


def use_long_lists(client: Client) -> None:
    """Too long for exact methods, linked only through neighbours, and with one that never wins."""
    for size, rule in ((40, "kemeny"), (1200, "borda")):
        poll, ids = f"long {size}", [str(number) for number in range(size)]
        client.create_poll(poll, ids, prior_family="plackett-luce", refit=MANUAL)
        orders = [_random.sample(ids[at : at + 20], 10) for at in range(1, size - 19)]
        client.add_ballots(poll, [[*order, "0"] for order in orders], unranked="unknown")
        client.fit_prior(poll)
        client.tally(poll, rule=rule, counting="stated", scope="population")


def main() -> None:
    with local_service() as address, Client(address, timeout=600) as client:
        for family in PriorFamily.keys()[1:]:
            use_rankings(client, 6, family)
        for size in (7, 100):
            poll = use_rankings(client, size, "PRIOR_FAMILY_THURSTONE")
            for rule in Rule.keys()[1:] if size < 100 else ["RULE_BORDA"]:
                for counting in COUNTINGS:
                    client.tally(poll, rule=rule, counting=counting)
            # A poll of so many voters is sampled.
            top = Ranking(alternative_ids=["0", "1"], unranked="UNRANKED_UNKNOWN")
            client.add_ballots(poll, [Ballot(rankings=[top], count=2000)])
            client.tally(poll, counting="COUNTING_ESTIMATED")
        use_groups(client)
        use_long_lists(client)
        use_attributes(client)
        for size, scope in ((6, "voters"), (120, "population")):
            use_targets(client, size, scope)


if __name__ == "__main__":
    main()
