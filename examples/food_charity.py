"""A food charity whose stakeholders' models decide who gets each donation. All data is made up.

Run `python examples/food_charity.py`. It starts a throw-away service of its own.
"""

import random
from collections import defaultdict
from collections.abc import Callable

from askless import Alternative, Attribute, Client, Limit, Query, Refit
from askless.testing import local_service

POLL = "donations"
ATTRIBUTES = [
    Attribute(name="minutes away", min=5, max=60),
    Attribute(name="people served", min=20, max=500),
    Attribute(name="days since last donation", min=0, max=28),
    Attribute(name="kind", categories=["shelter", "pantry", "school"]),
]


def recipient(name: str, minutes: int, people: int, days: int, kind: str) -> Alternative:
    numbers = {"minutes away": minutes, "people served": people, "days since last donation": days}
    return Alternative(id=name, numbers=numbers, categories={"kind": kind})


DONATIONS = {
    "bread": [
        recipient("Northside School", 15, 450, 21, "school"),
        recipient("Hilltop Pantry", 55, 60, 12, "pantry"),
        recipient("Mill Road Shelter", 20, 45, 2, "shelter"),
    ],
    "milk": [
        recipient("Harbour Shelter", 35, 150, 20, "shelter"),
        recipient("Elm Street Pantry", 10, 260, 10, "pantry"),
        recipient("Northside School", 25, 420, 6, "school"),
        recipient("Hilltop Pantry", 55, 60, 12, "pantry"),
    ],
}
Chooser = Callable[[Query], Alternative]


def stakeholder(rng: random.Random) -> Chooser:
    """Stands in for a person: tastes of their own, and whims that no attribute explains."""
    distance, need, wait = rng.gauss(-0.05, 0.03), rng.gauss(0.006, 0.003), rng.gauss(0.12, 0.05)
    kinds = {"shelter": rng.gauss(0.6, 0.6), "pantry": 0.0, "school": rng.gauss(0.2, 0.6)}
    whims = defaultdict[str, float](lambda: rng.gauss(0, 0.3))

    def worth(option: Alternative) -> float:
        return (
            distance * option.numbers["minutes away"]
            + need * option.numbers["people served"]
            + wait * option.numbers["days since last donation"]
            + kinds[option.categories["kind"]]
            + whims[option.label]
        )

    return lambda query: max(query.alternatives, key=worth)


def main() -> None:
    rng = random.Random(7)
    people = {f"stakeholder-{number}": stakeholder(rng) for number in range(1, 25)}
    with local_service() as address, Client(address) as client:
        nightly = Refit(mode="REFIT_MODE_SCHEDULED", cron="0 3 * * *", time_zone="America/New_York")
        client.create_poll(POLL, attributes=ATTRIBUTES, refit=nightly)

        # Once: everyone compares a few made-up recipients.
        for number, (voter_id, choose) in enumerate(people.items()):
            role = ("driver", "staff", "recipient", "recipient")[number % 4]
            session = client.rank(choose, POLL, voter_id, tags={"role": role})
        client.fit_prior(POLL)  # Otherwise at three in the morning.
        print(f"{len(people)} stakeholders answered {session.questions_answered} questions each.\n")

        # Whenever they like: someone reads their model, and adds a word of their own.
        never_far = [Limit(attribute="minutes away", max=30)]
        model = client.set_voter_model(POLL, "stakeholder-1", limits=never_far)
        print("The model of stakeholder-1, who will never drive over 30 minutes:")
        for effect in model.effects:
            print(" ", effect.summary)

        # Many times a day: a donation comes in.
        for donation, candidates in DONATIONS.items():
            place(client, people, donation, candidates)

        # Months later: every decision can still be read and recounted.
        print("\nOn record:")
        for listed in client.list_decisions(POLL):
            record = client.get_decision(POLL, listed.decision_id)
            winners = " or ".join(record.outcome.winner_ids)
            print(f"  {record.decision_id}: {winners}, by {len(record.predictions)} votes")


def place(
    client: Client, people: dict[str, Chooser], donation: str, candidates: list[Alternative]
) -> None:
    """The models vote. Only while the winner is in doubt is anyone asked anything."""
    decision = client.decide(
        POLL,
        candidates,
        group_by="role",
        group_weights={"driver": 25, "staff": 25, "recipient": 50},
        decision_id=donation,
        confidence=0.95,
    )
    print(f"\nThe models vote on the {donation}:")
    for name in decision.outcome.ranking.alternative_ids:
        print(f"  {name:<18} {decision.outcome.scores[name]:>4.0f} points", end="")
        print(
            f"  {decision.outcome.win_probabilities[name]:>4.0%} chance that a real vote picks it"
        )
    questions = 0
    while decision.voters_to_ask:
        for voter_id in decision.voters_to_ask:
            session = client.rank(people[voter_id], POLL, voter_id, decision_id=donation)
            questions += session.questions_answered
        decision = client.get_decision(POLL, donation, recount=True)
    if questions:
        decision = client.get_decision(POLL, donation, recount=True, keep_as=f"{donation}, final")
    winners = " or ".join(decision.outcome.winner_ids)
    chance = max(decision.outcome.win_probabilities[name] for name in decision.outcome.winner_ids)
    print(f"The {donation} goes to {winners}: {chance:.0%} sure, after {questions} questions.")


if __name__ == "__main__":
    main()
