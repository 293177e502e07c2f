"""The rounds of an instant runoff or a single transferable vote, in the caller's own ids."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from askless.names import Id
from askless.text import printable, table
from askless.v1 import decision_pb2

# More alternatives than this have too many rounds to stand side by side.
_MOST_IN_A_TABLE = 20
# So many rounds make one table, about as wide as a terminal.
_SIDE_BY_SIDE = 6


class Round(NamedTuple):
    """The `votes` as they stand. Those of the `excluded`, or the surplus of `surplus_of`, move on.

    `transfers` are what the others gain by that, and `by_lot` marks a tie that could go otherwise.
    """

    votes: dict[Id, float]
    elected: list[Id]
    excluded: list[Id]
    surplus_of: Id | None
    transfers: dict[Id, float]
    exhausted: float
    by_lot: bool

    @classmethod
    def of(cls, message: decision_pb2.Round, own: Mapping[str, Id]) -> Self:
        """`own` has the caller's id for each of the API's."""

        def most_first(numbers: Mapping[str, float]) -> dict[Id, float]:
            ids = sorted(numbers, key=lambda id_: (-numbers[id_], id_))
            return {own[id_]: numbers[id_] for id_ in ids}

        return cls(
            most_first(message.votes),
            [own[id_] for id_ in message.elected_ids],
            [own[id_] for id_ in message.excluded_ids],
            own.get(message.surplus_id),
            most_first(message.transfers),
            message.exhausted,
            message.by_lot,
        )


def described(rounds: Sequence[Round]) -> str:
    """What happened in each round and, among few alternatives, tables of the votes."""
    lines = "\n".join(f"Round {number}: {_events(one)}" for number, one in enumerate(rounds, 1))
    if not rounds or len(rounds[0].votes) > _MOST_IN_A_TABLE:
        return lines
    starts = range(0, len(rounds), _SIDE_BY_SIDE)
    return "\n\n".join([*(_votes(rounds[at : at + _SIDE_BY_SIDE], at + 1) for at in starts), lines])


def _events(one: Round) -> str:
    events = [
        one.excluded and f"excluded {', '.join(map(str, one.excluded))}",
        one.surplus_of is not None and f"passed on the surplus of {one.surplus_of}",
    ]
    moves = [f"{event}{' (by lot)' * one.by_lot}" for event in events if event]
    elected = [f"elected {', '.join(map(str, one.elected))}"] * bool(one.elected)
    return printable("; ".join(elected + moves))


def _votes(rounds: Sequence[Round], first: int) -> str:
    rows = [
        [str(id_), *(f"{one.votes[id_]:,.1f}" if id_ in one.votes else "" for one in rounds)]
        for id_ in rounds[0].votes
    ]
    rows.append(["(exhausted)", *(f"{one.exhausted:,.1f}" for one in rounds)])
    return table(["round", *map(str, range(first, first + len(rounds)))], rows)
