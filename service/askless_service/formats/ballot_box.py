"""Where every reader puts what it finds."""

from collections import Counter

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, BALLOT_MODE_REPLACE, Attribute, BallotMode
from askless_service.app.runtime.limits import (
    BALLOT_COUNT,
    LUCE_ALTERNATIVES,
    NAMED_VOTERS_IN_AN_IMPORT,
)
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import (
    ANSWERS,
    ELICITED,
    FALLIBLE,
    UNASKED,
    UNKNOWN,
    WORSE,
    BallotFile,
    FileBallots,
    Record,
    Tags,
    summary_line,
)
from askless_service.formats.names import clean, folded, make_distinct
from askless_service.formats.options import End, LeftOut
from askless_service.formats.orders import OVERVOTE, TIE, code_of, first_mentions
from askless_service.formats.source import Source
from askless_service.formats.spellings import looks_like_an_id, told_apart

LEFT_OUT_UNSAID = (
    "this ballot leaves alternatives out, and the file does not say what that means. "
    "Add --unranked worse if they rank below the rest, as in an election, "
    "or --unranked unknown if the voter said nothing of them, as in a survey"
)

_KINDS: dict[End | None, str] = {"unknown": UNKNOWN, "unasked": UNASKED}
_TWICE = "Ballots that rank an alternative twice, where its first mention counts"
_REPLACED = "Rows that a later row of the same voter replaces"
_OVERVOTES = {
    "skip": "Ballots with an overvote, whose rank is passed over (see --overvote stop)",
    "stop": "Ballots with an overvote, at which they end",
}


