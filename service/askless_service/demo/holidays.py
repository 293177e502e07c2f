"""The demo's alternatives, and its simulated voters. All of it is made up."""

import random

from askless import Alternative

TITLE = "Which holiday would you choose?"

# The spread of what is a voter's own, beside the tastes below. With it these voters are as hard to
# foresee as those of real polls: askless saves about a tenth of the questions of the best sort.
_WHIM = 1.5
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
ALTERNATIVES = [
    Alternative(id=name, label=name, metadata={"picture": picture})
    for name, (picture, _, _) in _HOLIDAYS.items()
]


def simulated_ranking(rng: random.Random) -> list[str]:
    """One voter's holidays, best first."""
    tastes = [rng.gauss(0, 1) for _ in range(3)]

    def worth(name: str) -> float:
        _, appeal, traits = _HOLIDAYS[name]
        liking = sum(taste * trait for taste, trait in zip(tastes, traits, strict=True))
        return appeal + liking + rng.gauss(0, _WHIM)

    return sorted(_HOLIDAYS, key=worth, reverse=True)
