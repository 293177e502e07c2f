"""A file's ballots in a small form, and the messages that are made from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from askless.text import counted
from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Alternative, Ballot
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Attribute, BallotMode
from askless_service.app.runtime.limits import LUCE_ALTERNATIVES
from askless_service.formats.orders import CHOICE, split_answers, unpack

if TYPE_CHECKING:
    from askless_service.app.ballots.profiles import Profiles

# A record is one ballot without its voter, count and tags. It starts with a letter for its kind.
# After WORSE, UNKNOWN and UNASKED come a digit for its marks and an order, and after ANSWERS that
# digit and any number of answers. PARTS is followed by the number of its parts and the number of
# each, as characters, and then by the rest of the serialised message in Latin-1.
Record = str
WORSE, UNKNOWN, UNASKED, ANSWERS, PARTS = "wuaqp"
ELICITED, FALLIBLE = 1, 2
Tags = tuple[tuple[str, str], ...]

# Enough for every pair of 300 alternatives, and at most a few tens of megabytes.
CACHED_ANSWERS = 100_000


@dataclass
class FileBallots:
    """A file's ballots, made into messages afresh on each pass. Its length counts messages."""

    ids: dict[str, str] = field(default_factory=dict)
    named: list[tuple[str, Record, Tags]] = field(default_factory=list)
    anonymous: dict[Record | tuple[Record, Tags], int] = field(default_factory=dict)
    """How many cast each record, which has its tags beside it only if there are any."""
    parts: list[bytes] = field(default_factory=list)
    """Serialised messages of one statement each. Joined, they are a message of them all."""

    def __post_init__(self) -> None:
        self._part_of = lru_cache(CACHED_ANSWERS)(self._serialised)

    def __len__(self) -> int:
        return len(self.named) + len(self.anonymous)

    def __iter__(self) -> Iterator[Ballot]:
        for record, count, voter, tags in self.records():
            ballot = self._message(record, tags)
            if voter:
                ballot.voter_id = voter
            else:
                ballot.count = count
            yield ballot

    def records(self) -> Iterator[tuple[Record, int, str, Tags]]:
        """Each record with its count, its voter and its tags."""
        for voter, record, tags in self.named:
            yield record, 1, voter, tags
        for key, count in self.anonymous.items():
            yield (key, count, "", ()) if isinstance(key, str) else (key[0], count, "", key[1])

    def _message(self, record: Record, tags: Tags) -> Ballot:
        kind = record[0]
        if kind == PARTS:
            end = 2 + ord(record[1])
            parts = [self.parts[ord(number)] for number in record[2:end]]
            return Ballot.FromString(b"".join(parts) + record[end:].encode("latin-1"))
        if kind == ANSWERS:
            ballot = Ballot.FromString(b"".join(map(self._part_of, split_answers(record))))
        else:
            ballot = Ballot()
            if order := record[2:]:
                self._add_ranking(ballot, order, kind)
        if marks := int(record[1]):
            ballot.elicited, ballot.fallible = bool(marks & ELICITED), bool(marks & FALLIBLE)
        for name, value in tags:
            ballot.tags[name] = value
        return ballot

    def _serialised(self, answer: str) -> bytes:
        kind, order, ballot = answer[0], answer[1:], Ballot()
        if kind == CHOICE:
            # Sorted, so that the order of the offer does not give the answer away.
            offered = sorted([self.ids[code] for code in order])
            ballot.choices.add(offered_ids=offered, chosen_ids=[self.ids[order[0]]])
        else:
            self._add_ranking(ballot, order, UNKNOWN)
        return ballot.SerializeToString()

    def _add_ranking(self, ballot: Ballot, order: str, kind: str) -> None:
        ids, ranks = unpack(order, self.ids)
        ranking = ballot.rankings.add(alternative_ids=ids, ranks=ranks)
        if len(ids) < len(self.ids):
            ranking.unranked = UNRANKED_WORSE if kind == WORSE else UNRANKED_UNKNOWN
            if kind == UNASKED:
                offered = sorted(set(self.ids.values()).difference(ids[:-1]))
                ballot.choices.add(offered_ids=offered, chosen_ids=ids[-1:])


@dataclass(frozen=True)
class BallotFile:
    title: str
    alternatives: list[Alternative]
    attributes: list[Attribute]
    """What describes the alternatives. Only JSON Lines has any."""
    ballots: FileBallots
    blank: int
    """How many voters ranked nothing. They are not among `ballots`."""
    summary: str
    """How the file was read, in one line to show to the user."""
    notes: list[str]
    """What was left out or taken for granted, in sentences to show to the user."""
    withdrawn: list[Alternative]
    """Those that ballots may mention, but that are in no result. Only JSON Lines has any."""
    ballot_mode: BallotMode
    seats: int
    """How many are to be elected, or 0 if the file does not say. Only BLT does."""

    def profiles(self, *, may_conflict: bool = False, unfinished: bool = False) -> "Profiles":
        """What a poll with these ballots would count and fit. See `profiles_of`."""
        # Reading a file to send it should not wait for the engine to load.
        from askless_service.app.ballots.profiles import profiles_of
        from askless_service.app.polls.roster import Roster, check_alternatives

        check_alternatives("alternatives", self.alternatives, LUCE_ALTERNATIVES)
        roster = Roster.as_listed(self.alternatives, self.withdrawn, self.attributes)
        accumulates = self.ballot_mode == BALLOT_MODE_ACCUMULATE
        return profiles_of(
            self.ballots,
            roster,
            accumulates=accumulates,
            may_conflict=may_conflict,
            unfinished=unfinished,
        )


def parts_record(parts: str, rest: Ballot) -> Record:
    """The record of some numbered parts and of all else that a ballot holds."""
    serialised = rest.SerializeToString(deterministic=True).decode("latin-1")
    return f"{PARTS}{chr(len(parts))}{parts}{serialised}"


def blank_note(count: int) -> list[str]:
    verb = "was" if count == 1 else "were"
    return [f"{counted(count, 'blank ballot')} {verb} left out."] if count else []


def summary_line(ballots: int, alternatives: int, how: str) -> str:
    """The line that says how a file or a frame was read."""
    return f"Read {counted(ballots, 'ballot')} on {counted(alternatives, 'alternative')} {how}."
