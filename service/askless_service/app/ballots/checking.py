"""Checks ballots from any source against a roster, and turns them into statements."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from askless.text import counted
from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Ballot, Choice, Ranking, Skip
from askless_service.app.ballots.casting import ranks_all
from askless_service.app.ballots.conversion import set_extras
from askless_service.app.ballots.tags import checked_tags
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.records import times
from askless_service.app.records.records_pb2 import StoredBallot
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine import statements as say
from askless_service.engine.evidence import Evidence, localised


def ranking_tokens(ranking: Ranking, roster: Roster) -> list[int]:
    """One statement. Errors name fields from the ranking down."""
    listed = roster.ever_listed.look_up("alternative_ids", ranking.alternative_ids[:])
    if not listed:
        raise InvalidError("alternative_ids", "needs at least one")
    tokens = say.tiers(tiers_of(listed, ranks)) if (ranks := ranking.ranks) else say.order(listed)
    size, absent = _offer(ranking, listed, roster)
    if len(listed) + len(absent) == size or ranking.unranked == UNRANKED_UNKNOWN:
        return tokens
    if ranking.unranked != UNRANKED_WORSE:
        problem = "the ranking leaves alternatives out, so say if they are worse or unknown"
        raise InvalidError("unranked", problem)
    if 2 * len(absent) + len(listed) < size:
        return tokens + say.rest(size, sorted(absent))
    return tokens + say.worse(sorted(set(range(size)).difference(absent, listed)))


def _offer(ranking: Ranking, listed: list[int], roster: Roster) -> tuple[int, frozenset[int]]:
    """What was on offer, as all the numbers below a size but some that were absent."""
    size, known = len(roster), roster.ever_listed
    if ranking.HasField("offered_all_but"):
        field = "offered_all_but"
        if ranking.offered_ids:
            raise InvalidError(field, "goes without offered_ids")
        absent = frozenset(known.look_up(f"{field}.ids", ranking.offered_all_but.ids))
    elif ranking.offered_ids:
        field, offered = "offered_ids", known.look_up("offered_ids", ranking.offered_ids)
        size = max(*offered, *listed) + 1
        absent = frozenset(range(size)).difference(offered)
    else:
        return size, roster.withdrawn and roster.withdrawn.difference(listed)
    if stray := absent.intersection(listed):
        raise InvalidError(field, f"lacks {quote(roster.ids[min(stray)])}")
    return size, absent


def tiers_of(listed: list[int], ranks: Sequence[int]) -> list[list[int]]:
    if len(ranks) != len(listed):
        raise InvalidError(
            "ranks", f"has {counted(len(ranks), 'rank')} for {counted(len(listed), 'id')}"
        )
    if ranks[0] < 1 or any(earlier > later for earlier, later in pairwise(ranks)):
        raise InvalidError("ranks", "must be positive and never fall, as in 1, 1, 3")
    tiers = groupby(zip(ranks, listed, strict=True), lambda ranked: ranked[0])
    return [[number for _, number in tier] for _, tier in tiers]


def _shown(question: Choice | Skip, roster: Roster) -> list[int]:
    offered = roster.ever_listed.look_up("offered_ids", question.offered_ids[:])
    if len(offered) < 2:
        raise InvalidError("offered_ids", "needs at least two")
    return offered


def _choice_tokens(choice: Choice, roster: Roster) -> list[int]:
    offered_ids, chosen_ids = choice.offered_ids[:], choice.chosen_ids[:]
    if len(offered_ids) == 2 and len(chosen_ids) == 1:
        # Most choices are valid pairs, and the general checks take several times as long.
        (first, second), numbers = offered_ids, roster.ever_listed.numbers
        winner, loser = (first, second) if first == chosen_ids[0] else (second, first)
        if chosen_ids[0] == winner != loser and winner in numbers and loser in numbers:
            return [
                numbers[winner] << say.LINK_BITS | say.CHOICE,
                numbers[loser] << say.LINK_BITS | say.BELOW,
            ]
    offered = _shown(choice, roster)
    chosen = roster.ever_listed.look_up("chosen_ids", chosen_ids)
    picked = set(chosen)
    others = [number for number in offered if number not in picked]
    if not chosen or len(chosen) + len(others) != len(offered):
        raise InvalidError("chosen_ids", "must be one or more of offered_ids")
    return say.choice(chosen, others)


def read_statements(
    ballot: Ballot, roster: Roster, *, may_conflict: bool = False
) -> tuple[list[int], bool, bool]:
    """A ballot's statements, and whether they are fallible and elicited.

    Checks every field but the reviewed ranking, extra alternatives and tags. Statements that
    `may_conflict` are taken as fallible if they do.
    """
    tokens: list[int] = []
    kind, at, fallible = "rankings", 0, ballot.fallible
    try:
        for ranking in ballot.rankings[:]:
            tokens += ranking_tokens(ranking, roster)
            at += 1
        kind, statements, at = "choices", at, 0
        for choice in ballot.choices[:]:
            tokens += _choice_tokens(choice, roster)
            at += 1
        kind, choices, at = "skips", at, 0
        for skip in ballot.skips[:]:
            tokens += say.skip(_shown(skip, roster))
            at += 1
    except InvalidError as error:
        raise error.within(f"{kind}[{at}]") from None
    elicited = bool(choices or at or ballot.elicited or ballot.session_id or ballot.questions)
    if not (tokens or elicited or ballot.HasField("reviewed_ranking")):
        raise InvalidError("", "has no rankings and no choices")
    if not 0 <= (count := ballot.count) <= limits.BALLOT_COUNT:
        raise InvalidError("count", f"must be from 0 to the limit of {limits.BALLOT_COUNT:,}")
    if voter_id := ballot.voter_id:
        limits.check_id("voter_id", voter_id)
        if count > 1:
            raise InvalidError("count", "a ballot with a voter_id counts once")
    if statements + choices > 1 and not fallible:
        mentioned, local = localised(np.array(tokens))
        # A closure takes memory in the square of its alternatives.
        unchecked = may_conflict and len(mentioned) > limits.POLL_ALTERNATIVES
        fallible = unchecked or not Evidence(len(mentioned), local).consistent
        if fallible and not may_conflict:
            raise InvalidError("fallible", "must be set, as the ballot contradicts itself")
    return tokens, fallible, elicited


def checked(ballot: Ballot, roster: Roster, *, may_conflict: bool = False) -> StoredBallot:
    """A ballot as it would be stored, with the decision whether it amends."""
    stored, wider = StoredBallot(count=ballot.count, offered=len(roster)), roster
    if extras := ballot.extra_alternatives:
        field = "extra_alternatives"
        if not roster.attributes:
            raise InvalidError(field, "need a poll with attributes")
        check_alternatives(field, extras, limits.POLL_ALTERNATIVES)
        if clash := next((extra.id for extra in extras if extra.id in roster.numbers), None):
            raise InvalidError(field, f"{quote(clash)} is one of the poll's own")
        # An exported session may be older than any attribute but the first.
        required = min(roster.first_attributes, 1) if ballot.elicited else roster.first_attributes
        set_extras(stored, extras, values_of(field, roster.attributes, extras, required))
        wider = Roster([*roster.alternatives, *extras], roster.withdrawn)
    said, stored.fallible, stored.elicited = read_statements(
        ballot, wider, may_conflict=may_conflict
    )
    stored.statements.extend(said)
    if ballot.unfinished:
        stored.unfinished = stored.elicited = True
    if tags := ballot.tags:
        stored.tags = checked_tags(tags)
    if ballot.HasField("reviewed_ranking"):
        try:
            stored.reviewed.extend(ranking_tokens(ballot.reviewed_ranking, wider))
        except InvalidError as error:
            raise error.within("reviewed_ranking") from None
    if ballot.HasField("cast_time"):
        milliseconds = 1000 * ballot.cast_time.seconds + ballot.cast_time.nanos // 10**6
        if not 0 <= milliseconds < times.LATEST:
            raise InvalidError("cast_time", "must be in the years 1970 to 9998")
        stored.cast_time = milliseconds
    if ballot.voter_id:
        stored.voter_id, stored.sequence = ballot.voter_id, ballot.sequence
        partial = stored.unfinished or (stored.elicited and not ranks_all(stored, said, roster))
        stored.amends = ballot.amends or partial
    return stored


def to_stored(field: str, ballots: Sequence[Ballot], roster: Roster) -> list[StoredBallot]:
    stored: list[StoredBallot] = []
    try:
        for ballot in ballots:
            stored.append(checked(ballot, roster))
    except InvalidError as error:
        raise error.within(f"{field}[{len(stored)}]") from None
    return stored
