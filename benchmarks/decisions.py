"""Whether Decide's win probabilities come true: `python -m benchmarks.decisions KIDNEY_CSV`.

KIDNEY_CSV is study_2_strict.csv from github.com/duncanmcelfresh/indecision-modeling.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import decide
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voting.rules import Rule, elect
from benchmarks.reference_population import ReferencePopulation
from benchmarks.reliability import table
from benchmarks.tables import heading, row
from benchmarks.voter_models import KIDNEY, read_kidney

Generator = np.random.Generator

ANSWERS, DECISIONS = 10, 30
# Voters, their answers each, the rule, and the polls.
ELECTORATES = (
    (15, 10, Rule.BORDA, 60),
    (25, 30, Rule.BORDA, 50),
    (300, 10, Rule.BORDA, 24),
    (2000, 10, Rule.BORDA, 10),
    (300, 10, Rule.PLURALITY, 12),
    (300, 10, Rule.SCHULZE, 12),
)


class Interacting(ReferencePopulation):
    """All voters also feel an interaction of two attributes, and a threshold in a third."""

    def rankings(self, weights: Floats, values: Floats, rng: Generator) -> Ints:
        utilities = (values @ weights[..., None])[..., 0]
        utilities += values[..., 0] * values[..., 1] / 2 + (values[..., 2] > 0.5)
        return np.argsort(-rng.normal(utilities, self.noise / np.sqrt(2)), axis=-1)


class WeakestLink(ReferencePopulation):
    """All voters also feel the worst of three attributes and a ripple, which no term expresses."""

    def rankings(self, weights: Floats, values: Floats, rng: Generator) -> Ints:
        utilities = (values @ weights[..., None])[..., 0]
        utilities += 1.5 * values[..., :3].min(-1) + np.sin(3 * values[..., 3]) / 2
        return np.argsort(-rng.normal(utilities, self.noise / np.sqrt(2)), axis=-1)


class Skewed(ReferencePopulation):
    """Each weight has an exponential distribution."""

    def voters(self, count: int, rng: Generator) -> Floats:
        return self.mean + self.deviations * (rng.exponential(size=(count, len(self.mean))) - 1)


class Camps(ReferencePopulation):
    """Four tight camps of unequal size, and a tenth who answer at random."""

    def voters(self, count: int, rng: Generator) -> Floats:
        centres = super().voters(4, rng)[rng.choice(4, count, p=[0.4, 0.3, 0.2, 0.1])]
        weights = centres + 0.4 * (super().voters(count, rng) - self.mean)
        weights[: count // 10] = 0
        return weights


def synthetic(
    kind: type[ReferencePopulation], voters: int, each: int, rule: Rule, polls: int, rng: Generator
) -> Iterator[Floats]:
    """For each poll, rows of (win probability, share of the real win). There are 5 attributes.

    A large electorate is seldom in doubt, so its 5 alternatives are drawn to be nearly as good as
    each other for the mean voter.
    """
    for _ in range(polls):
        truth = kind(*astuple(ReferencePopulation.of(5, rng)))
        weights, equal, rows = truth.voters(voters, rng), np.ones(voters), []
        answers = Comparisons.of_answers(truth.random_answers(weights, each, rng))
        models = voter_models(fit_population(truth.schema, answers).population, answers)
        mean = weights.mean(0) if kind is Camps else truth.mean
        for _ in range(DECISIONS):
            values = truth.alternatives((5,), rng)
            along = np.outer(values @ mean, mean) / (mean @ mean)
            values -= along * (1 - min(3 / math.sqrt(voters), 1))
            forecast = decide(models, values, equal, rule, rng).win_probabilities
            real = elect(rule, truth.rankings(weights, values, rng), equal).win_shares
            rows.append(np.column_stack((forecast, real)))
        yield np.concatenate(rows)


def kidney(people: Floats, voters: int, rng: Generator) -> Iterator[Floats]:
    """For each case, rows as above, for committees of `voters` and their real answers.

    No two people saw the same two patients. So a case is all the pairs that differ equally in
    drinks and dependants, and in age to the nearest ten years, and Decide is given their mean.
    The models are fitted on other answers.
    """
    gaps = np.rint((people[:, :, 0] - people[:, :, 1]) / [10, 1, 1]) @ [1, 100, 10_000]
    for case in np.unique(np.abs(gaps[gaps != 0])):
        held = np.abs(gaps) == case
        asked = np.flatnonzero(held.any(1))
        if len(asked) < voters:
            continue
        own = asked, held[asked].argmax(1)
        first_won = gaps[own] > 0
        values = np.where(first_won[:, None, None], people[own], people[own][:, ::-1])
        others = np.argsort(held + rng.random(held.shape))[:, :ANSWERS]
        answers = Comparisons.of_answers(people[np.arange(len(people))[:, None], others])
        models, rows = voter_models(fit_population(KIDNEY, answers).population, answers), []
        equal, seats = np.ones(voters), len(asked) // voters * voters
        for members in rng.permutation(len(asked))[:seats].reshape(-1, voters):
            committee, patients = models.take(asked[members]), values[members].mean(0)
            forecast = decide(committee, patients, equal, Rule.BORDA, rng).win_probabilities
            rankings = np.where(first_won[members, None], [0, 1], [1, 0])
            rows.append(np.column_stack((forecast, elect(Rule.BORDA, rankings, equal).win_shares)))
        yield np.concatenate(rows)


def favourites(polls: Sequence[Floats]) -> str:
    """The favourite's mean forecast less its share of real wins, with the error over polls."""
    gaps = []
    for rows in polls:
        cases = rows.reshape(DECISIONS, -1, 2)
        forecast, real = cases[np.arange(DECISIONS), cases[..., 0].argmax(1)].mean(0)
        gaps.append(100 * (forecast - real))
    return f"{np.mean(gaps):+.1f} ± {np.std(gaps, ddof=1) / len(gaps) ** 0.5:.1f}"


def _given(polls: list[Floats], _: Generator) -> Iterator[Floats]:
    return iter(polls)


KINDS = {
    "reference": ReferencePopulation,
    "interacting": Interacting,
    "camps": Camps,
    "skewed": Skewed,
    "weakest-link": WeakestLink,
}
PARTS = (*KINDS, "kidney")


@click.command(help=__doc__)
@click.argument("kidney_csv", type=click.Path(exists=True, path_type=Path))
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--times", default=1, help="Run so many times the usual number of polls.")
@click.option("--seed", default=0)
def main(kidney_csv: Path, parts: Sequence[str], times: int, seed: int) -> None:
    threadpool_limits(1)
    names = [f"{voters} × {each}, {rule.name.title()}" for voters, each, rule, _ in ELECTORATES]
    heading("The favourite's forecast less its wins, in points", ["Voters × answers", *names])
    found: dict[str, list[Floats]] = {}
    for name in (part for part in parts if part in KINDS):
        columns = [
            list(
                synthetic(
                    KINDS[name],
                    voters,
                    each,
                    rule,
                    polls * times,
                    np.random.default_rng([seed, at]),
                )
            )
            for at, (voters, each, rule, polls) in enumerate(ELECTORATES)
            if rule is Rule.BORDA or name == "reference"
        ]
        row(name, *map(favourites, columns))
        found[name] = [poll for column in columns for poll in column]
    table("All forecasts", {name: partial(_given, polls) for name, polls in found.items()}, seed)
    if "kidney" in parts:
        runs = {f"{n} people": partial(kidney, read_kidney(kidney_csv), n) for n in (5, 15, 31)}
        table("Real people", dict(runs), seed)


if __name__ == "__main__":
    main()
