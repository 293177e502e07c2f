"""Stored ballots: what they say, of which alternatives, and how callers see them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Alternative, Ballot, Ranking
from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app.ballots.tags import unpacked
from askless_service.app.polls.attributes import bare, described
from askless_service.app.polls.roster import Roster
from askless_service.app.records.records_pb2 import Entry, StoredBallot
from askless_service.app.runtime import heavy
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import translate

# Up to this many, a listed ranking names what was on offer, which is easier to read than what not.
_MOST_OFFERED_IDS = 100
# A byte of attribute values takes as long to describe as so many others take to handle.
_DESCRIBING_COST = 8

# A ballot, with what its voter said.
Cast = tuple[StoredBallot, Sequence[int]]


def set_extras(ballot: StoredBallot, extras: Sequence[Alternative], values: Floats) -> None:
    ballot.extras.extend(map(bare, extras))
    ballot.values = values.astype("<f8").tobytes()


def extra_values(ballot: StoredBallot, roster: Roster) -> Floats:
    """NaN for the attributes that were added after the ballot was made."""
    width, count = len(roster.attributes), len(ballot.extras)
    own = np.frombuffer(ballot.values, "<f8").reshape(count, -1 if count else width)
    if own.shape[1] >= width:
        return own[:, :width]
    return np.hstack((own, np.full((count, width - own.shape[1]), np.nan)))


def all_values(ballot: StoredBallot, roster: Roster) -> Floats:
    """The attribute values of a ballot's alternatives, by its own numbers."""
    own = (
        roster.values.take(ballot.members, 0) if ballot.members else roster.values[: ballot.offered]
    )
    return np.concatenate((own, extra_values(ballot, roster)))


def counts_unfinished(entry: Entry) -> bool:
    """Whether a session's goal is a budget or an accuracy, so that part of a ballot is expected.

    Fallible answers always have such a goal, and so does a session in a poll with a target.
    """
    goal = entry.session.settings.goal
    return bool(goal.max_questions or 0 < goal.accuracy < 1 or entry.ballots[0].fallible)


def compares_any(ballot: StoredBallot) -> bool:
    """Whether a session has an answer that is no skip."""
    return any(token & say.LINK_MASK < say.SKIP for token in ballot.statements)


def cast_ballots(entry: Entry, unfinished: bool = False) -> Iterator[Cast]:
    """An entry's ballots, if they are cast, each with what its voter said. Never a guess.

    With `unfinished`, also those that only an estimate counts, marked as such.
    """
    if not entry.HasField("session"):
        for ballot in entry.ballots:
            if unfinished or not ballot.unfinished:
                known = ballot.HasField("elicited")
                yield (ballot, ballot.statements) if known else _from_first_release(ballot)
        return
    session, ballot = entry.session, entry.ballots[0]
    if session.state != SESSION_STATE_DONE:
        if not (unfinished and counts_unfinished(entry) and compares_any(ballot)):
            return
        ballot.unfinished, ballot.amends = True, bool(ballot.voter_id)
    elif session.blank:
        return
    ballot.elicited = True
    if session.exact:
        yield ballot, session.result
    else:
        yield ballot, _as_choices(ballot) if session.settings.ask_worst else ballot.statements


def _from_first_release(ballot: StoredBallot) -> Cast:
    """A ballot that does not record whether it was elicited, with that inferred."""
    said = ballot.statements[:]
    links = {token & say.LINK_MASK for token in said}
    if say.BESIDE in links:
        said = _as_choices(ballot)
        links = {token & say.LINK_MASK for token in said}
    ballot.elicited = say.CHOICE in links or say.SKIP in links
    return ballot, said


def _as_choices(ballot: StoredBallot) -> list[int]:
    """A ballot's statements, with each pick of a best and a worst as the choices that it makes."""
    said: list[int] = []
    for statement in say.split(ballot.statements[:]):
        groups, links = say.groups(statement), [token & say.LINK_MASK for token in statement]
        if len(groups) != 3 or (say.BESIDE, say.BELOW) not in pairwise(links):
            said += statement
            continue
        best, middle, worst = groups
        # Fallible pairs weigh by how often they are stated, so none may be added.
        said += say.choice(best, middle if ballot.fallible else middle + worst)
        said += [token for other in middle for token in say.choice([other], worst)]
    return said


def members_of(ballot: StoredBallot) -> Sequence[int]:
    """The poll's numbers for the ballot's first alternatives. Its extras come after them."""
    return ballot.members or range(ballot.offered)


def in_numbers(ballot: StoredBallot, said: Sequence[int], numbers: Ints | list[int]) -> list[int]:
    """What a ballot says, with the poll's alternative i called `numbers[i]`, or left out if -1."""
    own = np.asarray(numbers, np.int64)[ballot.members[:] or slice(ballot.offered)]
    if ballot.extras:
        own = np.append(own, np.full(len(ballot.extras), -1))
    renamed: list[int] = translate(np.array(said[:], np.int64), own, ballot.fallible).tolist()
    return renamed


