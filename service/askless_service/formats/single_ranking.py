"""A ballot as one ranking, for the formats that can hold no more."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product

from askless.v1.ballot_pb2 import UNRANKED_WORSE, Ballot, Choice, Ranking
from askless_service.formats.errors import FileError, quoted
from askless_service.formats.options import LeftOut

# Ids, best first. Those of one tier are level.
Tiers = list[list[str]]
# Tiers, and the ids below all of them, whose own order is unknown.
Statement = tuple[Tiers, list[str]]


def single_ranking(ballot: Ballot, ids: Collection[str]) -> tuple[Tiers, LeftOut | None]:
    """The one ranking that says all that a ballot says, and what it says of the rest of `ids`."""
    if ballot.extra_alternatives:
        raise _refusal(ballot)
    if ballot.HasField("reviewed_ranking"):
        statements = [_of_ranking(ballot.reviewed_ranking, ids)]
    elif all(len(choice.chosen_ids) == 1 for choice in ballot.choices):
        statements = [_of_ranking(ranking, ids) for ranking in ballot.rankings]
        statements += map(_of_choice, ballot.choices)
    else:
        raise _refusal(ballot)
    if len(statements) == 1:
        tiers, below = statements[0]
    elif not ballot.fallible and (joined := _join(statements)):
        tiers, below = joined
    else:
        raise _refusal(ballot)
    missing = len(ids) - sum(map(len, tiers))
    if not missing:
        return tiers, None
    if len(below) == missing:
        return tiers, "worse"
    if len(below) > 1:  # Some of the rest are worse, and others were not on offer.
        raise _refusal(ballot)
    return [*tiers, below] if below else tiers, "unknown"


def _refusal(ballot: Ballot) -> FileError:
    whose = f"the ballot of {quoted(ballot.voter_id)}" if ballot.voter_id else "a ballot"
    return FileError(f"{whose} is not one ranking of the poll. Only JSON Lines (jsonl) can hold it")


def _of_ranking(ranking: Ranking, ids: Collection[str]) -> Statement:
    listed = list(ranking.alternative_ids)
    tiers = [[id_] for id_ in listed]
    if ranking.ranks:
        by_rank: dict[int, list[str]] = {rank: [] for rank in sorted(ranking.ranks)}
        for rank, id_ in zip(ranking.ranks, listed, strict=True):
            by_rank[rank].append(id_)
        tiers = list(by_rank.values())
    if ranking.unranked != UNRANKED_WORSE:
        return tiers, []
    return tiers, list(set(ranking.offered_ids or ids).difference(listed))


def _of_choice(choice: Choice) -> Statement:
    best = list(choice.chosen_ids)
    others = [id_ for id_ in choice.offered_ids if id_ not in best]
    return ([best, others], []) if len(others) == 1 else ([best], others)


def _join(statements: list[Statement]) -> Statement | None:
    """The statement that says exactly what several say together, if there is one."""
    tier_of = {id_: frozenset([id_]) for _, below in statements for id_ in below}
    for tier in (tier for tiers, _ in statements for tier in tiers):
        merged = frozenset(tier).union(*(tier_of.get(id_, ()) for id_ in tier))
        tier_of |= dict.fromkeys(merged, merged)
    above: dict[frozenset[str], set[frozenset[str]]] = {tier: set() for tier in tier_of.values()}
    for tiers, below in statements:
        heads = [tier[0] for tier in tiers]
        for better, worse in (*pairwise(heads), *product(heads[-1:], below)):
            above[tier_of[worse]].add(tier_of[better])
    sorter = TopologicalSorter(above)
    try:
        sorter.prepare()
    except CycleError:
        return None
    tiers = []
    while len(ready := sorter.get_ready()) == 1:
        tiers.append(sorted(ready[0]))
        sorter.done(*ready)
    below = [id_ for tier in ready for id_ in tier]
    unordered = len(below) == len(ready) == len(above) - len(tiers)
    return (tiers, below) if tiers and unordered else None
