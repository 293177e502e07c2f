"""The same ballots give the same result, however they are ordered, numbered or written."""

from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from askless_service.engine import statements as say
from askless_service.engine.canonical import canonical, canonical_order, normal_form, normalised
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    Evidence,
    translate,
)
from askless_service.engine.profile import Profile
from askless_service.engine.statements import choice, order, rest, skip, tiers, worse
from askless_service.engine.voting.beatpaths import beatpaths
from askless_service.engine.voting.counting import leaves_unasked
from askless_service.engine.voting.orders import read
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import tally

SIZE = 5
IDS = list("abcde")


@st.composite
def statement(draw):
    shown = draw(st.permutations(range(SIZE)))[: draw(st.integers(2, SIZE))]
    cut = draw(st.integers(1, len(shown) - 1))
    top, bottom = shown[:cut], shown[cut:]
    forms = [order(shown), tiers([top, bottom]), choice(top, bottom), skip(shown)]
    forms += [order(top) + worse(bottom), order(top) + rest(draw(st.integers(max(top) + 1, SIZE)))]
    return draw(st.sampled_from([*forms, choice(shown[:1], shown[1:2])]))


def joined(run):
    return [token for part in run for token in part]


runs = st.lists(statement(), max_size=5)
cast = st.lists(st.tuples(runs, st.integers(1, 3), st.booleans()), min_size=1, max_size=5)


def profile_of(voters):
    said, counts, fallible = zip(*voters, strict=True)
    return Profile.of(SIZE, list(map(joined, said)), counts, fallible)


def arrays(profile):
    return [a.tolist() for a in (profile.tokens, profile.starts, profile.counts, profile.fallible)]


def cells(tokens, fallible, trusting):
    profile = Profile.of(SIZE, [tokens], None, [fallible])
    return read(profile, trusting=trusting, whole=True).cells


@settings(max_examples=400)
@given(runs, st.booleans())
def test_the_normal_form_says_the_same_and_is_its_own(run, fallible):
    normal = normal_form(joined(run), SIZE, fallible)
    assert normal_form(normal, SIZE, fallible) == normal
    # A larger tie is linked through its first member, which matters if a conflict cuts a link.
    links = [token & say.LINK_MASK for token in normal]
    assume(not fallible or (say.TIED, say.TIED) not in pairwise(links))
    # A pair that was both skipped and answered, and whose answer gave way, is skipped or open.
    bits = 0xFF if fallible or Evidence(SIZE, joined(run)).consistent else EQUAL
    for trusting in (True, False):
        before, after = (cells(one, fallible, trusting) & bits for one in (joined(run), normal))
        assert before.tolist() == after.tolist()


def test_hard_answers_that_amount_to_a_ranking_are_that_ranking():
    answers = choice([2], [0]) + choice([3], [2, 1]) + tiers([[1, 0]])
    assert normal_form(answers, 4, False) == tiers([[3], [2], [0, 1]])
    assert normal_form(choice([1], [0, 2]) + skip([2, 0]), 3, False) == order([1]) + rest(3)
    assert normal_form(order([1, 0]) + rest(3), 3, False) == order([1, 0, 2])


@pytest.mark.parametrize("fallible", [False, True])
def test_a_long_ballot_has_one_normal_form_that_says_the_same(fallible):
    size, rng = 150, np.random.default_rng(0)
    levels = np.array_split(rng.permutation(size), 4)
    run = [choice(levels[0][:1], rng.permutation(np.concatenate(levels[1:]))), skip(levels[1])]
    for _ in range(300):
        upper, lower = np.sort(rng.choice(4, 2, replace=False))
        run.append(choice(rng.choice(levels[upper], 1), rng.choice(levels[lower], 1)))
    run += [tiers([rng.choice(levels[3], 2, replace=False)]) for _ in range(20)]
    normal = normal_form(joined(run), size, fallible)
    rng.shuffle(run)
    assert normal_form(joined(run), size, fallible) == normal
    both = Profile.of(size, [joined(run), normal], None, [fallible] * 2)
    assert np.array_equal(*read(both, trusting=True, whole=True).cells.reshape(2, -1))


@st.composite
def shuffled(draw):
    """Voters, and the same with other numbers, in another order and split over more rows."""
    voters, numbers = draw(cast), np.array(draw(st.permutations(range(SIZE))))
    others = []
    for run, count, fallible in voters:
        free = fallible or Evidence(SIZE, joined(run)).consistent
        for _ in range(count):
            own = draw(st.permutations(run)) if free else run
            spelt = say.spell_out(np.array(joined(own), np.int64))
            others.append(([say.renumber(spelt, numbers).tolist()], 1, fallible))
    ids = [IDS[at] for at in np.argsort(numbers)]
    return profile_of(voters), profile_of(draw(st.permutations(others))), ids


@settings(max_examples=300)
@given(shuffled())
def test_there_is_one_canonical_form(case):
    first, second, ids = case
    orders = canonical_order(first, IDS), canonical_order(second, ids)
    assert [IDS[at] for at in orders[0]] == [ids[at] for at in orders[1]]
    assert arrays(canonical(first, orders[0])) == arrays(canonical(second, orders[1]))


def by_id(result, ids):
    at = np.argsort(ids)
    return (
        [sorted(ids[number] for number in tier) for tier in result.outcome.tiers],
        result.outcome.scores[at].tolist(),
        result.win_probabilities[at].tolist(),
        result.shares[np.ix_(at, at)].tolist(),
    )


