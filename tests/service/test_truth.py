"""A quick part of the truth matrix, on populations whose winner no run of luck could change."""

import pytest

from benchmarks import populations, truth

REPLACE, ACCUMULATE = truth.MODES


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
async def test_the_winner_the_shares_and_the_claims_are_true(replicas, cell):
    score = await truth.run(replicas[0], cell, truth.POPULATIONS[cell.population], seed=0)
    assert score.estimated
    assert score.winner_right
    assert (score.voters_missed, score.wrongly_exact) == (0, 0)
    assert score.share_error < 6
    assert score.accuracy == pytest.approx(score.accuracy_claimed, abs=0.05)
    assert score.questions == pytest.approx(score.questions_forecast, rel=0.5)


async def test_voter_models_answers_are_counted_as_estimates(replicas):
    cell = truth.Cell("stakeholders", "voter model", "pairs", ACCUMULATE)
    score = await truth.run(replicas[0], cell, lambda rng: populations.stakeholders(rng, 20), 0)
    assert score.estimated
    assert score.voters_missed == 0
    assert score.share_error < 20
