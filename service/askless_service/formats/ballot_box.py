"""Where every reader puts what it finds, and from which the messages are made."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Alternative, Ballot
from askless.v1.poll_pb2 import Attribute
from askless_service.app.runtime.limits import NAMED_VOTERS_IN_AN_IMPORT
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded, make_distinct
from askless_service.formats.options import LeftOut
from askless_service.formats.orders import TIE, code_of, unpack
from askless_service.formats.source import Source

# The service takes no larger count, and only here can the error name the line.
MAX_COUNT = 10**10
LEFT_OUT_UNSAID = (
    "this ballot leaves alternatives out, and the file does not say what that means. "
    "Add --unranked worse if they rank below the rest, as in an election, "
    "or --unranked unknown if the voter said nothing of them, as in a survey"
)

# A record is one ballot without its voter and count: a serialised message, or one of these
# letters followed by an order (after _PAIRS, by any number of orders of two).
Record = str | bytes
_WORSE, _UNKNOWN, _PAIRS = "w", "u", "p"


@dataclass(frozen=True)
class Ballots:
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
        kind, orders, ballot = record[0], record[1:], Ballot()
        if kind != _PAIRS:
            self._add_ranking(ballot, orders, kind)
            return ballot
        ballot.fallible = True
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


@dataclass(frozen=True)
class BallotFile:
    title: str
    alternatives: list[Alternative]
    attributes: list[Attribute]
    """What describes the alternatives. Only JSON Lines has any."""
    ballots: Ballots
    blank: int
    """How many voters ranked nothing. They are not among `ballots`."""
    notes: list[str]
    """What was left out or taken for granted, in sentences to show to the user."""


class BallotBox:
    """Checks and merges ballots as a reader adds them. A bad one raises a ValueError."""

    def __init__(self, source: Source) -> None:
        self.title = ""
        self.attributes: list[Attribute] = []
        self.alternatives: dict[str, Alternative] = {}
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
        self, order: str, count: int = 1, unranked: LeftOut | None = None, voter: str = ""
    ) -> None:
        """Add a ranking. `unranked` is what the file itself says of the rest."""
        codes = order.replace(TIE, "")
        if len(set(codes)) < len(codes):
            twice = self.alternatives[Counter(codes).most_common(1)[0][0]]
            raise ValueError(f"{quoted(twice.id)} is ranked twice")
        unranked = unranked or self._source.options.unranked
        if not unranked and codes and count:
            self._silent.setdefault(len(codes), self._source.line)
        kind = _UNKNOWN if unranked == "unknown" else _WORSE
        self.add_record(order and kind + order, count, voter)

    def add_pairs(self, orders: str, count: int = 1, voter: str = "") -> None:
        """Add one fallible ballot, of orders of two alternatives each, joined."""
        self.add_record(orders and _PAIRS + orders, count, voter)

    def add_record(self, record: Record, count: int, voter: str) -> None:
        if not 0 <= count <= MAX_COUNT:
            raise ValueError(f"the count {count} is not between 0 and {MAX_COUNT:,}")
        if voter and count > 1:
            raise ValueError(f"voter {quoted(voter)} is one person, but has the count {count}")
        if not record:
            self._blank += count
        elif voter and count:
            self._named.append((voter, record))
        elif count:
            self._counts[record] = self._counts.get(record, 0) + count

    def limit_named_voters(self) -> None:
        """Make all voters anonymous if there are more than an import can name."""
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
        ballots = Ballots(ids, self._named, self._counts)
        return BallotFile(
            title, alternatives, self.attributes, ballots, self._blank, self._source.notes
        )