class BallotBox:
    """Checks and merges ballots as a reader adds them. A bad one raises a ValueError."""

    def __init__(self, source: Source) -> None:
        self.title = ""
        self.how = ""
        """The end of the line that says how the file was read."""
        self.attributes: list[Attribute] = []
        self.alternatives: dict[str, Alternative] = {}
        self.withdrawn: list[Alternative] = []
        self.ballot_mode: BallotMode | None = None
        self.seats = 0
        self.unranked: LeftOut | None = source.options.unranked
        """What it means to be left out, on a ballot that does not say."""
        self.hand_marked = False
        """Whether the ballots are as voters marked them, and so may name one alternative twice."""
        self.noted = Counter[str]()
        """How often each thing happened that the user should hear of."""
        self.ballots = FileBallots()
        self._source = source
        self._codes: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._blank = 0
        # For each size of ranking that is silent on what it leaves out, the first line with one.
        self._silent: dict[int, int] = {}

    def declare(self, alternative: Alternative) -> str:
        """The code of a new alternative, even if another has its name."""
        if len(self.alternatives) == LUCE_ALTERNATIVES:
            raise ValueError(f"the alternatives are past the limit of {LUCE_ALTERNATIVES:,}")
        code = code_of(len(self.alternatives))
        self.alternatives[code] = alternative
        self._codes.setdefault(alternative.id, code)
        self._spellings.setdefault(folded(alternative.id), code)
        return code

    def mention(self, name: str) -> str:
        """The code of the alternative with this name. A new one is declared.

        Each spelling has a code of its own until the whole file shows which are one.
        """
        if name not in self._codes:
            if not (id_ := clean(name)):
                raise ValueError("an alternative has no name")
            if id_ not in self._codes:
                code = self.declare(Alternative(id=id_))
                if code not in self._spellings[folded(id_)]:
                    self._spellings[folded(id_)] += code
            self._codes[name] = self._codes[id_]
        return self._codes[name]

    def add(
        self,
        order: str,
        count: int = 1,
        unranked: End | None = None,
        voter: str = "",
        tags: Tags = (),
        *,
        elicited: bool = False,
        fallible: bool = False,
    ) -> None:
        """Add a ranking. `unranked` is what the ballot itself says of the rest."""
        codes = order.replace(TIE, "")
        if len(set(codes)) < len(codes) or OVERVOTE in codes:
            order = self.mended(order, count)
            codes = order.replace(TIE, "")
        unranked = unranked or self.unranked
        if not unranked and codes and count:
            self._silent.setdefault(len(codes), self._source.line)
        head = f"{_KINDS.get(unranked, WORSE)}{ELICITED * elicited + FALLIBLE * fallible}"
        self.add_record(head + order if order or elicited else "", count, voter, tags)

    def mended(self, order: str, count: int) -> str:
        """The order that counts of one with overvotes or repeats, which `count` voters cast."""
        if OVERVOTE in order:
            rule = self._source.options.overvote or "skip"
            self.noted[_OVERVOTES[rule]] += count
            if rule == "stop":
                order = order.partition(OVERVOTE)[0].removesuffix(TIE)
        codes = order.replace(TIE, "").replace(OVERVOTE, "")
        if len(set(codes)) < len(codes):
            if not self.hand_marked:
                twice = self.alternatives[Counter(codes).most_common(1)[0][0]]
                raise ValueError(f"{quoted(twice.id)} is ranked twice")
            self.noted[_TWICE] += count
        return first_mentions(order, without=OVERVOTE * (OVERVOTE in order))

    def add_answers(
        self,
        answers: str,
        count: int = 1,
        voter: str = "",
        tags: Tags = (),
        *,
        elicited: bool = True,
        fallible: bool = True,
    ) -> None:
        """Add one ballot of any number of answers, joined."""
        head = f"{ANSWERS}{ELICITED * elicited + FALLIBLE * fallible}"
        self.add_record(answers and head + answers, count, voter, tags)

    def add_record(self, record: Record, count: int, voter: str, tags: Tags = ()) -> None:
        if not 0 <= count <= BALLOT_COUNT:
            raise ValueError(f"the count {count} is not between 0 and {BALLOT_COUNT:,}")
        if voter and count > 1:
            raise ValueError(f"voter {quoted(voter)} is one person, but has the count {count}")
        if not record:
            self._blank += count
        elif voter and count:
            self.ballots.named.append((voter, record, tags))
        elif count:
            key, counts = (record, tags) if tags else record, self.ballots.anonymous
            counts[key] = counts.get(key, 0) + count

    def limit_named_voters(self) -> None:
        """Make all voters anonymous if there are more than an import can name.

        In a table a voter's last row is all that counts, so no other is kept.
        """
        named = self.ballots.named
        last = {ballot[0]: ballot for ballot in named}
        self.noted[_REPLACED] = len(named) - len(last)
        if len(named) > NAMED_VOTERS_IN_AN_IMPORT:
            named[:] = last.values()
        last.clear()
        if len(named) > NAMED_VOTERS_IN_AN_IMPORT:
            self._source.notes.append(
                f"Over {NAMED_VOTERS_IN_AN_IMPORT:,} voters: all are read as anonymous."
            )
            named.reverse()
            while named:
                _, record, tags = named.pop()
                self.add_record(record, 1, "", tags)

    def close(self) -> BallotFile:
        """The finished file, once the checks that need all of it have passed."""
        self._merge_spellings()
        alternatives = list(self.alternatives.values())
        if not alternatives and not self.attributes:
            raise self._source.error("it holds no alternatives and no ballots", 0)
        if lines := [line for size, line in self._silent.items() if size < len(alternatives)]:
            raise self._source.error(LEFT_OUT_UNSAID, min(lines))
        make_distinct(alternatives)
        self.ballots.ids = {code: alternative.id for code, alternative in self.alternatives.items()}
        cast = len({ballot[0] for ballot in self.ballots.named}) + sum(
            self.ballots.anonymous.values()
        )
        implied = self.unranked and not self._source.options.unranked
        assumed = f"; those unranked are {self.unranked}" if implied else ""
        usual = BALLOT_MODE_ACCUMULATE if self.attributes else BALLOT_MODE_REPLACE
        return BallotFile(
            clean(self.title) or self._source.path.stem,
            alternatives,
            self.attributes,
            self.ballots,
            self._blank,
            summary_line(cast, len(alternatives), self.how + assumed),
            self._source.notes + [f"{what}: {n:,}." for what, n in self.noted.items() if n],
            self.withdrawn,
            self.ballot_mode or usual,
            self.seats,
        )

    def _merge_spellings(self) -> None:
        """Make `Tim` and `TIM` one, spelt as first seen, unless the file tells them apart."""
        if not (groups := [codes for codes in self._spellings.values() if len(codes) > 1]):
            return
        apart, merged = told_apart(groups, self.ballots), {}
        for codes in groups:
            first, *others = names = [self.alternatives[code].id for code in codes]
            if codes in apart or any(map(looks_like_an_id, names)):
                self._source.notes.append(f"{quoted(*names)} are read as different alternatives.")
                continue
            self._source.notes += [f"{quoted(name)} is read as {quoted(first)}." for name in others]
            for code in codes[1:]:
                merged[ord(code)] = codes[0]
                del self.alternatives[code]
        if not merged:
            return
        old, self.ballots, self.hand_marked = self.ballots, FileBallots(), True
        for record, count, voter, tags in old.records():
            order = record[2:].translate(merged)
            if record[0] != ANSWERS and order != record[2:]:
                order = self.mended(order, count)
            self.add_record(record[:2] + order, count, voter, tags)
