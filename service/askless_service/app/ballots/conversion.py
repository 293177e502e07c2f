"""Ballots between the API's form and the engine's statements."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from askless.v1.ballot_pb2 import (
    UNRANKED_UNKNOWN,
    UNRANKED_WORSE,
    Alternative,
    Ballot,
    Choice,
    Ranking,
)
from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app.polls.attributes import bare, described, values_of
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.records.records_pb2 import Entry, StoredBallot
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats
from askless_service.engine.evidence import Evidence, localised
from askless_service.engine.profile import Profile, ProfileBuilder


def ranking_tokens(ranking: Ranking, roster: Roster) -> list[int]:
    """One statement. Errors name fields from the ranking down."""
    listed = roster.look_up("alternative_ids", ranking.alternative_ids)
    if not listed:
        raise InvalidError("alternative_ids", "needs at least one")
    tokens = say.tiers(tiers_of(listed, ranking.ranks)) if ranking.ranks else say.order(listed)
    offered = roster.offered
    if ranking.offered_ids:
        offered = roster.look_up("offered_ids", ranking.offered_ids)
        if stray := set(listed).difference(offered):
            raise InvalidError("offered_ids", f"lacks {quote(roster.ids[min(stray)])}")
    if len(listed) == len(offered) or ranking.unranked == UNRANKED_UNKNOWN:
        return tokens
    if ranking.unranked != UNRANKED_WORSE:
        problem = "the ranking leaves alternatives out, so say if they are worse or unknown"
        raise InvalidError("unranked", problem)
    if len(offered) == len(roster):
        return tokens + say.rest(len(roster))
    return tokens + say.worse(sorted(set(offered).difference(listed)))


def tiers_of(listed: list[int], ranks: Sequence[int]) -> list[list[int]]:
    if len(ranks) != len(listed):
        raise InvalidError("ranks", f"has {len(ranks)} ranks for {len(listed)} ids")
    if ranks[0] < 1 or any(earlier > later for earlier, later in pairwise(ranks)):
        raise InvalidError("ranks", "must be positive and never fall, as in 1, 1, 3")
    tiers = groupby(zip(ranks, listed, strict=True), lambda ranked: ranked[0])
    return [[number for _, number in tier] for _, tier in tiers]


def _choice_tokens(choice: Choice, roster: Roster) -> list[int]:
    offered = roster.look_up("offered_ids", choice.offered_ids)
    chosen = roster.look_up("chosen_ids", choice.chosen_ids)
    picked = set(chosen)
    others = [number for number in offered if number not in picked]
    if len(offered) < 2:
        raise InvalidError("offered_ids", "needs at least two")
    if not chosen or len(chosen) + len(others) != len(offered):
        raise InvalidError("chosen_ids", "must be one or more of offered_ids")
    return say.choice(chosen, others)


def ballot_tokens(ballot: Ballot, roster: Roster, *, may_conflict: bool = False) -> list[int]:
    """All of a ballot's statements. Checks every field but the reviewed ranking."""
    tokens: list[int] = []
    kind, at = "rankings", 0
    try:
        for ranking in ballot.rankings:
            tokens += ranking_tokens(ranking, roster)
            at += 1
        kind, statements, at = "choices", at, 0
        for choice in ballot.choices:
            tokens += _choice_tokens(choice, roster)
            at += 1
    except InvalidError as error:
        raise error.within(f"{kind}[{at}]") from None
    if not tokens and not ballot.HasField("reviewed_ranking"):
        raise InvalidError("", "has no rankings and no choices")
    if not 0 <= ballot.count <= limits.BALLOT_COUNT:
        raise InvalidError("count", f"must be from 0 to the limit of {limits.BALLOT_COUNT:,}")
    if ballot.voter_id:
        limits.check_id("voter_id", ballot.voter_id)
        if ballot.count > 1:
            raise InvalidError("count", "a ballot with a voter_id counts once")
    if statements + at > 1 and not ballot.fallible and not may_conflict:
        mentioned, local = localised(np.array(tokens))
        if not Evidence(len(mentioned), local).consistent:
            raise InvalidError("fallible", "must be set, as the ballot contradicts itself")
    return tokens


def profile_of(ballots: Iterable[Ballot], roster: Roster, *, may_conflict: bool = False) -> Profile:
    """What the voters said, for ballots that are not to be stored."""
    builder = ProfileBuilder(len(roster))
    try:
        for ballot in ballots:
            tokens = ballot_tokens(ballot, roster, may_conflict=may_conflict)
            builder.add(tokens, ballot.count or 1, ballot.fallible)
    except InvalidError as error:
        raise error.within(f"ballots[{len(builder)}]") from None
    return builder.build()


def to_stored(field: str, ballots: Sequence[Ballot], roster: Roster) -> list[StoredBallot]:
    stored: list[StoredBallot] = []
    try:
        for ballot in ballots:
            stored.append(_stored(ballot, roster))
    except InvalidError as error:
        raise error.within(f"{field}[{len(stored)}]") from None
    return stored


def _stored(ballot: Ballot, roster: Roster) -> StoredBallot:
    stored = StoredBallot(
        voter_id=ballot.voter_id, count=ballot.count, fallible=ballot.fallible, offered=len(roster)
    )
    if extras := ballot.extra_alternatives:
        field = "extra_alternatives"
        if not roster.attributes:
            raise InvalidError(field, "need a poll with attributes")
        check_alternatives(field, extras, limits.POLL_ALTERNATIVES)
        if clash := next((extra.id for extra in extras if extra.id in roster.numbers), None):
            raise InvalidError(field, f"{quote(clash)} is one of the poll's own")
        set_extras(stored, extras, values_of(field, roster.attributes, extras))
        roster = Roster([*roster.alternatives, *extras], roster.withdrawn)
    stored.statements.extend(ballot_tokens(ballot, roster))
    if ballot.HasField("reviewed_ranking"):
        try:
            stored.reviewed.extend(ranking_tokens(ballot.reviewed_ranking, roster))
        except InvalidError as error:
            raise error.within("reviewed_ranking") from None
    return stored


