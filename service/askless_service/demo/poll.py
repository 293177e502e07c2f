"""The demo's poll, and its simulated voters. All of it is made up."""

import random

from askless import Alternative, Ballot, Client, Ranking, Settings

POLL = "holidays"

_VOTERS = 300
# Each one's picture, its appeal to everyone, and its further appeal to those who like
# exertion, the wild, and towns.
_HOLIDAYS = {
    "Island beach": ("🏝️", 1.3, (-1.2, 0.2, -0.3)),
    "Spa retreat": ("🧖", -0.2, (-1.4, -0.2, 0.0)),
    "Ocean cruise": ("🛳️", -1.3, (-1.2, -0.5, 0.1)),
    "Mountain trek": ("🏔️", 0.5, (1.4, 0.9, -0.3)),
    "Ski week": ("⛷️", -0.3, (1.4, -0.1, 0.0)),
    "Forest camping": ("🏕️", -0.7, (0.6, 1.3, -0.6)),
    "Safari": ("🦒", 1.1, (0.0, 1.1, 0.0)),
    "Museum city": ("🏛️", 0.1, (-0.2, -0.5, 1.3)),
    "Food tour": ("🍜", 1.0, (-0.3, -0.2, 1.1)),
    "Music festival": ("🎸", -1.1, (0.6, -0.3, 0.7)),
}


def _ballot(rng: random.Random) -> Ballot:
    tastes = [rng.gauss(0, 1) for _ in range(3)]

    def worth(name: str) -> float:
        _, appeal, traits = _HOLIDAYS[name]
        liking = sum(taste * trait for taste, trait in zip(tastes, traits, strict=True))
        return appeal + liking + rng.gauss(0, 0.5)

    return Ballot(rankings=[Ranking(alternative_ids=sorted(_HOLIDAYS, key=worth, reverse=True))])


def create_poll(client: Client) -> None:
    holidays = [
        Alternative(id=name, metadata={"picture": picture})
        for name, (picture, _, _) in _HOLIDAYS.items()
    ]
    # With estimates, a voter who skips a question is still shown a whole ranking.
    settings = Settings(show_estimates=True)
    client.create_poll(POLL, holidays, title="Which holiday would you choose?", settings=settings)
    rng = random.Random(1)
    client.add_ballots(POLL, [_ballot(rng) for _ in range(_VOTERS)])
    client.fit_prior(POLL)
