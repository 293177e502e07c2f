"""A food charity whose stakeholders' models decide who gets each donation. All data is made up.

Run `python examples/food_charity.py`. It starts a throw-away service of its own.
"""

import random
from collections.abc import Callable

from askless import Alternative, Attribute, Client, Query, Refit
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


def stakeholder(rng: random.Random) -> Callable[[Query], Alternative]:
    """Stands in for a person: tastes of their own, and a little noise in every answer."""
    distance, need, wait = rng.gauss(-0.05, 0.03), rng.gauss(0.006, 0.003), rng.gauss(0.12, 0.05)
    kinds = {"shelter": rng.gauss(0.6, 0.6), "pantry": 0.0, "school": rng.gauss(0.2, 0.6)}

    def worth(option: Alternative) -> float:
        return (
            distance * option.numbers["minutes away"]
            + need * option.numbers["people served"]
            + wait * option.numbers["days since last donation"]
            + kinds[option.categories["kind"]]
            + rng.gauss(0, 0.3)
        )

    return lambda query: max(query.alternatives, key=worth)


def main() -> None:
    rng = random.Random(7)
    people = {f"stakeholder-{number}": stakeholder(rng) for number in range(1, 25)}
    with local_service() as address, Client(address) as client:
        nightly = Refit(mode="REFIT_MODE_SCHEDULED", cron="0 3 * * *", time_zone="America/New_York")
        client.create_poll(POLL, attributes=ATTRIBUTES, refit=nightly)

        # Once: everyone compares a few made-up recipients.
        for voter_id, choose in people.items():
            session = client.rank(choose, POLL, voter_id)
        client.fit_prior(POLL)  # Otherwise at three in the morning.
        print(f"{len(people)} stakeholders answered {session.questions_answered} questions each.\n")

        print("The model of stakeholder-1:")
        for effect in client.get_voter(POLL, "stakeholder-1").model.effects:
            print(" ", effect.summary)

        # Many times a day: a donation comes in, and the models vote.
        candidates = [
            recipient("Harbour Shelter", 35, 120, 20, "shelter"),
            recipient("Elm Street Pantry", 10, 260, 6, "pantry"),
            recipient("Northside School", 25, 420, 9, "school"),
            recipient("Hilltop Pantry", 55, 60, 12, "pantry"),
            recipient("Mill Road Shelter", 20, 45, 2, "shelter"),
        ]
        outcome = client.decide(POLL, candidates).outcome
        print("\nThe models decide:")
        for name in outcome.ranking.alternative_ids:
            print(f"  {name:<18} {outcome.scores[name]:>4.0f} points", end="")
            print(f"  {outcome.win_probabilities[name]:>4.0%} chance that a real vote picks it")

        # Now and then: someone ranks the case themselves, and that counts in place of their model.
        own = client.rank(people["stakeholder-1"], POLL, "stakeholder-1", alternatives=candidates)
        record = client.decide(POLL, candidates, overrides=[own.id], explain=True)
        print(f"\nstakeholder-1 checked their model in {own.questions_answered} questions.")
        print(f"The donation goes to {' or '.join(record.outcome.winner_ids)}.")
        print(f"The record to keep explains {len(record.predictions)} votes.")


if __name__ == "__main__":
    main()
