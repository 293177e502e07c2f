"""Each voter's ballots as one ranking, for the formats that can hold no more."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from askless.v1.ballot_pb2 import Ballot
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Poll
from askless_service.app.ballots.profiles import voters_of
from askless_service.app.ballots.tags import unpacked
from askless_service.app.polls.roster import Roster
from askless_service.engine import statements as say
from askless_service.engine.canonical import normal_form, normalised
from askless_service.formats.errors import quoted
from askless_service.formats.options import End
from askless_service.formats.table_writing import NotOneRankingError


class SingleRanking(NamedTuple):
    """`tiers` are positions among the alternatives on offer, and `end` tells of the others."""

    tiers: list[list[int]]
    end: End | None
    voter_id: str
    voters: int
    elicited: bool
    fallible: bool
    tags: dict[str, str]


def single_rankings(poll: Poll, ballots: Iterable[Ballot]) -> Iterator[SingleRanking]:
    """What a tally of the poll would count, or a FileError where that is more than a ranking."""
    roster = Roster.as_listed(poll.alternatives, poll.withdrawn_alternatives, poll.attributes)
    accumulates = poll.ballot_mode == BALLOT_MODE_ACCUMULATE
    profiles, voter_ids = voters_of(map(_own, ballots), roster, accumulates=accumulates)
    profile, column = normalised(profiles.counted), profiles.tags
    distinct = list(map(unpacked, column.distinct)) if column else []
    for row, (start, end) in enumerate(pairwise(profile.starts.tolist())):
        tokens, fallible = profile.tokens[start:end].tolist(), bool(profile.fallible[row])
        if not (found := _as_ranking(tokens, profile.size, fallible)):
            raise _refusal(voter_ids[row])
        voters, elicited = round(profile.counts[row]), bool(profile.elicited[row])
        tags = distinct[column.numbers[row]] if column else {}
        yield SingleRanking(*found, voter_ids[row], voters, elicited, fallible, tags)


def _own(ballot: Ballot) -> Ballot:
    if ballot.extra_alternatives:
        raise _refusal(ballot.voter_id)
    return ballot


def _refusal(voter_id: str) -> NotOneRankingError:
    whose = f"the ballot of {quoted(voter_id)}" if voter_id else "a ballot"
    advice = "JSON Lines (jsonl) can hold it, and so can a row for each question (questions)"
    return NotOneRankingError(f"{whose} is not one ranking of the poll. {advice}")


def _as_ranking(
    tokens: list[int], size: int, fallible: bool
) -> tuple[list[list[int]], End | None] | None:
    """The tiers and the end that say just what a ballot in normal form says, if there are any."""
    if not tokens:
        return [], None
    statements, whole = list(say.split(tokens)), say.rest(size)[0]
    choice = next((one for one in statements if one[0] & say.LINK_MASK == say.CHOICE), None)
    if choice and not any(one[0] & say.LINK_MASK == say.SKIP for one in statements):
        # Were those that the choice passes over left level, it might be a truncated ranking.
        chosen, others = say.groups(choice)
        ranking = normal_form(tokens + say.skip(others), size, False)
        fits = len(chosen) == 1 and not (fallible and len(statements) > 1)
        if fits and len(list(say.split(ranking))) == 1 and ranking[-1] == whole:
            return say.groups(ranking), "unasked"
    if choice or len(statements) > 1:
        return None
    if tokens[0] & say.LINK_MASK == say.SKIP:
        # No row can say that all are unranked, but one can say that they are level.
        return ([list(range(size))], None) if tokens[-1] == whole else None
    if tokens[-1] & say.LINK_MASK in (say.REST, say.BESIDE):
        return (say.groups(tokens), "worse") if tokens[-1] == whole else None
    return say.groups(tokens), "unknown" if len(tokens) < size else None
