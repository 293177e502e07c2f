"""A poll's voters with their models, a row each. A table never changes; it gives a new one."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askless_service.app.ballots.changes import Holding
from askless_service.app.ballots.conversion import Cast
from askless_service.app.ballots.groups import TagColumn, TagColumnBuilder
from askless_service.app.polls.roster import Roster
from askless_service.app.voter_models.models import ChoicesBuilder
from askless_service.app.voter_models.stated import word_of
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import stated_pairs
from askless_service.engine.lazy import cached_property
from askless_service.engine.voters.answers import CHECKS_REMEMBERED, repeats, steadiness
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.shelf import Shelf
from askless_service.engine.voters.stated import Word

# About what Python spends on a row besides its model, on each of its entries, and on a word.
_ROW_BYTES, _ENTRY_BYTES, _WORD_BYTES = 250, 60, 400


class Populations(NamedTuple):
    """That of a prior's `version`, and a `fresh` fit if the voters have outgrown it."""

    version: int
    stored: Population
    fresh: Population | None = None


@dataclass(frozen=True, eq=False)
class VoterTable:
    """An anonymous ballot's id is empty, and it may count for many.

    A voter's model is at `places[row]` of `models`, and of `refitted` if there is a fresh fit.
    The place is -1 if they compared nothing. `keys` are digests of what the voters said, and
    `steadiness` is the chance that what their model misses is lasting.
    """

    ids: list[str] = field(default_factory=list)
    entries: list[tuple[bytes, ...]] = field(default_factory=list)
    tags: list[bytes] = field(default_factory=list)
    words: list[Word | None] = field(default_factory=list)
    counts: Floats = field(default_factory=lambda: np.zeros(0))
    steadiness: Floats = field(default_factory=lambda: np.zeros(0))
    places: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    keys: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    models: Shelf = field(default_factory=Shelf)
    refitted: Shelf = field(default_factory=Shelf)

    @classmethod
    def of(
        cls, holdings: Sequence[Holding], roster: Roster, populations: Populations
    ) -> "VoterTable":
        builder, places = ChoicesBuilder(roster), np.full(len(holdings), -1)
        for row, holding in enumerate(holdings):
            place = len(builder.voter_ids)
            builder.add(holding.ballots)
            if len(builder.voter_ids) > place:
                places[row] = place
        choices, keys = builder.build(), np.zeros(len(holdings), np.uint64)
        models = voter_models(populations.stored, choices)
        keys[places >= 0], words = models.keys, list[Word | None]([None] * len(holdings))
        for row, holding in enumerate(holdings):
            if holding.stated:
                model = models[places[row]] if places[row] >= 0 else None
                words[row] = word = word_of(holding.stated, roster.attributes, model)
                keys[row] ^= np.uint64(word.key)
        return cls(
            [one.voter_id for one in holdings],
            [one.keys for one in holdings],
            [one.ballots[-1][0].tags if one.ballots else b"" for one in holdings],
            words,
            np.array([one.ballots[0][0].count or 1.0 if one.ballots else 1.0 for one in holdings]),
            np.array([_steadiness(one.ballots) for one in holdings]),
            places,
            keys,
            Shelf([models]),
            Shelf([voter_models(populations.fresh, choices)] if populations.fresh else []),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def rows(self) -> dict[str, int]:
        """The rows of the named voters."""
        rows = dict(zip(self.ids, range(len(self)), strict=True))
        rows.pop("", None)
        return rows

    @cached_property
    def stated_rows(self) -> Ints:
        return np.fromiter(compress(range(len(self)), self.words), np.int64)

    @cached_property
    def tag_column(self) -> TagColumn:
        builder = TagColumnBuilder()
        for tags in self.tags:
            builder.add(tags)
        return builder.build()

    @cached_property
    def modelled_voters(self) -> float:
        return float(self.counts @ (self.places >= 0))

    @cached_property
    def ballots(self) -> int:
        """About how many are behind the models."""
        return sum(map(len, self.entries))

    @cached_property
    def nbytes(self) -> int:
        words = [word for word in self.words if word]
        stated = sum(_WORD_BYTES + word.levels.nbytes + word.refusals.nbytes for word in words)
        texts = sum(map(len, self.ids)) + sum(map(len, self.tags))
        rows = _ROW_BYTES * len(self) + _ENTRY_BYTES * self.ballots
        return self.models.nbytes + self.refitted.nbytes + stated + texts + rows

    def rows_of(self, voter_ids: Set[str], entry_keys: Set[bytes]) -> list[int]:
        """The rows of these named voters, and those that rest on any of these entries."""
        rows = enumerate(zip(self.ids, self.entries, strict=True))
        return [
            row for row, (id_, own) in rows if id_ in voter_ids or not entry_keys.isdisjoint(own)
        ]

    def joined(self, more: "VoterTable") -> "VoterTable":
        places = np.where(more.places < 0, -1, more.places + len(self.models))
        return VoterTable(
            self.ids + more.ids,
            self.entries + more.entries,
            self.tags + more.tags,
            self.words + more.words,
            np.concatenate((self.counts, more.counts)),
            np.concatenate((self.steadiness, more.steadiness)),
            np.concatenate((self.places, places)),
            np.concatenate((self.keys, more.keys)),
            self.models.extended(more.models),
            self.refitted.extended(more.refitted),
        )

    def without(self, rows: Sequence[int]) -> "VoterTable":
        """Less some rows. Their models stay shelved until a third are unused."""
        if not rows:
            return self
        stays = np.ones(len(self), np.bool_)
        stays[list(rows)] = False
        marks = stays.tolist()
        table = replace(
            self,
            ids=list(compress(self.ids, marks)),
            entries=list(compress(self.entries, marks)),
            tags=list(compress(self.tags, marks)),
            words=list(compress(self.words, marks)),
            counts=self.counts[stays],
            steadiness=self.steadiness[stays],
            places=self.places[stays],
            keys=self.keys[stays],
        )
        used = table.places[table.places >= 0]
        if 3 * len(used) >= 2 * len(self.models):
            return table
        return replace(
            table,
            places=np.where(table.places < 0, -1, np.cumsum(table.places >= 0) - 1),
            models=self.models.keeping(used),
            refitted=self.refitted.keeping(used),
        )


def _steadiness(ballots: Sequence[Cast]) -> float:
    """By the latest questions that came twice in one of a voter's ballots."""
    checks: list[bool] = []
    for ballot, said in reversed(ballots):
        tokens = said[:] if ballot.fallible else ()
        if len({token >> say.LINK_BITS for token in tokens}) < len(tokens):
            checks += reversed(repeats(stated_pairs(say.spell_out(np.array(tokens, np.int64)))))
        if len(checks) >= CHECKS_REMEMBERED:
            break
    return steadiness(checks[:CHECKS_REMEMBERED])
