"""Made-up stakeholders as the API sees them: their poll, their ballots and their answers."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from askless import Alternative, Attribute, Ballot, Choice, Query
from askless_service.engine.arrays import Floats
from benchmarks.stakeholders import Stakeholders, alternatives

_NUMBERS, _KINDS = [f"number {j}" for j in range(6)], "abc"
ATTRIBUTES = [
    *(Attribute(name=name, min=0, max=1) for name in _NUMBERS),
    Attribute(name="kind", categories=_KINDS),
]


def case_of(values: Floats) -> list[Alternative]:
    """Each alternative's id is its row."""
    return [
        Alternative(
            id=str(at),
            numbers=dict(zip(_NUMBERS, row, strict=False)),
            categories={"kind": _KINDS[int(row[-1])]},
        )
        for at, row in enumerate(values.tolist())
    ]


def ballots(
    people: Stakeholders, voters: Iterable[int], answers: int, rng: np.random.Generator
) -> Iterator[Ballot]:
    """Answers to random pairs. A voter's id is their number."""
    for voter in voters:
        values = alternatives((answers, 2), rng)
        best = people.felt(voter, values, rng).argmax(1).tolist()
        choices = [
            Choice(offered_ids=[str(2 * at), str(2 * at + 1)], chosen_ids=[str(2 * at + side)])
            for at, side in enumerate(best)
        ]
        extras = case_of(values.reshape(2 * answers, -1))
        yield Ballot(voter_id=str(voter), extra_alternatives=extras, choices=choices, fallible=True)


def afresh(people: Stakeholders, voter: int, rng: np.random.Generator) -> Callable[[Query], str]:
    """A voter whose noise is drawn anew for each question."""

    def choose(query: Query) -> str:
        rows = [
            [*(one.numbers[name] for name in _NUMBERS), _KINDS.index(one.categories["kind"])]
            for one in query.alternatives
        ]
        return query.alternatives[int(people.felt(voter, np.array(rows), rng).argmax())].id

    return choose


def steadily(utilities: Floats) -> Callable[[Query], str]:
    """A voter who holds to these utilities for a case's alternatives."""
    return lambda query: max(query.alternatives, key=lambda one: utilities[int(one.id)]).id
