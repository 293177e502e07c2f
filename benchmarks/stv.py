"""The single transferable vote on Dublin North, against pref_voting, in CPU time.

python -m benchmarks.stv PREFLIB_FOLDER
"""

import time
import timeit
from collections.abc import Callable

from pref_voting.profiles_with_ties import ProfileWithTies
from pref_voting.proportional_methods import stv_scottish

import askless
from askless_service.engine import statements as say
from askless_service.engine.voting.orders import read
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.stv import scottish_stv
from askless_service.engine.voting.tally import Inquiry, tally
from askless_service.formats.reading import Options, read_ballots
from benchmarks.measuring import command_line

_DUBLIN_NORTH, _SEATS = "00001-00000001.soi", 4


def _seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=5))


def main() -> None:
    path = command_line(__doc__).folder / _DUBLIN_NORTH
    print("askless elects", askless.tally(path, "stv", seats=_SEATS, unranked="worse").winners)
    profiles = read_ballots(path, Options(unranked="worse")).profiles()
    ids, ballots = profiles.ids, profiles.counted
    rankings = [
        {one: place for place, tier in enumerate(say.groups(tokens)) for one in tier}
        for tokens in say.split(ballots.tokens.tolist())
    ]
    profile = ProfileWithTies(rankings, ballots.counts.astype(int).tolist(), [*range(len(ids))])
    print("pref_voting elects", [ids[one] for one in stv_scottish(profile, num_seats=_SEATS)])
    theirs = _seconds(lambda: stv_scottish(profile, num_seats=_SEATS))
    print(f"pref_voting: {theirs * 1e3:.0f} ms")
    for what, call in [
        ("The count", lambda: scottish_stv([read(ballots, trusting=True)], len(ids), _SEATS)),
        ("The whole tally", lambda: tally(Rule.STV, ballots, None, ids, Inquiry(seats=_SEATS))),
    ]:
        ours = _seconds(call)
        print(f"{what}: {ours * 1e3:.1f} ms, {theirs / ours:.0f}× faster")


if __name__ == "__main__":
    main()
