"""`askless simulate --target-top`, which sizes a poll."""

import json
from dataclasses import replace

import click
import numpy as np

from askless import Poll, Settings, Target
from askless.text import table
from askless.v1.prior_pb2 import PRIOR_FAMILY_THURSTONE
from askless_service.app.polls.settings import check_settings, method_of
from askless_service.app.polls.targets import check_target, fill_defaults, target_of
from askless_service.cli.output import progress_bar
from askless_service.engine.arrays import Ints
from askless_service.engine.elicitation import Method
from askless_service.engine.goal import Goal
from askless_service.engine.targets.elicitation import default_questions
from askless_service.simulation.comparison import Row
from askless_service.simulation.sizing import Sizing
from askless_service.simulation.trials import Trial

DEFAULT_VOTERS, DEFAULT_RUNS = 400, 20
METHODS = ("aimed", "random_pairs", "whole_ballots")
# The error is measured as the voters double, from about so many on.
_FEWEST_VOTERS = 10
# What a whole ballot costs is measured on as many voters as have about this many alternatives.
_ALTERNATIVES_TO_PRICE = 2000


def sizing_for(rankings: Ints, target: Target, settings: Settings, mistakes: float) -> Sizing:
    """What a poll with this target and these settings would run. Checks them as it would."""
    size = rankings.shape[1]
    poll = Poll(alternatives=[{}] * size, settings=settings, target=target)
    check_settings("settings", settings)
    check_target(poll)
    fill_defaults(poll.target)
    wanted, method = target_of(poll), method_of(settings)
    if not (wanted and wanted.population):
        raise click.UsageError("A poll is sized for a population, so --target-scope cannot differ.")
    budget = method.goal.max_questions or default_questions(size, population=True)
    return Sizing(rankings, wanted, replace(method, goal=Goal(max_questions=budget)), mistakes)


def rows_of(sizing: Sizing, voters: int, seeds: range) -> list[Row]:
    """For each size of poll, each method's mean error for as many questions, ± its own error."""
    steps = max(int(np.log2(voters / _FEWEST_VOTERS)), 0)
    sizes = [voters >> step for step in range(steps, -1, -1)]
    most = max(_ALTERNATIVES_TO_PRICE // sizing.rankings.shape[1], 1)
    price = Trial(PRIOR_FAMILY_THURSTONE, Method(), most_voters=most).run(sizing.rankings, seeds[0])
    runs = []
    with progress_bar("Asking", len(seeds), "polls") as bar:
        for seed in seeds:
            runs.append(_run(sizing, sizes, price.questions, np.random.default_rng(seed)))
            bar.update(1)
    means, errors = np.mean(runs, 0), np.std(runs, 0) / np.sqrt(max(len(runs) - 1, 1))
    return [
        {"voters": size, "questions": mean[0], "settled": mean[1], "unit": sizing.unit}
        | dict(zip(METHODS, mean[2:], strict=True))
        | {f"{name}_standard_error": one for name, one in zip(METHODS, error[2:], strict=True)}
        for size, mean, error in zip(sizes, means.tolist(), errors.tolist(), strict=True)
    ]


def _run(
    sizing: Sizing, sizes: list[int], price: float, rng: np.random.Generator
) -> list[tuple[float, ...]]:
    poll, arrivals = sizing.aimed(rng), sizing.arrivals(sizes[-1], rng).tolist()
    questions, settled, errors = list[int](), list[bool](), list[float]()
    for size in sizes:
        poll.visit(arrivals[poll.visits : size])
        result = poll.tally()
        questions.append(poll.questions)
        settled.append(any(settled) or bool(result.progress and result.progress.settled))
        errors.append(sizing.error(np.concatenate(result.outcome.tiers)))
    ballots = [max(round(asked / price), 1) for asked in questions]
    others = sizing.random_pairs(questions, rng), sizing.whole_ballots(ballots, rng)
    return list(zip(questions, settled, errors, *others, strict=True))


def report(rows: list[Row], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    lines = [
        [
            f"{row['voters']:,}",
            f"{row['questions']:,.0f}",
            f"{row['settled']:.0%}",
            *(f"{row[one]:.2f} ± {row[f'{one}_standard_error']:.2f}" for one in METHODS),
        ]
        for row in rows
    ]
    header = ["voters", "questions", "settled", *(one.replace("_", " ") for one in METHODS)]
    click.echo(f"Error for as many questions, in {rows[0]['unit']}.\n")
    click.echo(table(header, lines, left=0))