@settings(max_examples=150)
@given(shuffled(), st.sampled_from(Rule))
def test_a_stated_count_is_exactly_the_same(case, rule):
    first, second, ids = case
    assert by_id(tally(rule, first, None, IDS), IDS) == by_id(tally(rule, second, None, ids), ids)


@settings(max_examples=5)
@given(shuffled(), st.sampled_from([Rule.BORDA, Rule.PLURALITY]))
def test_an_estimated_count_is_exactly_the_same(case, rule):
    first, second, ids = case
    assert by_id(tally(rule, first, first, IDS), IDS) == by_id(
        tally(rule, second, second, ids), ids
    )


pairs = st.tuples(st.permutations(range(SIZE)), st.sampled_from([BETTER, BETTER, EQUAL]))


@given(st.lists(pairs, max_size=12))
def test_beatpaths_match_a_search_of_all_paths(answers):
    stated = np.array([(*shown[:2], relation) for shown, relation in answers], np.int64)
    stated = stated.reshape(-1, 3)
    wins, met = np.zeros((SIZE, SIZE), int), set()
    for a, b, relation in stated:
        wins[a, b] += relation == BETTER
        met |= {(a, b), (b, a)}
    leads, none = wins - wins.T, (-1, 0)
    net = leads.sum(1)

    def link(a, b):
        return (leads[a, b], (net[a] - net[b]) * (leads[a, b] > 0)) if (a, b) in met else none

    def strongest(a, b):
        others = set(range(SIZE)) - {a, b}
        paths = [(a, *via, b) for n in range(SIZE - 1) for via in permutations(others, n)]
        best = max(min(map(link, path, path[1:])) for path in paths)
        return best if best[0] >= 0 else none

    found = beatpaths(stated, SIZE)
    for a, b in permutations(range(SIZE), 2):
        there, back = strongest(a, b), strongest(b, a)
        assert found[a, b] == (
            OPEN if there == back == none else (there >= back) + 2 * (back >= there)
        )


@pytest.mark.parametrize("place", range(11))
def test_one_upset_overturns_nothing_wherever_it_comes(place):
    answers = [order([0, 1])] * 5 + [order([1, 2])] * 5
    answers.insert(place, order([2, 0]))
    profile = Profile.of(3, [joined(answers)], None, [True])
    assert tally(Rule.BORDA, profile, None).outcome.tiers == [[0], [1], [2]]


@given(runs, st.permutations(range(SIZE)), st.sets(st.integers(0, SIZE - 1)), st.booleans())
def test_a_rest_that_stays_short_says_what_it_would_spelt_out(run, numbers, dropped, fallible):
    kept = [number for number in sorted(numbers, reverse=fallible) if number not in dropped]
    numbers = np.array([kept.index(n) if n in kept else -1 for n in range(SIZE)])
    tokens = np.array(joined(run), np.int64)
    short, spelt = (translate(t, numbers, fallible) for t in (tokens, say.spell_out(tokens)))
    assert normal_form(short, SIZE, fallible) == normal_form(spelt, SIZE, fallible)


def test_truncated_ballots_stay_short_among_withdrawn_and_added_alternatives():
    numbers = np.arange(5000) - (np.arange(5000) > 7)
    numbers[7] = -1
    said = [order([9, 7, 3]) + rest(4999), order([2]) + rest(5000, [7]), order([7]) + rest(5000)]
    profile = Profile.of(4999, [translate(np.array(one), numbers, False) for one in said])
    expected = [order([8, 3]) + rest(4998), order([2]) + rest(4999), skip([0]) + rest(4999)]
    assert profile.tokens.tolist() == normalised(profile).tokens.tolist() == joined(expected)
    ids = [f"{5000 - number:04}" for number in range(4999)]
    assert len(canonical(profile, canonical_order(profile, ids)).tokens) == len(profile.tokens)


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize("estimated", [False, True])
def test_what_no_ballot_compares_comes_last_and_changes_nothing(rule, estimated):
    said = [order([0, 2]) + order([0, 3]), order([2, 3]), order([3, 0]), order([0, 2, 3])]
    profile = Profile.of(5, [*said, skip([1, 0]) + choice([1, 2], [4])])
    result = tally(rule, profile, profile if estimated else None)
    assert result.uncompared == result.outcome.tiers[-1] == [1, 4]
    assert not result.win_probabilities[[1, 4]].any()
    assert result.outcome.scores[1] == result.outcome.scores.min()
    without = profile.renumbered(np.array([0, -1, 1, 2, -1]))
    alone = tally(rule, without, without if estimated else None)
    assert result.outcome.scores[[0, 2, 3]].tolist() == alone.outcome.scores.tolist()


@pytest.mark.parametrize("rule", Rule)
def test_where_nothing_was_compared_nothing_wins(rule):
    profile = Profile.of(3, [skip([0, 1]), order([2])])
    result = tally(rule, profile, profile)
    assert (result.outcome.winners, result.uncompared) == ([], [0, 1, 2])
    assert not result.win_probabilities.any()


def test_only_elicited_ballots_with_open_pairs_call_for_an_estimate():
    profile = Profile.of(3, [order([0, 1]), order([0]) + rest(3), order([0, 1]) + order([1, 2])])
    assert not leaves_unasked(replace(profile, elicited=np.array([False, True, True])))
    assert leaves_unasked(replace(profile, elicited=np.array([True, False, False])))
    last = np.array([False, False, True])
    assert leaves_unasked(replace(profile, elicited=last, fallible=last))
