"""The usual ballots of JSON Lines, read without protobuf's JSON parser, which is ten times slower.

Only what is plainly valid is read here. The rest, faults included, is left to that parser and to
the poll's own check.
"""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from askless.v1.ballot_pb2 import Ballot
from askless_service.app.ballots.tags import checked_tags
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.file_ballots import CACHED_ANSWERS, Tags, parts_record
from askless_service.formats.options import LeftOut

_LEFT_OUT: dict[Any, LeftOut] = {"UNRANKED_WORSE": "worse", "UNRANKED_UNKNOWN": "unknown"}
# The fields that need no check but of their type, with their names in a message.
_SCALARS: dict[str, tuple[str, type]] = {
    "fallible": ("fallible", bool),
    "elicited": ("elicited", bool),
    "unfinished": ("unfinished", bool),
    "amends": ("amends", bool),
    "sessionId": ("session_id", str),
    "questions": ("questions", int),
    "consistency": ("consistency", float),
}
_TIME = re.compile(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z")
_MARKS = {"elicited", "fallible"}
_NOT_PLAIN = (AttributeError, KeyError, TypeError, ValueError, InvalidError)


class QuickBallots:
    def __init__(self, codes: dict[str, str], box: BallotBox) -> None:
        """`codes` has the code of each id."""
        self._codes, self._box = codes, box
        # The number of each statement's part, as a character.
        self._numbers: dict[tuple[Any, ...], str] = {}
        self._tags = lru_cache(CACHED_ANSWERS)(_checked_tags)

    def add(self, line: dict[str, Any]) -> bool:
        """Add the ballot of a line if it is a usual one, and return whether it was."""
        fields = line.copy()
        count, voter = str(fields.pop("count", 0)), fields.pop("voterId", "")
        if not (count.isdecimal() and type(voter) is str and 4 * len(voter) <= limits.ID_BYTES):
            return False
        try:
            self._add(fields, int(count) or 1, voter)
        except _NOT_PLAIN:
            return False
        return True

    def _add(self, fields: dict[str, Any], count: int, voter: str) -> None:
        rankings, choices = fields.pop("rankings", ()), fields.pop("choices", ())
        skips = fields.pop("skips", ())
        tags = self._tags(tuple(fields.pop("tags").items())) if "tags" in fields else ()
        if len(rankings) == 1 and not (choices or skips) and fields.keys() <= _MARKS:
            ranking = rankings[0]
            if fields and set(map(type, fields.values())) != {bool}:
                raise TypeError
            if (order := self._order(ranking)) is not None:
                self._box.add(
                    order, count, _LEFT_OUT.get(ranking.get("unranked")), voter, tags, **fields
                )
                return
        rest = _scalars(fields)
        for name, value in tags:
            rest.tags[name] = value
        for ranking in rankings:
            self._order(ranking)
            rest.rankings.add(
                alternative_ids=ranking["alternativeIds"],
                ranks=ranking.get("ranks"),
                unranked=ranking.get("unranked"),
            )
        parts = ""
        for choice in choices:
            offered, chosen = choice["offeredIds"], choice["chosenIds"]
            if len(choice) != 2 or type(offered) is not list or type(chosen) is not list:
                raise TypeError
            key = (*offered, None, *chosen)
            parts += self._numbers.get(key) or self._choice(key, offered, chosen, rest)
        for skip in skips:
            if len(skip) != 1 or len(self._distinct(skip["offeredIds"])) < 2:
                raise ValueError
            rest.skips.add(offered_ids=skip["offeredIds"])
        if not (rankings or choices or skips):
            raise ValueError
        self._box.add_record(parts_record(parts, rest), count, voter)

    def _distinct(self, ids: list[str]) -> str:
        """The codes of ids, which must be a list of different alternatives."""
        codes = "".join([self._codes[id_] for id_ in ids])
        if type(ids) is not list or not codes or len(set(codes)) < len(codes):
            raise ValueError
        return codes

    def _order(self, ranking: dict[str, Any]) -> str | None:
        """A valid ranking's order, or None if that would not give the very same ranking back."""
        codes = self._distinct(ranking["alternativeIds"])
        ranks, short = ranking.get("ranks"), len(codes) < len(self._codes)
        said = "unranked" in ranking and bool(_LEFT_OUT[ranking["unranked"]])
        if len(ranking) != 1 + said + bool(ranks) or (short and not said):
            raise ValueError
        if ranks:
            if len(ranks) != len(codes) or ranks != sorted(ranks) or ranks[0] < 1:
                raise ValueError
            return None
        return codes if said == short else None

    def _choice(
        self, key: tuple[Any, ...], offered: list[str], chosen: list[str], rest: Ballot
    ) -> str:
        """The number of a new choice's part. Once there are many, it is put in `rest` instead."""
        shown = self._distinct(offered)
        if len(shown) < 2 or not set(self._distinct(chosen)) <= set(shown):
            raise ValueError
        parts = self._box.ballots.parts
        holder = Ballot() if len(parts) < CACHED_ANSWERS else rest
        holder.choices.add(offered_ids=offered, chosen_ids=chosen)
        if holder is rest:
            return ""
        self._numbers[key] = chr(len(parts))
        parts.append(holder.SerializeToString())
        return self._numbers[key]


def _checked_tags(tags: Tags) -> Tags:
    checked_tags(dict(tags))
    return tuple(sorted(tags))


def _scalars(fields: dict[str, Any]) -> Ballot:
    """A ballot of those fields that hold no statement."""
    ballot = Ballot()
    for name, value in fields.items():
        if name == "sequence":
            ballot.sequence = int(value, 10)
        elif name == "castTime" and _TIME.fullmatch(value):
            ballot.cast_time.FromDatetime(datetime.fromisoformat(value))
        else:
            own_name, kind = _SCALARS[name]
            if type(value) is not kind:
                raise TypeError
            setattr(ballot, own_name, value)
    return ballot
