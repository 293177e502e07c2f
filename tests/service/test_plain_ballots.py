from hypothesis import given, settings
from hypothesis import strategies as st

from askless import Alternative, Ballot, Choice, Ranking
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless_service.app.ballots.conversion import profile_of
from askless_service.app.ballots.plain_ballots import plain_profile
from askless_service.app.polls.roster import Roster
from askless_service.app.runtime.errors import InvalidError

IDS = ["a", "ab", "é" * 100, "\0"]
ALTERNATIVES = [Alternative(id=id_, label="ab") for id_ in IDS]
fine = st.lists(st.sampled_from(IDS), min_size=1, unique=True)
any_ids = fine | fine | st.lists(st.sampled_from([*IDS, "b", ""]), max_size=5)
rankings = st.builds(Ranking, alternative_ids=any_ids, unranked=st.integers(0, 3))
choices = any_ids.flatmap(
    lambda ids: st.builds(
        Choice, offered_ids=st.just(ids), chosen_ids=st.just(ids[-1:]) | st.just(ids[1:2]) | any_ids
    )
)
counts = st.sampled_from([0, 0, 1, 300, 10**10, 10**10 + 1, -1])
ballots = st.one_of(
    st.builds(Ballot, rankings=st.tuples(rankings), count=counts),
    st.builds(Ballot, choices=st.tuples(choices), count=counts),
    st.builds(
        Ballot,
        rankings=st.lists(rankings, max_size=2),
        choices=st.lists(choices, max_size=1),
        fallible=st.booleans(),
    ),
)


def is_plain(ballot):
    single = len(ballot.rankings) + len(ballot.choices) == 1
    return single and not ballot.fallible and all(len(c.chosen_ids) == 1 for c in ballot.choices)


@settings(max_examples=600)
@given(st.lists(ballots, min_size=1, max_size=2))
def test_the_short_cut_reads_what_the_full_reader_does_or_gives_up(cast):
    quick = plain_profile(FitPriorRequest(alternatives=ALTERNATIVES, ballots=cast, components=2))
    try:
        full = profile_of(cast, Roster(ALTERNATIVES))
    except InvalidError:
        assert quick is None
        return
    assert (quick is not None) == all(map(is_plain, cast))
    for name in ("tokens", "starts", "counts", "fallible") if quick else ():
        assert getattr(quick, name).tolist() == getattr(full, name).tolist()
