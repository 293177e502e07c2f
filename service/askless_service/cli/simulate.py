"""`askless simulate`."""

import json
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from askless import Settings
from askless.v1.prior_pb2 import PriorFamily
from askless_service.app.polls.settings import check_settings, method_of
from askless_service.app.runtime import limits
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE, NEW_FILE, json_flag
from askless_service.cli.output import echo_table, progress_bar
from askless_service.cli.settings_options import FAMILIES, STRATEGIES, settings_options
from askless_service.cli.trials import Run, Trial, run_all, whole_rankings
from askless_service.engine.arrays import Ints
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.formats.reading import Options

_Row = dict[str, Any]


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--family",
    "families",
    type=click.Choice(list(FAMILIES)),
    multiple=True,
    default=["thurstone"],
    show_default=True,
    help="The prior to fit. Repeat it to compare.",
)
@click.option(
    "--strategy",
    "strategies",
    type=click.Choice(["default", "insertion"]),
    multiple=True,
    default=["default"],
    help="How questions are chosen. Repeat it to compare.",
)
@click.option(
    "--count-as-paper",
    is_flag=True,
    help="For insertion, also count the questions whose answer is already known.",
)
@click.option("--shuffles", type=click.IntRange(1), default=1, help="Orders of arrival to average.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--voters", type=click.IntRange(1), help="Stop after this many voters of each file.")
@click.option(
    "--mistakes", type=click.FloatRange(0, 1), default=0.0, help="The share of answers to reverse."
)
@click.option("--processes", type=click.IntRange(1), help="By default, one for each core.")
@click.option("--plot", type=NEW_FILE, help="Draw to this image.")
@json_flag
@settings_options
@file_options
def simulate(
    files: tuple[Path, ...],
    families: tuple[str, ...],
    strategies: tuple[str, ...],
    count_as_paper: bool,
    shuffles: int,
    seed: int,
    voters: int | None,
    mistakes: float,
    processes: int | None,
    plot: Path | None,
    as_json: bool,
    settings: Settings,
    options: Options,
) -> None:
    """Replay the whole rankings in FILES voter by voter, and count the questions.

    Each voter is questioned under a prior fitted on what earlier voters said.
    """
    if plot and not find_spec("matplotlib"):
        raise click.UsageError("--plot needs matplotlib: pip install matplotlib")
    trials = {}
    for family, strategy in product(families, strategies):
        settings.MergeFrom(Settings(strategy=STRATEGIES[strategy]))
        check_settings("settings", settings)
        number = PriorFamily.Value(FAMILIES[family])
        trials[family, strategy] = Trial(number, method_of(settings), mistakes, most_voters=voters)
    polls = [(file, _rankings(file, options)) for file in files]
    cases = list(product(polls, trials.items()))
    runs = [
        Run(trial, rankings, seed + turn)
        for (_, rankings), (_, trial) in cases
        for turn in range(shuffles)
    ]
    with progress_bar("Asking", sum(len(run.arriving) for run in runs), "voters") as bar:
        results = run_all(runs, processes, bar.update)
    rows: list[_Row] = []
    for at, ((file, rankings), ((family, strategy), _)) in enumerate(cases):
        own = results[at * shuffles : (at + 1) * shuffles]
        questions = fmean(means.questions + means.repeats * count_as_paper for means in own)
        bound = log2_factorial(rankings.shape[1])
        rows.append(
            {
                "file": str(file),
                "alternatives": rankings.shape[1],
                "voters": len(rankings[:voters]),
                "family": family,
                "strategy": strategy,
                "questions": questions,
                "log2_factorial": bound,
                "saving": 1 - questions / bound,
                "pairs_right": fmean(means.share_right for means in own),
            }
        )
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        _print(rows, len(trials))
    if plot:
        from askless_service.cli.plots import draw_savings

        draw_savings(rows, plot)


def _rankings(file: Path, options: Options) -> Ints:
    rankings = whole_rankings(file, options)
    if not len(rankings) or rankings.shape[1] < 2:
        raise click.ClickException(
            f"{file} has no ballot that ranks all of two or more alternatives."
        )
    limits.check_size(str(file), rankings.shape[1], limits.SESSION_ALTERNATIVES, "alternatives")
    return rankings


def _print(rows: list[_Row], methods: int) -> None:
    header = ["file", "method", "m", "voters", "log₂ m!", "questions", "saving", "pairs right"]
    lines = [
        [
            Path(row["file"]).name,
            f"{row['family']}/{row['strategy']}",
            str(row["alternatives"]),
            f"{row['voters']:,}",
            f"{row['log2_factorial']:.2f}",
            f"{row['questions']:.2f}",
            f"{row['saving']:.1%}",
            f"{row['pairs_right']:.1%}",
        ]
        for row in rows
    ]
    for at in range(methods if len(rows) > methods else 0):
        means = [fmean(row[key] for row in rows[at::methods]) for key in ("saving", "pairs_right")]
        lines.append(["mean", lines[at][1], "", "", "", "", *(f"{mean:.1%}" for mean in means)])
    echo_table(header, lines, left=2)
