"""Which voters a tally counts, in which groups, and with what weights."""

from typing import NamedTuple

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.groups import Groups, TagColumn, check_grouping, voter_weights
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, PreconditionError, quote
from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voting.rules import Rule

# Each group of an estimate or a population is fitted or resampled, which takes a while.
_MOST_GROUPS_IN_DOUBT = 100
# With more groups × alternatives, a reply would pass the 4 MiB that gRPC clients accept by default.
_MOST_GROUP_STANDINGS, _MOST_GROUP_ROUNDS = 20_000, 200_000


class Group(NamedTuple):
    """Each voter in its `rows` counts `weight` times in a reweighted result."""

    value: str
    rows: Ints
    weight: float


class Selection(NamedTuple):
    """The rows `matching` the request's `where`, and those `chosen` for the whole's result.

    Those who lack the tag are the group whose value is empty.
    """

    matching: Bools
    chosen: Bools
    groups: list[Group]

    def check_size(self, rule: Rule, alternatives: int, *, in_doubt: bool) -> None:
        count = sum(bool(group.value) for group in self.groups)
        unit = "groups × alternatives"
        limits.check_size("group_by", count * alternatives, _MOST_GROUP_STANDINGS, unit)
        if rule.reads_ballots:
            unit = "groups × alternatives², under a rule with rounds,"
            limits.check_size("group_by", count * alternatives**2, _MOST_GROUP_ROUNDS, unit)
        if in_doubt:
            unit = "groups in an estimated count or a population's"
            limits.check_size("group_by", count, _MOST_GROUPS_IN_DOUBT, unit)


def check_selection(request: pb.TallyRequest) -> None:
    """Refuses what is wrong with the request's tags, whatever the ballots."""
    limits.check_size("where", len(request.where), limits.TAG_NAMES, "tags")
    for name, value in request.where.items():
        if not name:
            raise InvalidError("where", "each tag needs a name")
        for text in (name, value):
            limits.check_size("where", len(text.encode()), limits.TAG_BYTES, "bytes")
    check_grouping(request.group_by, request.group_weights)


def select(request: pb.TallyRequest, profiles: Profiles) -> Selection:
    check_selection(request)
    counts = profiles.counted.counts
    if not (request.where or request.group_by):
        return Selection(everyone := np.ones(len(counts), np.bool_), everyone, [])
    column = profiles.tags or TagColumn([b""], np.zeros(len(counts), np.int64))
    chosen = matching = column.having(request.where)
    if not matching.any():
        wanted = " and ".join(
            f"{quote(v)} for {quote(k)}" for k, v in sorted(request.where.items())
        )
        raise PreconditionError("NO_BALLOTS", f"No voter has {wanted}. {_known(column)}")
    groups = _groups(request, column, chosen, counts) if request.group_by else []
    if request.group_weights:
        chosen = np.zeros_like(matching)
        for group in groups:
            chosen[group.rows] = group.weight > 0
    return Selection(matching, chosen, groups)


def _groups(
    request: pb.TallyRequest, column: TagColumn, chosen: Bools, counts: Floats
) -> list[Group]:
    if request.group_by not in column.names():
        problem = f"no voter has the tag {quote(request.group_by)}. {_known(column)}"
        raise InvalidError("group_by", problem)
    rows, groups = np.flatnonzero(chosen), column.take(chosen).grouped_by(request.group_by)
    sizes, weights = groups.voters(counts[rows]), np.zeros(len(groups.values))
    if request.group_weights:
        # One row for each group, so that no order of the ballots shows in the last digits.
        whole = Groups(groups.name, groups.values, np.arange(len(sizes)))
        weights = voter_weights(whole, request.group_weights, sizes) / np.maximum(sizes, 1)
    # numpy sorts narrow integers by radix, several times faster.
    narrow = groups.numbers.astype(np.min_scalar_type(len(groups.values)))
    by_group = rows[np.argsort(narrow, kind="stable")]
    members = np.split(by_group, np.cumsum(np.bincount(groups.numbers))[:-1])
    found = map(Group, groups.values, members, weights.tolist())
    return [group for group in found if len(group.rows)]


def _known(column: TagColumn) -> str:
    names = ", ".join(map(quote, column.names()[: limits.TAG_NAMES]))
    return f"The voters' tags are {names}." if names else "The voters have no tags."
