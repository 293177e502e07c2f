"""`askless simulate`."""

import json
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import click

from askless import Settings, Target
from askless.text import table
from askless.v1.prior_pb2 import PriorFamily
from askless_service.app.polls.settings import check_settings, method_of
from askless_service.app.runtime import limits
from askless_service.cli import simulate_target
from askless_service.cli.file_options import rankings_file_options
from askless_service.cli.flags import FILE, NEW_FILE, json_flag
from askless_service.cli.output import progress_bar
from askless_service.cli.settings_options import FAMILIES, STRATEGIES, settings_options
from askless_service.cli.target_options import target_options
from askless_service.engine.arrays import Ints
from askless_service.formats.reading import Options
from askless_service.simulation.comparison import Comparison, Row
from askless_service.simulation.trials import Trial, run_all, whole_rankings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
@click.option(
    "--shuffles",
    type=click.IntRange(1),
    help="Orders of arrival to average: 1, or 20 with a target.",
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--voters",
    type=click.IntRange(1),
    help="Stop after this many voters of each file: all, or 400 with a target.",
)
@click.option(
    "--mistakes", type=click.FloatRange(0, 1), default=0.0, help="The share of answers to reverse."
)
@click.option("--processes", type=click.IntRange(1), help="By default, one for each core.")
@click.option("--plot", type=NEW_FILE, help="Draw to this image.")
@json_flag
@settings_options
@target_options
@rankings_file_options
def simulate(
    files: tuple[Path, ...],
    families: tuple[str, ...],
    strategies: tuple[str, ...],
    count_as_paper: bool,
    shuffles: int | None,
    seed: int,
    voters: int | None,
    mistakes: float,
    processes: int | None,
    plot: Path | None,
    as_json: bool,
    settings: Settings,
    target: Target | None,
    options: Options,
) -> None:
    """Replay the whole rankings in FILES voter by voter, and count the questions.

    Each voter is questioned under a prior fitted on what earlier voters said. With
    --target-top, voters are drawn from one file into polls with that target, and its error is set
    beside that of random pairs and of whole ballots.
    """
    if plot and not find_spec("matplotlib"):
        raise click.UsageError("--plot needs matplotlib: pip install matplotlib")
    if target is not None:
        usual = families == ("thurstone",) and strategies == ("default",) and not count_as_paper
        if len(files) > 1 or not usual:
            raise click.UsageError("--target-top takes one file, and no family or strategy.")
        sizing = simulate_target.sizing_for(
            _rankings(files[0], options), target, settings, mistakes
        )
        seeds = range(seed, seed + (shuffles or simulate_target.DEFAULT_RUNS))
        sizes = simulate_target.rows_of(sizing, voters or simulate_target.DEFAULT_VOTERS, seeds)
        simulate_target.report(sizes, as_json)
        if plot:
            from askless_service.simulation.plots import errors_figure

            _save(errors_figure(sizes, simulate_target.METHODS), plot)
        return
    trials = {}
    for family, strategy in product(families, strategies):
        settings.MergeFrom(Settings(strategy=STRATEGIES[strategy]))
        check_settings("settings", settings)
        number = PriorFamily.Value(FAMILIES[family])
        trials[family, strategy] = Trial(number, method_of(settings), mistakes, most_voters=voters)
    comparison = Comparison([(file, _rankings(file, options)) for file in files], trials)
    runs = comparison.runs(range(seed, seed + (shuffles or 1)))
    with progress_bar("Asking", sum(len(run.arriving) for run in runs), "voters") as bar:
        rows = comparison.rows(run_all(runs, processes, bar.update), count_as_paper)
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        _print(rows, len(trials))
    if plot:
        from askless_service.simulation.plots import savings_figure

        _save(savings_figure(rows), plot)


def _save(figure: "Figure", path: Path) -> None:
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"Cannot write {path}: {error}") from None


def _rankings(file: Path, options: Options) -> Ints:
    rankings = whole_rankings(file, options)
    if not len(rankings) or rankings.shape[1] < 2:
        raise click.ClickException(
            f"{file} has no ballot that ranks all of two or more alternatives."
        )
    limits.check_size(str(file), rankings.shape[1], limits.SESSION_ALTERNATIVES, "alternatives")
    return rankings


def _print(rows: list[Row], methods: int) -> None:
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
    click.echo(table(header, lines, left=2))
