"""A census's distinct ballots and its columns, against plain lists."""

from collections import Counter

import numpy as np
import pytest

from askless_service.engine import columns, forms
from askless_service.engine import statements as say
from askless_service.engine.census import Census
from askless_service.engine.columns import Column, HashIndex
from askless_service.engine.forms import Forms
from askless_service.engine.profile import Profile
from askless_service.engine.voting.large import tally_census
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import Inquiry

IDS = list("abcdefg")


def thresholded(voters, tokens):
    """The sample and its unit, by trying each threshold in turn on each ranking's voters."""
    lots = (Profile.of(len(IDS), list(voters)).hashes() % 2**52 + 1) / 2**52
    priorities = dict(zip(voters, list(voters.values()) / lots, strict=True))
    for step in range(1000):
        unit, higher = 2 ** (step / 4), 2 ** ((step + 1) / 4)
        kept = {one: max(voters[one], unit) for one in voters if priorities[one] >= unit}
        if sum(map(len, kept)) <= tokens or sum(p >= higher for p in priorities.values()) < 200:
            return kept, unit
    raise AssertionError


def test_a_sample_is_that_of_the_living_ballots_after_any_changes(monkeypatch):
    monkeypatch.setattr(forms, "_MOST_WAITING", 700)
    monkeypatch.setattr(forms, "_MOST_RECENT", 100)
    rng, census, cast = np.random.default_rng(0), Census(IDS), []
    for count in (5, 900, 30, 1, 2000, 40, 40):
        rankings = [
            tuple(say.order(rng.permutation(7)[: rng.integers(3, 8)])) for _ in range(count)
        ]
        counts = rng.choice(
            [1, 1, 1, 2, 300 if count == 30 else 1, 2**24 * (count == 40) + 1], count
        )
        census.add(Profile.of(len(IDS), rankings, counts))
        cast += zip(rankings, counts.tolist(), strict=True)
        census.remove(rng.choice(census.living(), count // 4, replace=False))
        for wanted in (None, np.array([len(ranking) > 4 for ranking, _ in cast])):
            voters = Counter()
            for row in census.living():
                voters[cast[row][0]] += cast[row][1] * (wanted is None or int(wanted[row]))
            voters = +voters
            assert census.summary(Forms).cast(wanted) == len(voters)
            for tokens in (10, 3000, np.inf):
                sample, unit = census.summary(Forms).sample(tokens, wanted)
                found = {tuple(sample.ballot(at)): n for at, n in enumerate(sample.counts)}
                assert (found, unit) == thresholded(voters, tokens)
                assert sorted(sample.hashes()) == sample.hashes().tolist()


def test_an_estimate_counts_a_form_whose_first_voter_left_after_a_refit():
    ballots = Profile.of(3, [say.order([0, 1]), say.order([2, 1, 0])], [900, 500], None, [1, 1])
    fresh, census = Census.of(ballots, list("abc")), Census.of(ballots, list("abc"))
    census.summary(Forms).sample(1000)
    census.remove(np.array([0]))
    census.add(ballots.take(np.array([0])))
    found, expected = (tally_census(Rule.BORDA, one, one, Inquiry()) for one in (census, fresh))
    assert np.array_equal(found.shares, expected.shares)


def test_rows_are_drawn_as_from_a_list_of_the_living():
    census = Census.of(Profile.of(len(IDS), [[]] * 60), IDS)
    census.remove(np.array([59, 7, 0, 8, 9, 30]))
    expected = np.random.default_rng(0).choice(census.living(), 50, replace=False)
    assert census.drawn(50, np.random.default_rng(0)).tolist() == sorted(expected)
    assert census.drawn(54, np.random.default_rng(0)).tolist() == census.living().tolist()


@pytest.mark.parametrize("value", [255, 256, -1, 0.5, 2.0**70])
def test_a_narrow_column_keeps_every_value(value):
    extended, changed = Column(np.float64, np.uint8), Column(np.float64, np.uint8)
    extended.extend([1, 2])
    extended.extend([value])
    changed.extend([1, 2, 3])
    changed.put(np.array([2]), np.array([value]))
    for column in (extended, changed):
        column.extend([7] * 9)
        assert column.values.tolist() == [1, 2, value] + [7] * 9
        assert column.values.itemsize == (1 if value == 255 else 8)


def test_an_index_knows_its_repeated_hashes(monkeypatch):
    monkeypatch.setattr(columns, "_COMPARED_AT_ONCE", 7)
    index, hashes = HashIndex(), np.random.default_rng(0).integers(2**32 - 300, 2**32, 200)
    index.add(hashes, np.arange(200))
    assert index.repeated().tolist() == sorted(h for h, n in Counter(hashes).items() if n > 1)