def all_said(ballots: Sequence[Cast], numbers: Ints) -> tuple[list[int], bool]:
    """One voter's statements in a row, renumbered as by `in_numbers`, and whether any may err."""
    tokens = [token for ballot, said in ballots for token in in_numbers(ballot, said, numbers)]
    return tokens, any(ballot.fallible for ballot, _ in ballots)


def alternative_of(ballot: StoredBallot, roster: Roster, number: int) -> Alternative:
    """The alternative that a ballot knows by this number."""
    members = members_of(ballot)
    if number < len(members):
        return roster.alternatives[members[number]]
    extra = number - len(members)
    if not ballot.values:
        return ballot.extras[extra]
    heavy.check(size=_DESCRIBING_COST * len(ballot.values))
    return described(ballot.extras[extra], roster.attributes, extra_values(ballot, roster)[extra])


def ids_of(ballot: StoredBallot, roster: Roster) -> list[str]:
    """The ids of a ballot's alternatives, by its own numbers."""
    known = roster.ids
    own = [known[number] for number in ballot.members] or known[: ballot.offered]
    return own + [extra.id for extra in ballot.extras]


def to_ranking(
    statement: Sequence[int], ids: Sequence[str], on_offer: Sequence[str], known: Sequence[str] = ()
) -> Ranking:
    """A ranking, as it reads to someone who takes `on_offer` for the alternatives on offer.

    `known` are all that the poll has ever listed.
    """
    tiers, last, ranking = say.groups(statement), statement[-1], Ranking()
    offered: Sequence[str] = ()
    if last & say.LINK_MASK == say.REST:
        offered = ids[: last >> say.LINK_BITS]
        numbers = [t >> say.LINK_BITS for t in statement if t & say.LINK_MASK == say.ABSENT]
        short = len(offered) > _MOST_OFFERED_IDS and offered == known[: len(offered)]
        lacking = [*(ids[number] for number in numbers), *known[len(offered) :]]
        if numbers:
            cuts = pairwise([-1, *numbers, len(offered)])
            offered = [id_ for before, end in cuts for id_ in ids[before + 1 : end]]
        if short and offered != on_offer:
            ranking.offered_all_but.ids.extend(lacking)
            ranking.offered_all_but.SetInParent()
            offered = on_offer
    elif last & say.LINK_MASK == say.BESIDE:
        offered = [ids[number] for number in sorted(n for tier in tiers for n in tier)]
        tiers.pop()
    ranking.alternative_ids.extend([ids[number] for tier in tiers for number in tier])
    if len(tiers) < len(ranking.alternative_ids):
        for tier in tiers:
            ranking.ranks.extend([len(ranking.ranks) + 1] * len(tier))
    if last & say.LINK_MASK >= say.BESIDE:
        ranking.unranked = UNRANKED_WORSE
        ranking.offered_ids.extend(offered if offered != on_offer else ())
    elif len(ranking.alternative_ids) != len(on_offer) or ids != on_offer:
        ranking.unranked = UNRANKED_UNKNOWN
    return ranking


def to_ballot(stored: StoredBallot, said: Sequence[int], roster: Roster) -> Ballot:
    """A ballot as it was cast, alternatives that were since withdrawn included."""
    ids, on_offer, known = ids_of(stored, roster), roster.offered_ids, roster.ids
    ballot = Ballot(
        voter_id=stored.voter_id
        or (stored.erased_voter_id and f"erased-{stored.erased_voter_id.hex()}")
        or "",
        count=stored.count or 1,
        fallible=stored.fallible,
        sequence=stored.sequence,
        elicited=stored.elicited,
        amends=stored.amends,
        unfinished=stored.unfinished,
        tags=unpacked(stored.tags),
    )
    extras = range(len(ids) - len(stored.extras), len(ids))
    ballot.extra_alternatives.extend(alternative_of(stored, roster, number) for number in extras)
    if extras:
        on_offer, known = [*on_offer, *ids[extras.start :]], [*known, *ids[extras.start :]]
    if stored.reviewed:
        ballot.reviewed_ranking.CopyFrom(to_ranking(stored.reviewed, ids, on_offer, known))
    for statement in say.split(said):
        if (kind := statement[0] & say.LINK_MASK) == say.RANKING:
            ballot.rankings.append(to_ranking(statement, ids, on_offer, known))
            continue
        shown = [ids[token >> say.LINK_BITS] for token in statement]
        if kind == say.SKIP:
            ballot.skips.add(offered_ids=shown)
        else:
            ballot.choices.add(offered_ids=shown, chosen_ids=shown[: len(say.groups(statement)[0])])
    return ballot
