"""The rounds of a count, in the API's form."""

from collections.abc import Sequence

from askless.v1 import decision_pb2 as pb
from askless_service.engine.voting.rounds import RoundCount

# Besides the first two rounds, the last ones list this many numbers of votes in all, so that
# a reply stays small. That is every round of a runoff among 140.
_MOST_VOTES = 10_000
# STV's own precision. It also keeps a difference of two floats from showing their errors.
_DECIMALS = 5


def to_rounds(rounds: Sequence[RoundCount], ids: Sequence[str]) -> list[pb.Round]:
    messages, room, following = [], _MOST_VOTES, dict[str, float]()
    for at in reversed(range(len(rounds))):
        one = rounds[at]
        message = pb.Round(
            elected_ids=[ids[number] for number in one.elected],
            excluded_ids=[ids[number] for number in one.excluded],
            surplus_id="" if one.surplus_of is None else ids[one.surplus_of],
            exhausted=round(one.exhausted, _DECIMALS),
            by_lot=one.by_lot,
        )
        room -= len(one.standing)
        if room >= 0 or at <= 1:
            held = zip(one.standing.tolist(), one.votes.round(_DECIMALS).tolist(), strict=True)
            votes = {ids[number]: count for number, count in held}
            message.votes.update(votes)
            for id_, later in following.items():
                if later != votes[id_] and id_ != message.surplus_id:
                    message.transfers[id_] = round(later - votes[id_], _DECIMALS)
            following = votes
        else:
            following = {}
        messages.append(message)
    return messages[::-1]
