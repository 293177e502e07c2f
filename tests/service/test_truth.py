"""A quick part of the truth matrix. Voters come one at a time, so each run is the same."""

from functools import partial

import pytest

from benchmarks import populations, truth
from tests.seeding import reseed

REPLACE, ACCUMULATE = truth.MODES


@pytest.fixture
def address(replicas):
    reseed(replicas[0])
    return replicas[0]


@pytest.mark.parametrize(
    "cell",
    [
        truth.Cell("late change", "accuracy 0.9", "pairs", REPLACE),
        truth.Cell("late change", "budget", "best of 4", ACCUMULATE),
        truth.Cell("late change", "top 3", "pairs", REPLACE),
        truth.Cell("late change", "subsets", "best and worst of 4", REPLACE),
        truth.Cell("consensus", "tolerate mistakes", "pairs", ACCUMULATE),
        truth.Cell("consensus", "exact", "best and worst of 4", REPLACE),
    ],
    ids=", ".join,
)
async def test_the_winner_the_shares_and_the_claims_are_true(address, cell):
    score = await truth.run(
        address, cell, partial(truth.POPULATIONS[cell.population], voters=120), 0, at_once=1
    )
    assert score.estimated
    assert score.winner_right
    assert score.winner_claimed > 0.9
    assert (score.voters_missed, score.wrongly_exact) == (0, 0)
    assert score.share_error < 6
    assert score.accuracy == pytest.approx(score.accuracy_claimed, abs=0.05)
    assert score.questions == pytest.approx(score.questions_forecast, rel=0.5)


async def test_voter_models_answers_are_counted_as_estimates(address):
    cell = truth.Cell("stakeholders", "voter model", "pairs", ACCUMULATE)
    score = await truth.run(
        address, cell, partial(populations.stakeholders, voters=20), 0, at_once=1
    )
    assert score.estimated
    assert score.voters_missed == 0
    assert score.share_error < 25
