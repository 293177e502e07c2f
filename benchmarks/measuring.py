"""What the benchmarks of the question engine share."""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Ints
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.simulation import interview

ALGORITHM_1 = Method(algorithm_1=True)


def command_line(description: str | None) -> argparse.Namespace:
    """`folder` holds the PrefLib files, and `images` is where pictures go, if anywhere."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="the folder of PrefLib files")
    parser.add_argument("--images", type=Path, help="draw any pictures into this folder")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    if arguments.images:
        arguments.images.mkdir(parents=True, exist_ok=True)
    threadpool_limits(1)
    return arguments


def population(size: int, rng: np.random.Generator) -> Thurstone:
    """Voters who share some opinion and differ in three tastes."""
    means, factors = rng.standard_normal((1, size)), rng.standard_normal((1, size, 3)) * 0.6
    return Thurstone(np.ones(1), means, factors, np.full((1, size), 0.25))


def mean_questions(prior: Prior, method: Method, rankings: Ints, as_paper: bool = False) -> float:
    """For voters with these rankings. The paper also counts questions whose answer it has."""
    elicitor, rng = Elicitor(prior, method), np.random.default_rng(0)
    distinct, counts = np.unique(rankings, axis=0, return_counts=True)
    sessions = (interview(elicitor, ranking, rng) for ranking in distinct)
    asked = [each.belief.evidence.questions + as_paper * each.repeats for each in sessions]
    return float(np.average(asked, weights=counts))
