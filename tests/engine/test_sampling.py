"""The engine's weighted sampler."""

import numpy as np
import pytest

from askless_service.engine.sampling import draw_voters, growing_samples, resample_in_order, sample

COUNTS = np.r_[500.0, 0, 90, np.arange(1, 38) % 4 + 0.5]
COSTS = np.arange(40) % 7


@pytest.mark.parametrize(("budget", "costs"), [(10, None), (30, COSTS)])
def test_on_average_every_row_keeps_its_count_and_the_budget_is_met(budget, costs):
    rng, counts = np.random.default_rng(0), np.zeros((3000, 40))
    for row in counts:
        found = sample(COUNTS, budget, rng, costs)
        row[found.rows] = found.counts
    assert (abs(counts.mean(0) - COUNTS) <= 5 * counts.std(0) / 3000**0.5).all()
    assert (counts[:, :3] == COUNTS[:3]).all()
    spent = (counts > 0) @ (np.ones(40) if costs is None else costs)
    assert spent.mean() == pytest.approx(budget, rel=0.02)


@pytest.mark.parametrize("budget", [1, 2, 3, 20, 38, 39, 1000])
def test_without_costs_the_size_and_the_total_are_exact(budget):
    found = sample(COUNTS, budget, np.random.default_rng(0))
    assert len(found.rows) == min(budget, 39)
    assert found.counts.sum() == pytest.approx(COUNTS.sum())
    assert (found.unit == 0) == (budget >= 39)


def test_no_rows_give_an_empty_sample():
    (found,) = growing_samples(np.zeros(0), COSTS[:0], (5, 50), 2, np.random.default_rng(0))
    assert (len(found.rows), found.unit) == (0, 0)


def test_samples_grow_from_the_fewest_rows_until_one_would_hold_most():
    budgets, rng = (10, 600, 1200, 1500), np.random.default_rng(0)
    found = growing_samples(np.ones(1000), np.full(1000, 2), budgets, 50, rng)
    assert [len(each.rows) for each in found] == [50, 300, 1000]


def test_drawn_voters_follow_the_counts_to_within_one():
    rows = draw_voters(COUNTS, 100, np.random.default_rng(0))
    assert len(rows) == 100
    assert (abs(np.bincount(rows, minlength=40) - 100 * COUNTS / COUNTS.sum()) < 1).all()


def test_resampling_in_order_is_unbiased_and_keeps_every_stretch_in_proportion():
    rng = np.random.default_rng(0)
    counts, drawn = rng.exponential(size=30), np.zeros((2000, 30))
    for own in drawn:
        rows, stand_for = resample_in_order(counts, 8, rng)
        own[rows] = stand_for
    assert np.count_nonzero(drawn, axis=1).max() <= 8
    assert drawn.mean(0) == pytest.approx(counts, abs=0.15)
    assert np.abs(drawn.cumsum(1) - counts.cumsum()).max() <= counts.sum() / 8
