"""A small poll with attributes, for tests of decisions."""

import random
from collections import Counter

from askless import Alternative, Attribute, Ballot, Choice, Refit
from askless.names import places
from askless.v1.poll_pb2 import ExportPollRequest, RestorePollRequest

ATTRIBUTES = [
    Attribute(name="minutes", min=5, max=60),
    Attribute(name="people", min=20, max=500),
    Attribute(name="kind", categories=["shelter", "pantry"]),
]
MANUAL = Refit(mode="REFIT_MODE_MANUAL")


def recipient(id_, minutes, people, kind="shelter"):
    numbers = {"minutes": minutes, "people": people}
    return Alternative(id=id_, label=id_, numbers=numbers, categories={"kind": kind})


CASE = [recipient("a", 10, 60), recipient("b", 25, 250, "pantry"), recipient("c", 50, 480)]


def near(one):
    return -one.numbers["minutes"]


def large(one):
    return one.numbers["people"]


def ballot(voter_id, worth, answers=20, seed=0):
    """Answers to random pairs by a voter to whom each recipient has this `worth`."""
    rng = random.Random(f"{voter_id} {seed}")
    found = Ballot(voter_id=voter_id, fallible=True)
    for at in range(answers):
        pair = [
            recipient(
                f"{at}{side}",
                rng.uniform(5, 60),
                rng.uniform(20, 500),
                rng.choice(["shelter", "pantry"]),
            )
            for side in "xy"
        ]
        found.extra_alternatives.extend(pair)
        chosen = max(pair, key=worth).id
        found.choices.append(Choice(offered_ids=[one.id for one in pair], chosen_ids=[chosen]))
    return found


def charity(client, poll_id, **voters):
    client.create_poll(poll_id, attributes=ATTRIBUTES, refit=MANUAL)
    if voters:
        client.add_ballots(poll_id, [ballot(*voter) for voter in voters.items()])
    return poll_id


def borda_by_hand(decision):
    points = Counter()
    for vote in decision.predictions:
        ranks = places(vote.ranking)
        for id_, rank in zip(vote.ranking.alternative_ids, ranks, strict=True):
            beaten = sum((other > rank) + (other == rank) / 2 for other in ranks) - 0.5
            points[id_] += vote.weight * beaten
    return dict(points)


def backup(client, poll_id):
    pages, request = [], ExportPollRequest(poll_id=poll_id)
    while not pages or request.page_token:
        page = client.call(request)
        pages.append(page.data)
        request.page_token = page.next_page_token
    return pages


def restore(client, poll_id, pages):
    for number, data in enumerate(pages):
        client.call(RestorePollRequest(poll_id=poll_id, request_id="r", page=number, data=data))
    return poll_id