def set_extras(ballot: StoredBallot, extras: Sequence[Alternative], values: Floats) -> None:
    ballot.extras.extend(map(bare, extras))
    ballot.values = values.astype("<f8").tobytes()


def extra_values(ballot: StoredBallot, roster: Roster) -> Floats:
    return np.frombuffer(ballot.values, "<f8").reshape(-1, len(roster.attributes))


def all_values(ballot: StoredBallot, roster: Roster) -> Floats:
    """The attribute values of a ballot's alternatives, by its own numbers."""
    own = (
        roster.values.take(ballot.members, 0) if ballot.members else roster.values[: ballot.offered]
    )
    return np.concatenate((own, extra_values(ballot, roster)))


def cast_ballots(entry: Entry) -> Iterator[tuple[StoredBallot, Sequence[int]]]:
    """An entry's ballots, if they are cast, each with what its voter said. Never a guess."""
    if not entry.HasField("session"):
        yield from ((ballot, ballot.statements) for ballot in entry.ballots)
    elif entry.session.state == SESSION_STATE_DONE and not entry.session.blank:
        ballot = entry.ballots[0]
        yield ballot, entry.session.result if entry.session.exact else ballot.statements


def members_of(ballot: StoredBallot) -> Sequence[int]:
    """The poll's numbers for the ballot's first alternatives. Its extras come after them."""
    return ballot.members or range(ballot.offered)


def alternative_of(ballot: StoredBallot, roster: Roster, number: int) -> Alternative:
    """The alternative that a ballot knows by this number."""
    members = members_of(ballot)
    if number < len(members):
        return roster.alternatives[members[number]]
    extra = number - len(members)
    if not ballot.values:
        return ballot.extras[extra]
    return described(ballot.extras[extra], roster.attributes, extra_values(ballot, roster)[extra])


def ids_of(ballot: StoredBallot, roster: Roster) -> list[str]:
    """The ids of a ballot's alternatives, by its own numbers."""
    known = roster.ids
    own = [known[number] for number in ballot.members] or known[: ballot.offered]
    return own + [extra.id for extra in ballot.extras]


def to_ranking(statement: Sequence[int], ids: Sequence[str], on_offer: Sequence[str]) -> Ranking:
    """A ranking, as it reads to someone who takes `on_offer` for the alternatives on offer."""
    tiers, last = say.groups(statement), statement[-1]
    offered: Sequence[str] = ()
    if last & say.LINK_MASK == say.REST:
        offered = ids[: last >> say.LINK_BITS]
    elif last & say.LINK_MASK == say.BESIDE:
        offered = [ids[number] for number in sorted(n for tier in tiers for n in tier)]
        tiers.pop()
    ranking = Ranking(alternative_ids=[ids[number] for tier in tiers for number in tier])
    if len(tiers) < len(ranking.alternative_ids):
        for tier in tiers:
            ranking.ranks.extend([len(ranking.ranks) + 1] * len(tier))
    if offered:
        ranking.unranked = UNRANKED_WORSE
        ranking.offered_ids.extend(offered if offered != on_offer else ())
    elif len(ranking.alternative_ids) != len(on_offer) or ids != on_offer:
        ranking.unranked = UNRANKED_UNKNOWN
    return ranking


def to_ballot(stored: StoredBallot, said: Sequence[int], roster: Roster) -> Ballot:
    """A ballot as it was cast, alternatives that were since withdrawn included."""
    ids, on_offer = ids_of(stored, roster), roster.offered_ids
    ballot = Ballot(
        voter_id=stored.voter_id
        or (stored.erased_voter_id and f"erased-{stored.erased_voter_id.hex()}")
        or "",
        count=stored.count or 1,
        fallible=stored.fallible,
        sequence=stored.sequence,
    )
    extras = range(len(ids) - len(stored.extras), len(ids))
    ballot.extra_alternatives.extend(alternative_of(stored, roster, number) for number in extras)
    if extras:
        on_offer = [*on_offer, *ids[extras.start :]]
    if stored.reviewed:
        ballot.reviewed_ranking.CopyFrom(to_ranking(stored.reviewed, ids, on_offer))
    for statement in say.split(said):
        links = [token & say.LINK_MASK for token in statement]
        if links[0] == say.RANKING and (say.BESIDE, say.BELOW) not in pairwise(links):
            if stored.fallible:
                _choices_to_rankings(ballot)
            ballot.rankings.append(to_ranking(statement, ids, on_offer))
        elif links[0] != say.SKIP:
            # A choice, or a best and a worst: the best beats all, and each other beats the worst.
            groups = [[ids[number] for number in group] for group in say.groups(statement)]
            # A count weighs fallible pairs by how often they are stated, so none may be added.
            shown = [id_ for group in groups[: 2 if stored.fallible else 3] for id_ in group]
            ballot.choices.add(offered_ids=shown, chosen_ids=groups[0])
            for middle in groups[1] if len(groups) == 3 else ():
                ballot.choices.add(offered_ids=[middle, *groups[2]], chosen_ids=[middle])
    return ballot


def _choices_to_rankings(ballot: Ballot) -> None:
    """Keeps a session's answers in order, as a ballot's rankings are read before its choices."""
    for choice in ballot.choices:
        best, *others = choice.offered_ids
        for other in others:
            ballot.rankings.add(alternative_ids=[best, other], unranked=UNRANKED_UNKNOWN)
    del ballot.choices[:]
