"""The ballots of a file that an earlier import has added, as when an export has grown since."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from hashlib import sha256
from itertools import groupby, pairwise
from operator import itemgetter

from askless import Ballot, Choice, Client, Poll, Ranking
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, ListBallotsRequest

_PAGE_SIZE = 2000

# Only a voter's ballots can be taken out of a poll. So an anonymous unfinished ballot, which a
# later export may outdate, is added under an id with this prefix, and is compared as anonymous.
_STAND_IN = "unfinished-import-"

# A hash, which takes a fraction of the memory. It is odd where the ballot is unfinished.
_Item = int


def with_stand_ins(ballots: Iterable[Ballot], import_id: str, origin: str) -> Iterator[Ballot]:
    """The ballots, each unfinished one with a voter. The same import gives the same ids.

    The ids end with the `origin` of the overlap, if there was one.
    """
    for at, ballot in enumerate(ballots):
        if ballot.unfinished and _is_anonymous(ballot) and ballot.count <= 1:
            name = sha256(f"{at} {import_id}".encode()).hexdigest()[:24]
            ballot.voter_id = f"{_STAND_IN}{name}{origin}"
        yield ballot


def _is_anonymous(ballot: Ballot) -> bool:
    return not ballot.voter_id or (ballot.unfinished and ballot.voter_id.startswith(_STAND_IN))


class Overlap:
    """Finds the earlier imports that a file holds whole.

    It compares anonymous ballots, and each fallible answer of a named voter. A named voter's
    other ballots do no harm if repeated. `size` counts the overlap, and `others` the rest.
    `outdated` are the stand-in voters of those imports' sessions that the file does not have as
    they are. Of those, `replaced` came before an import of which the file lacks nothing, and which
    thus has their later states. `origin` names the first of those imports.
    """

    def __init__(
        self, client: Client, poll: Poll, ballots: Iterable[Ballot], *, by_tags: bool = True
    ) -> None:
        """Anonymous ballots with other tags are other ballots, if compared `by_tags`."""
        self._by_tags = by_tags
        self.tagged = False
        """Whether any anonymous ballot, of the file or of an earlier import, has tags."""
        # These voters' ballots in the poll are about to be replaced, so all must be sent again.
        self._revoting = {
            ballot.voter_id
            for ballot in (() if poll.ballot_mode == BALLOT_MODE_ACCUMULATE else ballots)
            if not (ballot.fallible or ballot.amends)
        }
        left, self._repeated = self._items(ballots, {}), Counter[_Item]()
        self.outdated: list[str] = []
        self.replaced: list[str] = []
        self.origin = ""
        for number, imported in _imports(client, poll.id) if left else ():
            stand_ins: dict[str, _Item] = {}
            earlier = self._items(imported, stand_ins)
            # An unfinished session may have gone on since, so cast ballots decide if there are any.
            deciding = [item for item in earlier if not item % 2] or earlier
            # An import of nothing else is known by the origin that it shares with this one.
            akin = self.origin and any(one.endswith(self.origin) for one in stand_ins)
            akin = akin and all(item % 2 for item in earlier)
            if akin or all(left[item] >= earlier[item] for item in deciding):
                self.origin = self.origin or f"-after-{number}"
                repeated = earlier & left
                if earlier and repeated == earlier:
                    self.replaced = self.outdated.copy()
                left.subtract(repeated)
                self._repeated.update(repeated)
                repeated.subtract(earlier)
                for voter_id, item in stand_ins.items():
                    if repeated[item] < 0:
                        repeated[item] += 1
                        self.outdated.append(voter_id)
        self.size, self.others = self._repeated.total(), left.total()

    def _items(self, ballots: Iterable[Ballot], stand_ins: dict[str, _Item]) -> Counter[_Item]:
        """What is compared of these ballots. Those with stand-in voters also go in `stand_ins`."""
        items = Counter[_Item]()
        for ballot in ballots:
            if _is_anonymous(ballot):
                items[item := self._whole(ballot)] += ballot.count or 1
                if ballot.voter_id:
                    stand_ins[ballot.voter_id] = item
                self.tagged |= bool(ballot.tags)
            elif ballot.fallible and ballot.voter_id not in self._revoting:
                items.update(_answer(ballot, one) for one in _statements(ballot))
        return items

    def removed_from(self, ballots: Iterable[Ballot]) -> Iterator[Ballot]:
        """The file's ballots, without the overlap."""
        for ballot in ballots:
            if not self.size:
                yield ballot
            elif _is_anonymous(ballot):
                count = ballot.count or 1
                ballot.count = count - self._take(self._whole(ballot), count)
                if ballot.count:
                    yield ballot
            elif not ballot.fallible or ballot.voter_id in self._revoting or self._thin(ballot):
                yield ballot

    def _thin(self, ballot: Ballot) -> bool:
        """Removes a named voter's repeated answers, and returns whether any are left."""
        for answers in (ballot.rankings, ballot.choices):
            for at in reversed(range(len(answers))):
                if self._take(_answer(ballot, answers[at]), 1):
                    del answers[at]
        return bool(ballot.rankings or ballot.choices)

    def _whole(self, ballot: Ballot) -> _Item:
        said = frozenset(map(_said, _statements(ballot))), _said(ballot.reviewed_ranking)
        return _item(ballot, said, frozenset(ballot.tags.items()) if self._by_tags else None)

    def _take(self, item: _Item, most: int) -> int:
        taken = min(self._repeated[item], most)
        self._repeated[item] -= taken
        return taken


def _statements(ballot: Ballot) -> list[Ranking | Choice]:
    return [*ballot.rankings, *ballot.choices]


def _said(statement: Ranking | Choice) -> Hashable:
    """What a statement says, however it is written and whatever else was on offer."""
    if isinstance(statement, Choice):
        return frozenset(statement.chosen_ids), frozenset(statement.offered_ids)
    ids, ranks = statement.alternative_ids[:], statement.ranks[:]
    places = {rank: place for place, rank in enumerate(sorted(set(ranks)))}
    return frozenset(zip(ids, [places[rank] for rank in ranks] or range(len(ids)), strict=True))


def _answer(ballot: Ballot, statement: Ranking | Choice) -> _Item:
    return _item(ballot, ballot.voter_id, _said(statement))


def _item(ballot: Ballot, *parts: Hashable) -> _Item:
    return hash(parts) & ~1 | ballot.unfinished


def _imports(client: Client, poll_id: str) -> Iterator[tuple[int, Iterator[Ballot]]]:
    """Each import into a poll: its number, and its ballots that still count."""
    numbered = groupby(_numbered(client, poll_id), itemgetter(0))
    return ((number, map(itemgetter(1), ballots)) for number, ballots in numbered)


def _numbered(client: Client, poll_id: str) -> Iterator[tuple[int, Ballot]]:
    """The ballots that no session cast, each with a number that is its import's own."""
    request = ListBallotsRequest(poll_id=poll_id, page_size=_PAGE_SIZE, include_unfinished=True)
    number = 0
    while True:
        page = client.call(request)
        for start, end in pairwise([0, *page.import_starts, len(page.ballots)]):
            yield from ((number, one) for one in page.ballots[start:end] if not one.session_id)
            number += 1
        if not page.next_page_token:
            return
        request.page_token, number = page.next_page_token, number - 1
