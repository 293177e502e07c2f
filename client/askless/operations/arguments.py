"""The short forms in which operations take alternatives and ballots, and their messages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from askless.names import Id, id_text, message
from askless.v1.ballot_pb2 import Alternative, Ballot, Ranking, Unranked

# An alternative, or just its id.
Named = Alternative | Id
# A ballot, or just its ranking, best first.
Cast = Ballot | Sequence[Id]


def as_alternatives(alternatives: Iterable[Named]) -> list[Alternative]:
    if isinstance(alternatives, str):
        raise TypeError("alternatives must be a list, not one string")
    return [
        one if isinstance(one, Alternative) else Alternative(id=id_of(one)) for one in alternatives
    ]


def id_of(alternative: Named) -> str:
    return alternative.id if isinstance(alternative, Alternative) else id_text(alternative)


def as_ballots(ballots: Iterable[Cast], unranked: Unranked | str | None) -> Iterator[Ballot]:
    for one in ballots:
        if not isinstance(one, Ballot | Mapping):
            one = Ballot(rankings=[message(Ranking, alternative_ids=one, unranked=unranked)])
        yield one if isinstance(one, Ballot) else message(Ballot, **one)
