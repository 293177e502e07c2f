"""Decisions by voters' models."""

from functools import cache

import numpy as np
import pytest

from askless_service.engine.voters import decision
from askless_service.engine.voters.blocs import Bloc, Known, Modelled
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import decide, vote
from askless_service.engine.voters.explanation import contributions
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import Models, voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.shelf import Shelf
from askless_service.engine.voting.rankings import Scores
from askless_service.engine.voting.rules import Rule, elect
from benchmarks.reference_population import ReferencePopulation

TRUTH = ReferencePopulation.of(2, np.random.default_rng(0), shared=0)
VALUES = np.array([[1, 0.2], [-0.8, 0.5], [0, -1], [0.3, 0.9]])
RULES = [rule for rule in Rule if rule.name != "STV"]


@cache
def electorate(voters: int, fitted: bool = False) -> Models:
    rng = np.random.default_rng(0)
    answers = Comparisons.of_answers(TRUTH.random_answers(TRUTH.voters(voters, rng), 3, rng))
    default = Population.default(TRUTH.schema)
    return voter_models(
        fit_population(TRUTH.schema, answers).population if fitted else default, answers
    )


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.SCHULZE, Rule.INSTANT_RUNOFF])
@pytest.mark.parametrize(("voters", "fitted"), [(5, False), (600, False), (600, True)])
def test_win_probabilities_match_drawing_every_voter(rule: Rule, voters: int, fitted: bool) -> None:
    models, rng = electorate(voters, fitted), np.random.default_rng(0)
    weights = rng.exponential(size=voters) * (np.arange(voters) != 1)
    weights[0] = voters**0.5
    rankings = np.argsort(-models.shared_draws(VALUES, 800, np.ones(voters), rng))
    elections = rankings.transpose(1, 0, 2)
    expected = np.mean([elect(rule, each, weights).win_shares for each in elections], axis=0)
    runs = [decide(models, VALUES, weights, rule, rng).win_probabilities for _ in range(4)]
    found = np.mean(runs, axis=0)
    assert found.sum() == pytest.approx(1)
    assert found == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("rule", RULES)
def test_the_outcome_can_be_recounted_and_owes_nothing_to_the_voters_order(rule: Rule) -> None:
    models, weights = electorate(600), np.arange(600.0) % 7
    order = np.random.default_rng(0).permutation(600)
    first = decide(models, VALUES, weights, rule, np.random.default_rng(0))
    again = decide(models.take(order), VALUES, weights[order], rule, np.random.default_rng(0))
    recount = elect(rule, np.argsort(-contributions(models, VALUES).sum(2)), weights)
    assert first.outcome.tiers == recount.tiers
    assert first.outcome.scores == pytest.approx(recount.scores)
    assert (first.win_probabilities == again.win_probabilities).all()


@pytest.mark.parametrize("rule", RULES)
def test_own_votes_count_with_their_ties(rule: Rule) -> None:
    def own(*scores: float) -> Bloc:
        known = Known(np.array([scores], np.float64), 0)
        return Bloc(lambda _: known, np.arange(1), np.full(1, 10.0), certain=True)

    models, rng = electorate(5), np.random.default_rng(0)
    alone = vote([own(0, 1, 1, 1)], 4, rule, rng)
    assert alone.outcome.tiers == [[1, 2, 3], [0]]
    assert alone.win_probabilities == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    others = Bloc(lambda rows: Modelled(models.take(rows), VALUES), np.arange(3), np.ones(3))
    assert vote([others, own(1, 1, 2, 0)], 4, rule, rng).win_probabilities[2] == 1


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [1, 3])
def test_equal_alternatives_tie(rule: Rule, size: int) -> None:
    found = decide(electorate(9), VALUES[[0] * size], np.ones(9), rule, np.random.default_rng(0))
    assert found.outcome.winners == list(range(size))
    assert found.win_probabilities == pytest.approx(1 / size, abs=0.09)


def test_a_large_runoff_has_its_chances_among_its_leaders(monkeypatch) -> None:
    models, rng = electorate(600, True), np.random.default_rng(0)
    values = np.vstack((VALUES * 1.5, rng.uniform(-0.2, 0.2, (4, 2))))
    whole = decide(models, values, np.ones(600), Rule.INSTANT_RUNOFF, rng)
    monkeypatch.setattr(decision, "_RUNOFF_CELLS", 0)
    monkeypatch.setattr(decision, "_FEWEST_FINALISTS", 4)
    among = decide(models, values, np.ones(600), Rule.INSTANT_RUNOFF, rng)
    assert among.outcome.tiers == whole.outcome.tiers
    assert among.win_probabilities == pytest.approx(whole.win_probabilities, abs=0.15)


def test_scores_with_ties_count_as_by_hand() -> None:
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(3, size=(50, 6)).astype(float), rng.random(50)
    votes, standing = Scores(scores, weights), np.arange(6) != 2
    margins = np.einsum("v,vab->ab", weights, np.sign(scores[:, :, None] - scores[:, None]))
    best = standing & (scores == scores[:, standing].max(1, keepdims=True))
    assert votes.margins == pytest.approx(margins)
    assert votes.net_wins == pytest.approx(margins.sum(1))
    assert votes.first_choices(standing) == pytest.approx(weights / best.sum(1) @ best)


def test_a_shelf_gives_back_the_models_that_were_put_on_it() -> None:
    models, rng, shelf = electorate(600), np.random.default_rng(0), Shelf()
    for rows in np.split(np.arange(600), [400, 500, *range(530, 600)]):
        shelf = shelf.extended(Shelf([models.take(rows)]))
    assert 1 < len(shelf.batches) < 10
    places, odd = rng.permutation(600)[:200], shelf.keeping(np.arange(1, 600, 2))
    assert shelf.take(places).utilities(VALUES) == pytest.approx(models.utilities(VALUES)[places])
    assert (odd.take(places // 2).keys == models.keys[places | 1]).all()
