"""Where every reader puts what it finds, and from which the messages are made."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Alternative, Ballot
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, BALLOT_MODE_REPLACE, Attribute, BallotMode
from askless_service.app.runtime.limits import (
    BALLOT_COUNT,
    LUCE_ALTERNATIVES,
    NAMED_VOTERS_IN_AN_IMPORT,
)
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded, make_distinct
from askless_service.formats.options import End
from askless_service.formats.orders import TIE, code_of, unpack
from askless_service.formats.source import Source

if TYPE_CHECKING:
    from askless_service.app.ballots.profiles import Profiles

LEFT_OUT_UNSAID = (
    "this ballot leaves alternatives out, and the file does not say what that means. "
    "Add --unranked worse if they rank below the rest, as in an election, "
    "or --unranked unknown if the voter said nothing of them, as in a survey"
)

# A record is one ballot without its voter and count: a serialised message, or a letter for its
# kind, a digit for its marks and an order (after _PAIRS, any number of orders of two).
Record = str | bytes
_WORSE, _UNKNOWN, _UNASKED, _PAIRS = "wuap"
_KINDS: dict[End | None, str] = {"unknown": _UNKNOWN, "unasked": _UNASKED}
_ELICITED, _FALLIBLE = 1, 2


@dataclass(frozen=True)
class FileBallots:
    """A file's ballots, made into messages afresh on each pass. Its length counts messages."""

    _ids: dict[str, str]
    _named: list[tuple[str, Record]]
    _counts: dict[Record, int]

    def __len__(self) -> int:
        return len(self._named) + len(self._counts)

    def __iter__(self) -> Iterator[Ballot]:
        for voter, record in self._named:
            ballot = self._message(record)
            ballot.voter_id = voter
            yield ballot
        for record, count in self._counts.items():
            ballot = self._message(record)
            ballot.count = count
            yield ballot

    def _message(self, record: Record) -> Ballot:
        if isinstance(record, bytes):
            return Ballot.FromString(record)
        kind, marks, orders, ballot = record[0], int(record[1]), record[2:], Ballot()
        if marks:
            ballot.elicited, ballot.fallible = bool(marks & _ELICITED), bool(marks & _FALLIBLE)
        if kind != _PAIRS:
            if orders:
                self._add_ranking(ballot, orders, kind)
            return ballot
        codes = iter(orders)
        for first, second in zip(codes, codes, strict=True):
            if second == TIE:
                self._add_ranking(ballot, first + TIE + next(codes), _UNKNOWN)
            else:
                # Sorted, so that the order of the offer does not give the answer away.
                offered = sorted((self._ids[first], self._ids[second]))
                ballot.choices.add(offered_ids=offered, chosen_ids=[self._ids[first]])
        return ballot

    def _add_ranking(self, ballot: Ballot, order: str, kind: str) -> None:
        ids, ranks = unpack(order, self._ids)
        ranking = ballot.rankings.add(alternative_ids=ids, ranks=ranks)
        if len(ids) < len(self._ids):
            ranking.unranked = UNRANKED_WORSE if kind == _WORSE else UNRANKED_UNKNOWN
            if kind == _UNASKED:
                offered = sorted(set(self._ids.values()).difference(ids[:-1]))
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
    notes: list[str]
    """What was left out or taken for granted, in sentences to show to the user."""
    withdrawn: list[Alternative]
    """Those that ballots may mention, but that are in no result. Only JSON Lines has any."""
    ballot_mode: BallotMode
    seats: int
    """How many are to be elected, or 0 if the file does not say. Only BLT does."""

    def profiles(self, *, may_conflict: bool = False) -> "Profiles":
        """What a poll with these ballots would count and fit. See `profiles_of`."""
        # Reading a file to send it should not wait for the engine to load.
        from askless_service.app.ballots.profiles import profiles_of
        from askless_service.app.polls.roster import Roster, check_alternatives

        check_alternatives("alternatives", self.alternatives, LUCE_ALTERNATIVES)
        roster = Roster.as_listed(self.alternatives, self.withdrawn, self.attributes)
        accumulates = self.ballot_mode == BALLOT_MODE_ACCUMULATE
        return profiles_of(self.ballots, roster, accumulates=accumulates, may_conflict=may_conflict)


