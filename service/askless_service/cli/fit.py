"""`askless fit`."""

from collections.abc import Sequence
from pathlib import Path

import click

from askless.text import printable, table
from askless.v1.elicitation_pb2 import Degeneracy, FitPriorRequest
from askless.v1.prior_pb2 import Mallows, Prior
from askless_service.app.priors.fits import fit_profile
from askless_service.app.runtime import limits
from askless_service.cli.ballot_files import read_with_progress
from askless_service.cli.file_options import file_options
from askless_service.cli.flags import FILE, json_flag
from askless_service.cli.output import echo_json
from askless_service.cli.settings_options import FAMILIES
from askless_service.formats.reading import Options


@click.command()
@click.argument("file", type=FILE)
@click.option("--family", type=click.Choice(list(FAMILIES)), default="thurstone", show_default=True)
@click.option(
    "--components",
    type=click.IntRange(1, limits.COMPONENTS),
    help="For a mixture. Chosen if not given.",
)
@click.option("--standard-errors", is_flag=True, help="For plackett-luce.")
@json_flag
@file_options
def fit(
    file: Path, family: str, components: int, standard_errors: bool, as_json: bool, options: Options
) -> None:
    """Fit a prior to FILE's ballots. No server is needed."""
    read = read_with_progress(file, options)
    ids, said, _ = read.profiles(may_conflict=family == "plackett-luce")
    request = FitPriorRequest(
        family=FAMILIES[family], components=components, standard_errors=standard_errors
    )
    fitted = fit_profile(request, ids, said)
    if as_json:
        echo_json(fitted)
        return
    click.echo(
        f"{fitted.ballots_used:,} ballots, log likelihood {fitted.log_likelihood:,.2f}, "
        f"{'converged' if fitted.converged else 'NOT converged'} "
        f"after {fitted.iterations} iterations.\n"
    )
    _describe(fitted.prior)
    if fitted.HasField("degeneracy"):
        _explain(fitted.degeneracy)


def _describe(prior: Prior) -> None:
    ids = prior.alternative_ids
    match prior.WhichOneof("model"):
        case "mallows":
            _mallows([prior.mallows], [1.0])
        case "mallows_mixture":
            _mallows(prior.mallows_mixture.components, prior.mallows_mixture.weights)
        case "plackett_luce":
            weights, errors = prior.plackett_luce.weights, prior.plackett_luce.standard_errors
            rows = [
                [ids[at], f"{weights[at]:.4g}", *([f"{errors[at]:.3f}"] if errors else [])]
                for at in sorted(range(len(ids)), key=lambda at: -weights[at])
            ]
            click.echo(table(["alternative", "weight", *(["s.e. of log"] if errors else [])], rows))
        case "thurstone":
            parts = prior.thurstone.components
            means = [sum(part.weight * part.means[at] for part in parts) for at in range(len(ids))]
            ranked = sorted(zip(means, ids, strict=True), reverse=True)
            click.echo(
                table(["alternative", "mean utility"], [[id_, f"{m:.3f}"] for m, id_ in ranked])
            )
            click.echo("\n--json gives the components, with their covariances.")


def _mallows(components: Sequence[Mallows], weights: Sequence[float]) -> None:
    for weight, component in zip(weights, components, strict=True):
        share = f"{weight:.1%} of voters, " if len(weights) > 1 else ""
        click.echo(f"{share}φ = {component.phi:.4f}: {printable(' > '.join(component.reference))}")


def _explain(degeneracy: Degeneracy) -> None:
    click.echo("\nThe likelihood has no single maximum, so the weights were kept finite.")
    causes = [
        ("Never win", degeneracy.never_win_ids),
        ("Never lose", degeneracy.never_lose_ids),
        ("Never appear", degeneracy.never_appear_ids),
        *(("Meet only each other", group.alternative_ids) for group in degeneracy.groups),
    ]
    for cause, ids in causes:
        if ids:
            click.echo(f"{cause}: {printable(', '.join(ids))}")
