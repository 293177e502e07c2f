"""Short names for the API's enums, and places for its rankings."""

from collections.abc import Sequence

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from askless.v1.ballot_pb2 import Ranking


def short_names(enum: EnumTypeWrapper) -> dict[str, str]:
    """Each value's full name by its short one, as RULE_INSTANT_RUNOFF by "instant-runoff"."""
    unspecified, *names = enum.keys()
    prefix = unspecified.removesuffix("UNSPECIFIED")
    return {name.removeprefix(prefix).lower().replace("_", "-"): name for name in names}


def places(ranking: Ranking) -> Sequence[int]:
    """The place of each of `ranking.alternative_ids`, from 1. Those that tie share one."""
    return ranking.ranks or range(1, len(ranking.alternative_ids) + 1)
