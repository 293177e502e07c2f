"""Lists of alternatives, and the numbers by which ballots and the engine know them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import Attribute
from askless_service.app.polls.attributes import schema_of, values_of
from askless_service.app.records.records_pb2 import Definition
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.arrays import Floats
from askless_service.engine.lazy import cached_property
from askless_service.engine.voters.attributes import MOST_COLUMNS, Schema


def check_alternatives(field: str, alternatives: Sequence[Alternative], limit: int) -> None:
    limits.check_size(field, len(alternatives), limit, "alternatives")
    seen: set[str] = set()
    for at, alternative in enumerate(alternatives):
        limits.check_id(f"{field}[{at}].id", alternative.id)
        if alternative.id in seen:
            raise InvalidError(f"{field}[{at}].id", f"{quote(alternative.id)} is listed twice")
        seen.add(alternative.id)
        text = alternative.label + "".join(map("".join, alternative.metadata.items()))
        unit = "bytes of label and metadata"
        limits.check_size(f"{field}[{at}]", len(text.encode()), limits.TEXT_BYTES, unit)
        for name in ("numbers", "categories"):
            if values := getattr(alternative, name):
                _check_values(f"{field}[{at}].{name}", values)


def _check_values(field: str, values: Mapping[str, object]) -> None:
    limits.check_size(field, len(values), MOST_COLUMNS, "attributes")
    longest = max(len(text.encode()) for text in chain(*values.items()) if isinstance(text, str))
    limits.check_size(field, longest, limits.ID_BYTES, "bytes")


def check_carried(field: str, alternatives: Sequence[Alternative], *, in_poll: bool) -> None:
    """Checks those of a session or a decision. Outside a poll, attribute values are as metadata."""
    limits.check_size(field, len(alternatives), limits.SESSION_ALTERNATIVES, "alternatives")
    items = sum(len(one.metadata) for one in alternatives)
    items += 0 if in_poll else sum(len(one.numbers) + len(one.categories) for one in alternatives)
    limits.check_size(field, items, limits.CARRIED_ITEMS, "items of metadata in all")
    check_alternatives(field, alternatives, limits.SESSION_ALTERNATIVES)
    for at, one in enumerate(() if in_poll else alternatives):
        texts = chain([one.label], one.numbers, *one.categories.items(), *one.metadata.items())
        unit = "bytes of label, metadata and attributes"
        limits.check_size(f"{field}[{at}]", len("".join(texts).encode()), limits.TEXT_BYTES, unit)


def labelled(alternative: Alternative) -> Alternative:
    """A copy whose label defaults to its id."""
    copy = Alternative(label=alternative.id)
    copy.MergeFrom(alternative)
    return copy


class Roster:
    """Alternatives by number. Withdrawn ones keep their numbers, but are not on offer.

    All have values of the `first_attributes`. What is older than a later attribute may lack it.
    """

    def __init__(
        self,
        alternatives: Sequence[Alternative],
        withdrawn: Iterable[int] = (),
        attributes: Iterable[Attribute] = (),
        first_attributes: int | None = None,
    ) -> None:
        # As a list, a cached poll's would each be an object for the garbage collector to visit.
        self.alternatives = alternatives
        self.withdrawn = frozenset(withdrawn)
        self.attributes = list(attributes)
        self.first_attributes = (
            len(self.attributes) if first_attributes is None else first_attributes
        )

    @classmethod
    def of(cls, definition: Definition) -> "Roster":
        poll = definition.poll
        first = definition.first_attributes if definition.HasField("first_attributes") else None
        return cls(poll.alternatives, definition.withdrawn, poll.attributes, first)

    @classmethod
    def as_listed(
        cls,
        offered: Sequence[Alternative],
        withdrawn: Sequence[Alternative],
        attributes: Iterable[Attribute],
    ) -> "Roster":
        """That of a poll as callers see it, with the withdrawn alternatives apart."""
        everything = [*offered, *withdrawn]
        return cls(everything, range(len(offered), len(everything)), attributes)

    def __len__(self) -> int:
        return len(self.alternatives)

    @cached_property
    def ids(self) -> list[str]:
        return [alternative.id for alternative in self.alternatives]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The numbers of those on offer, by id."""
        return {id_: at for at, id_ in enumerate(self.ids) if at not in self.withdrawn}

    @cached_property
    def offered(self) -> list[int]:
        return list(self.numbers.values())

    @cached_property
    def offered_ids(self) -> list[str]:
        return list(self.numbers)

    @property
    def ever_listed(self) -> "Roster":
        """The same alternatives, with none withdrawn. To cache `self` would make a cycle."""
        return self._with_withdrawn if self.withdrawn else self

    @cached_property
    def _with_withdrawn(self) -> "Roster":
        return Roster(self.alternatives)

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.attributes)

    @cached_property
    def values(self) -> Floats:
        """Each alternative's attribute values."""
        return values_of("alternatives", self.attributes, self.alternatives, self.first_attributes)

    def resolve(self, alternatives: Sequence[Alternative]) -> list[Alternative]:
        """A request's alternatives in full, where an id alone stands for one on offer."""
        return [
            self.alternatives[self.numbers[given.id]]
            if given.id in self.numbers and len(given.ListFields()) == 1
            else labelled(given)
            for given in alternatives
        ]

    def check_same(self, field: str, alternative: Alternative) -> None:
        """Refuses an alternative that has the id of one on offer, but other fields."""
        if alternative != self.alternatives[self.numbers[alternative.id]]:
            problem = f"differs from the poll's {quote(alternative.id)}; its id alone is enough"
            raise InvalidError(field, problem)

    def renumbering(self, members: Sequence[int]) -> list[int]:
        """For each alternative, its position among `members`, or -1."""
        positions = [-1] * len(self)
        for at, number in enumerate(members):
            positions[number] = at
        return positions

    def look_up(self, field: str, ids: Sequence[str]) -> list[int]:
        """The numbers of ids that must all be on offer, and different."""
        return look_up(field, ids, self.numbers)


def look_up(field: str, ids: Sequence[str], numbers: Mapping[str, int]) -> list[int]:
    """The `numbers` of ids that must all have one, and be different."""
    try:
        found = list(map(numbers.__getitem__, ids))
    except KeyError as error:
        raise InvalidError(field, f"{quote(error.args[0])} is not an alternative") from None
    if len(set(found)) < len(found):
        raise InvalidError(field, f"{quote(Counter(ids).most_common(1)[0][0])} is listed twice")
    return found
