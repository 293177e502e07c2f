"""The end of every ballot's path: one row for each voter, over the alternatives on offer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from askless.v1.ballot_pb2 import Ballot
from askless_service.app.ballots import casting
from askless_service.app.ballots.checking import checked, read_statements
from askless_service.app.ballots.conversion import Cast, in_numbers
from askless_service.app.ballots.groups import TagColumn, TagColumnBuilder
from askless_service.app.ballots.tags import checked_tags, inherit
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState
from askless_service.app.records.records_pb2 import StoredBallot
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine.arrays import Ints
from askless_service.engine.canonical import normal_form
from askless_service.engine.profile import Profile, ProfileBuilder
from askless_service.engine.statements import ABSENT, split


class Joined(NamedTuple):
    """The `rows` that join several ballots, and all that those were `asked`, as it was asked."""

    rows: Ints
    asked: Profile


class Profiles(NamedTuple):
    """What voters `said`, which a fit reads, and the same with their reviews in place.

    The two are one object where nobody reviewed anything: `Profiles(ids, profile, profile)`.
    `tags` has the same rows as they do. It may be None if no voter has any. So has
    `unfinished`, the number of unfinished sessions in each row.
    """

    ids: Sequence[str]
    said: Profile
    counted: Profile
    tags: TagColumn | None = None
    unfinished: Ints | None = None
    joined: Joined | None = None


class Collector:
    """Makes a row of each voter's counted ballots."""

    def __init__(self, roster: Roster, accumulates: bool, unfinished: bool) -> None:
        self._roster, self._replacing, self._size = roster, not accumulates, len(roster.offered)
        # A ballot may mention alternatives that the poll gained after the roster was read.
        self._numbers = np.full(max(len(roster), 2 * limits.POLL_ALTERNATIVES), -1)
        self._numbers[roster.offered] = np.arange(self._size)
        self.said, self._reviewed = ProfileBuilder(self._size), ProfileBuilder(self._size)
        self._reviewed_rows: list[int] = []
        self._asked, self._joined_rows = ProfileBuilder(self._size), list[int]()
        self.tags = TagColumnBuilder()
        self._unfinished: dict[int, int] | None = {} if unfinished else None

    def add(self, ballots: list[Cast]) -> None:
        if len(ballots) > 1:
            ballots = [one for at, one in enumerate(ballots) if not self._went_on(ballots, at)]
        (first, said), count = ballots[0], ballots[0][0].count or 1
        if self._unfinished is not None and (first.unfinished or len(ballots) > 1):
            self._unfinished[len(self.said)] = count * sum(one.unfinished for one, _ in ballots)
            # A ballot inherits tags when it is cast, which some of these were not.
            for (earlier, _), (later, _) in pairwise(ballots):
                inherit(later, earlier)
        self.tags.add(ballots[-1][0].tags)
        if len(ballots) == 1 and not first.reviewed:
            same = not (self._roster.withdrawn or first.members or first.extras)
            same &= first.offered <= self._size
            tokens = list(said[:]) if same else in_numbers(first, said, self._numbers)
            self.said.add(tokens, count, first.fallible, first.elicited)
            return
        elicited = any(ballot.elicited for ballot, _ in ballots)
        if len(ballots) > 1:
            asked = (in_numbers(*_as_reviewed(*cast), self._numbers) for cast in ballots)
            self._joined_rows.append(len(self.said))
            self._asked.add(list(chain.from_iterable(asked)), count)
        if any(ballot.reviewed for ballot, _ in ballots):
            tokens, fallible = self._joined([_as_reviewed(*cast) for cast in ballots])
            self._reviewed_rows.append(len(self.said))
            self._reviewed.add(tokens, count, fallible, elicited)
        tokens, fallible = self._joined(ballots)
        self.said.add(tokens, count, fallible, elicited)

    def _went_on(self, ballots: list[Cast], at: int) -> bool:
        """Whether a ballot is fallible and unfinished, and the next cast one has all its answers.

        That is one session, added before and after it ended, and repeats would pass for checks.
        """
        if not (ballots[at][0].unfinished and ballots[at][0].fallible):
            return False
        cast = next((one for one in ballots[at + 1 :] if not one[0].unfinished), None)
        return cast is not None and self._answers(ballots[at]) <= self._answers(cast)

    def _answers(self, cast: Cast) -> Counter[tuple[int, ...]]:
        return Counter(map(tuple, split(in_numbers(*cast, self._numbers))))

    def _joined(self, ballots: list[Cast]) -> tuple[list[int], bool]:
        # It needs the posteriors, which no other source of a profile should wait for.
        from askless_service.engine.revotes import combine

        said = [(in_numbers(*cast, self._numbers), cast[0].fallible) for cast in ballots]
        if len(said) == 1:
            return said[0]
        # A listed ballot has lost the order of its answers, and must be joined the same.
        said = [(normal_form(tokens, self._size, fallible), fallible) for tokens, fallible in said]
        return combine([one for one in said if one[0]], self._size, replacing=self._replacing)

    def build(self) -> Profiles:
        said = counted = without_absent(self.said.build())
        if self._reviewed_rows:
            counted = said.replacing(np.array(self._reviewed_rows), self._reviewed.build())
        unfinished = None
        if self._unfinished and any(self._unfinished.values()):
            unfinished = np.zeros(len(said), np.int64)
            unfinished[list(self._unfinished)] = list(self._unfinished.values())
        joined = None
        if self._joined_rows:
            joined = Joined(np.array(self._joined_rows), without_absent(self._asked.build()))
        tags = self.tags.build()
        return Profiles(self._roster.offered_ids, said, counted, tags, unfinished, joined)


