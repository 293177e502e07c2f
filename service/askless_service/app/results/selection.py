"""Which voters a tally counts, in which groups, and with what weights."""

from typing import NamedTuple

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.groups import Groups, check_grouping, voter_weights
from askless_service.app.ballots.partitions import Voters
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, PreconditionError, quote
from askless_service.engine.voting.rules import Rule

# Each group of an estimate or a population is fitted or resampled, which takes a while.
_MOST_GROUPS_IN_DOUBT = 100
# With more groups × alternatives, a reply would pass the 4 MiB that gRPC clients accept by default.
_MOST_GROUP_STANDINGS, _MOST_GROUP_ROUNDS = 20_000, 200_000


class Group(NamedTuple):
    """Each of its `voters` counts `weight` times in a reweighted result."""

    value: str
    voters: Voters
    weight: float


class Selection(NamedTuple):
    """The voters `matching` the request's `where`, and their groups.

    Those who lack the tag are the group whose value is empty.
    """

    matching: Voters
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


def select(request: pb.TallyRequest, table: BallotTable) -> Selection:
    check_selection(request)
    matching = table.groups(request.where).get("") if request.where else table.everyone
    if not matching:
        wanted = " and ".join(
            f"{quote(v)} for {quote(k)}" for k, v in sorted(request.where.items())
        )
        raise PreconditionError("NO_BALLOTS", f"No voter has {wanted}. {_known(table)}")
    return Selection(matching, _groups(request, table) if request.group_by else [])


def _groups(request: pb.TallyRequest, table: BallotTable) -> list[Group]:
    groups = table.groups(request.where, request.group_by)
    if not any(groups) and request.group_by not in table.tag_names():
        problem = f"no voter has the tag {quote(request.group_by)}. {_known(table)}"
        raise InvalidError("group_by", problem)
    weights = np.zeros(len(groups))
    if request.group_weights:
        # One row for each group, so that no order of the ballots shows in the last digits.
        values, sizes = (
            sorted({"", *groups}),
            np.array([one.said.voters for one in groups.values()]),
        )
        whole = Groups(request.group_by, values, np.arange(len(values))[-len(groups) :])
        weights = voter_weights(whole, request.group_weights, sizes) / sizes
    return list(map(Group, groups, groups.values(), weights.tolist()))


def _known(table: BallotTable) -> str:
    names = ", ".join(map(quote, table.tag_names()[: limits.TAG_NAMES]))
    return f"The voters' tags are {names}." if names else "The voters have no tags."