class BallotBox:
    """Checks and merges ballots as a reader adds them. A bad one raises a ValueError."""

    def __init__(self, source: Source) -> None:
        self.title = ""
        self.attributes: list[Attribute] = []
        self.alternatives: dict[str, Alternative] = {}
        self.withdrawn: list[Alternative] = []
        self.ballot_mode: BallotMode | None = None
        self.seats = 0
        self._source = source
        self._codes: dict[str, str] = {}
        self._folded_codes: dict[str, str] = {}
        self._named: list[tuple[str, Record]] = []
        self._counts: dict[Record, int] = {}
        self._blank = 0
        # For each size of ranking that is silent on what it leaves out, the first line with one.
        self._silent: dict[int, int] = {}

    def declare(self, alternative: Alternative) -> str:
        """The code of a new alternative, even if another has its name."""
        code = code_of(len(self.alternatives))
        self.alternatives[code] = alternative
        self._codes.setdefault(alternative.id, code)
        self._folded_codes.setdefault(folded(alternative.id), code)
        return code

    def mention(self, name: str) -> str:
        """The code of the alternative with this name, however typed. A new one is declared."""
        if name not in self._codes:
            if not (id_ := clean(name)):
                raise ValueError("an alternative has no name")
            if id_ not in self._codes and (code := self._folded_codes.get(folded(id_))):
                known = self.alternatives[code].id
                self._source.notes.append(f"{quoted(id_)} is read as {quoted(known)}.")
                self._codes[id_] = code
            self._codes[name] = self._codes.get(id_) or self.declare(Alternative(id=id_))
        return self._codes[name]

    def add(
        self,
        order: str,
        count: int = 1,
        unranked: End | None = None,
        voter: str = "",
        *,
        elicited: bool = False,
        fallible: bool = False,
    ) -> None:
        """Add a ranking. `unranked` is what the file itself says of the rest."""
        codes = order.replace(TIE, "")
        if len(set(codes)) < len(codes):
            twice = self.alternatives[Counter(codes).most_common(1)[0][0]]
            raise ValueError(f"{quoted(twice.id)} is ranked twice")
        unranked = unranked or self._source.options.unranked
        if not unranked and codes and count:
            self._silent.setdefault(len(codes), self._source.line)
        head = f"{_KINDS.get(unranked, _WORSE)}{_ELICITED * elicited + _FALLIBLE * fallible}"
        self.add_record(head + order if order or elicited else "", count, voter)

    def add_pairs(self, orders: str, count: int = 1, voter: str = "") -> None:
        """Add one fallible ballot, of orders of two alternatives each, joined."""
        self.add_record(orders and f"{_PAIRS}{_ELICITED + _FALLIBLE}{orders}", count, voter)

    def add_record(self, record: Record, count: int, voter: str) -> None:
        if not 0 <= count <= BALLOT_COUNT:
            raise ValueError(f"the count {count} is not between 0 and {BALLOT_COUNT:,}")
        if voter and count > 1:
            raise ValueError(f"voter {quoted(voter)} is one person, but has the count {count}")
        if not record:
            self._blank += count
        elif voter and count:
            self._named.append((voter, record))
        elif count:
            self._counts[record] = self._counts.get(record, 0) + count

    def limit_named_voters(self) -> None:
        """Make all voters anonymous if there are more than an import can name.

        In a table a voter's last row is all that counts, so no other is kept.
        """
        if len(self._named) > NAMED_VOTERS_IN_AN_IMPORT:
            self._named = list(dict(self._named).items())
        if len(self._named) > NAMED_VOTERS_IN_AN_IMPORT:
            self._source.notes.append(
                f"Over {NAMED_VOTERS_IN_AN_IMPORT:,} voters: all are read as anonymous."
            )
            self._named.reverse()
            while self._named:
                self.add_record(self._named.pop()[1], 1, "")

    def close(self) -> BallotFile:
        """The finished file, once the checks that need all of it have passed."""
        alternatives = list(self.alternatives.values())
        if not alternatives and not self.attributes:
            raise self._source.error("it holds no alternatives and no ballots", 0)
        if lines := [line for size, line in self._silent.items() if size < len(alternatives)]:
            raise self._source.error(LEFT_OUT_UNSAID, min(lines))
        make_distinct(alternatives)
        ids = {code: alternative.id for code, alternative in self.alternatives.items()}
        title = clean(self.title) or self._source.path.stem
        usual = BALLOT_MODE_ACCUMULATE if self.attributes else BALLOT_MODE_REPLACE
        return BallotFile(
            title,
            alternatives,
            self.attributes,
            FileBallots(ids, self._named, self._counts),
            self._blank,
            self._source.notes,
            self.withdrawn,
            self.ballot_mode or usual,
            self.seats,
        )