def without_absent(stored: Profile) -> Profile:
    """Stored ballots as a Profile must have them, with no token that is ABSENT."""
    return stored.renumbered(np.arange(stored.size)) if (stored.links() >> ABSENT).any() else stored


def _as_reviewed(ballot: StoredBallot, said: Sequence[int]) -> Cast:
    if not ballot.reviewed:
        return ballot, said
    trusted = StoredBallot(offered=ballot.offered, members=ballot.members, extras=ballot.extras)
    return trusted, ballot.reviewed


def profile_of_voters(poll: PollState, voters: Iterable[list[Cast]]) -> Profile:
    """The row that a tally counts for each voter's ballots. Without any, it is blank."""
    collector = Collector(poll.roster, poll.accumulates, False)
    for ballots in voters:
        collector.add(ballots or [(StoredBallot(), [])])
    return collector.build().counted


def profiles_of(
    ballots: Iterable[Ballot],
    roster: Roster,
    *,
    accumulates: bool = False,
    may_conflict: bool = False,
    unfinished: bool = False,
) -> Profiles:
    """Those that a poll would have with these ballots. InvalidError names the first bad one.

    A ballot that contradicts itself is refused or, if ballots `may_conflict`, taken as fallible.
    """
    return _collect(ballots, roster, accumulates, may_conflict, unfinished)[0]


def voters_of(
    ballots: Iterable[Ballot], roster: Roster, *, accumulates: bool
) -> tuple[Profiles, list[str]]:
    """The profiles of the cast ballots, and the voter of each row: empty if anonymous."""
    profiles, named = _collect(ballots, roster, accumulates, False, False)
    return profiles, [""] * (len(profiles.counted) - len(named)) + named


def _collect(
    ballots: Iterable[Ballot],
    roster: Roster,
    accumulates: bool,
    may_conflict: bool,
    unfinished: bool,
) -> tuple[Profiles, list[str]]:
    """The profiles, and the named voters, whose rows come last."""
    collector = Collector(roster, accumulates, unfinished)
    named, at = dict[str, list[StoredBallot]](), 0
    # Without these, a plain anonymous ballot is a row as it stands.
    direct = not (roster.withdrawn or roster.attributes)
    try:
        for at, ballot in enumerate(ballots):  # noqa: B007
            if direct and not (
                ballot.voter_id
                or ballot.unfinished
                or ballot.extra_alternatives
                or ballot.HasField("reviewed_ranking")
            ):
                tokens, fallible, elicited = read_statements(
                    ballot, roster, may_conflict=may_conflict
                )
                collector.said.add(tokens, ballot.count or 1, fallible, elicited)
                collector.tags.add(checked_tags(tags) if (tags := ballot.tags) else b"")
                continue
            stored = checked(ballot, roster, may_conflict=may_conflict)
            if stored.unfinished and not unfinished:
                continue
            if stored.voter_id:
                named.setdefault(stored.voter_id, []).append(stored)
            else:
                collector.add([(stored, stored.statements)])
    except InvalidError as error:
        raise error.within(f"ballots[{at}]") from None
    for own in named.values():
        cast = casting.in_casting_order(own, own)
        for earlier, later in pairwise(one for one in cast if not one.unfinished):
            inherit(later, earlier)
        cast = casting.counted(cast, [one.amends for one in cast], accumulates)
        collector.add([(one, one.statements) for one in cast])
    return collector.build(), list(named)
