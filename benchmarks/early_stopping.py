"""What a poll learns from sessions that stop early: `python -m benchmarks.early_stopping FOLDER`.

FOLDER holds the PrefLib files. Every poll starts empty, is refitted as voters come, and is counted
by estimate, in the engine.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Floats
from askless_service.engine.elicitation import Elicitor, Method, answer
from askless_service.engine.goal import Goal
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import replay, share_right
from askless_service.engine.strategies.insertion import Insertion
from askless_service.engine.voting.rules import Rule, elect
from askless_service.engine.voting.tally import tally
from benchmarks import polls, populations
from benchmarks.populations import Population, Recipe, drawn_from
from benchmarks.reliability import table
from benchmarks.tables import heading, row
from benchmarks.tally import in_pairs, random_answers, refit

# Refits come less often than the service's, which saves time and can only cost accuracy.
_GROWTH = 0.4


def _asked(population: Population, budget: int, rng: Generator) -> tuple[Profile, float]:
    """The ballots, and the mean share of each voter's pairs that their own guess has right."""
    method, rankings = Method(Goal(max_questions=budget)), population.rankings
    sessions = list(replay(rankings, refit, method, rng, growth=_GROWTH))
    profile = Profile.of(rankings.shape[1], [session.ballot for session in sessions])
    return profile, float(np.mean([session.share_right for session in sessions]))


def _forecasts(
    recipe: Recipe, rule: Rule, budget: int, runs: int, rng: Generator
) -> Iterator[Floats]:
    for _ in range(runs):
        population = recipe(rng)
        profile, _ = _asked(population, budget, rng)
        real = elect(rule, population.rankings, np.ones(len(profile))).win_shares
        yield np.column_stack((tally(rule, profile, profile).win_probabilities, real))


def calibration(folder: Path, seed: int) -> None:
    real = [poll.rankings for poll in polls.large(folder)]
    close, some = drawn_from(real, 150, level=True), drawn_from(real, 150)
    tables: dict[str, dict[str, tuple[Recipe, Rule, int, int]]] = {
        "Borda": {
            "Close race": (populations.close_race, Rule.BORDA, 5, 500),
            "Real, close": (close, Rule.BORDA, 5, 500),
            "Real, 150": (some, Rule.BORDA, 5, 500),
            "Real, 20": (drawn_from(real, 20), Rule.BORDA, 5, 500),
            "Real, 2,000": (drawn_from(real, 2000), Rule.BORDA, 5, 60),
        },
        "Other rules": {
            "Real, close: Schulze": (close, Rule.SCHULZE, 5, 300),
            "Real, 150: plurality": (some, Rule.PLURALITY, 5, 300),
            "Real, 150: runoff": (some, Rule.INSTANT_RUNOFF, 5, 120),
            "150 alternatives: Copeland": (
                partial(populations.long_list, size=150),
                Rule.COPELAND,
                15,
                60,
            ),
        },
    }
    for title, columns in tables.items():
        table(title, {name: partial(_forecasts, *case) for name, case in columns.items()}, seed)


def _with_errors(rows: Sequence[Sequence[float]]) -> list[str]:
    errors = np.std(rows, axis=0, ddof=1) / np.sqrt(len(rows))
    return [
        f"{mean:.3f} ± {error:.3f}" for mean, error in zip(np.mean(rows, 0), errors, strict=True)
    ]


def long_list(_: Path, seed: int) -> None:
    rng, found = np.random.default_rng(seed), []
    for _run in range(40):
        population = populations.long_list(rng)
        rankings, (profile, right) = population.rankings, _asked(population, 15, rng)
        shares = 100 * elect(Rule.BORDA, rankings, np.ones(400)).scores / (400 * 99)
        losses = [
            np.sort(shares)[-10:].mean() - shares[np.argsort(scores)[-10:]].mean()
            for ballots in (profile, in_pairs(100, random_answers(rankings, 15, rng)))
            for scores in [tally(Rule.BORDA, ballots, ballots).outcome.scores]
        ]
        found.append((*losses, profile.exposure().min(), right))
    columns = ["points that the best 10 lose", "with random pairs", "least shown", "pairs right"]
    heading("The long list, 400 voters × 15 questions", columns)
    row(*_with_errors(found))
    print(f"\nNo alternative was shown fewer than {np.min(found, 0)[2]:.0f} times; even is 120.")


def judge(_: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    heading(
        "One judge who errs by Bradley–Terry", ["alternatives", "questions", "claimed", "right"]
    )
    for size, runs in ((10, 200), (80, 12)):
        elicitor, found = Elicitor(Uniform(size), Method(fallible=True)), []
        for _run in range(runs):
            one, tokens = populations.judges(rng, 1, size), list[int]()
            while question := elicitor.ask(belief := elicitor.believe(tokens), Insertion(), rng):
                tokens += answer(question, one.order(0, question, rng)[0])
            right = share_right(belief.ranking(), one.rankings[0])
            found.append((belief.evidence.questions, belief.accuracy, right))
        row(size, *_with_errors(found))


PARTS = {part.__name__: part for part in (long_list, judge, calibration)}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, default=list(PARTS))
@click.option("--seed", default=0)
def main(folder: Path, parts: Sequence[str], seed: int) -> None:
    threadpool_limits(1)
    for name in parts:
        PARTS[name](folder, seed)


if __name__ == "__main__":
    main()
