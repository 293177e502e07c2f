"""Questions under priors that are known to be true: `python -m benchmarks.stated_priors`."""

import math
import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.engine import statements
from askless_service.engine.elicitation import Method
from askless_service.engine.evidence import OPEN, Evidence
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.strategies.merging import merge_insert
from benchmarks.measuring import ALGORITHM_1, mean_questions
from benchmarks.tables import heading, row

SIZES = (8, 16, 32, 64)


def mixture(size: int, components: int, phi: float) -> MallowsMixture:
    """Equal shares around random references."""
    rng = np.random.default_rng(1)
    parts = tuple(Mallows(rng.permutation(size), phi) for _ in range(components))
    return MallowsMixture(parts, np.full(components, 1 / components))


def papers_priors(size: int) -> Iterator[tuple[str, Prior]]:
    order = np.arange(size)
    for phi in (0.2, 0.5, 0.8):
        yield f"Mallows, φ = {phi}", Mallows(order, phi)
    yield "Mixture of 4, φ = 0.5", mixture(size, 4, 0.5)
    yield (
        "Plackett–Luce, weights 2⁻ⁱ",
        PlackettLuce(np.linspace(0, (1 - size) * math.log(2), size)),
    )
    for phi in (0.1, 0.3):
        yield f"Single-peaked, φ = {phi}", SinglePeaked(order, phi)


def ford_johnson(size: int, rng: np.random.Generator) -> int:
    """The questions that merge insertion asks one random voter."""
    order, places, said = Evidence(size).order, rng.permutation(size), list[int]()
    while (pair := merge_insert(order, order == OPEN))[0] >= 0:
        said += statements.order(sorted(pair, key=places.__getitem__))
        order = Evidence(size, said).order
    return len(said) // 2


def without_prior() -> None:
    heading("No prior", ["m", "log₂ m!", "askless", "over", "Ford–Johnson", "over"])
    for size in (5, 6, 8, 12, 20, 32, 33, 50, 70, 100):
        prior, rng = Uniform(size), np.random.default_rng(size)
        rankings = prior.sample(max(160_000 // size**2, 50), rng)
        ours, bound = mean_questions(prior, Method(), rankings), prior.entropy()
        theirs = float(np.mean([ford_johnson(size, rng) for _ in rankings]))
        row(size, bound, ours, f"{ours / bound - 1:.1%}", theirs, f"{theirs / bound - 1:.1%}")


def dissenter() -> None:
    columns = ["m", "1.15 log₂ m! + 7", "Thurstone", "Mallows", "Plackett–Luce", "typical voter"]
    heading("A voter who reverses a tight prior", columns)
    for size in (5, 12, 20, 32, 50, 100):
        order, steep = np.arange(size), np.linspace(0, -2 * (size - 1), size)
        priors = Thurstone.independent(steep), Mallows(order, 0.1), PlackettLuce(steep)
        asked = [mean_questions(prior, Method(), order[None, ::-1]) for prior in priors]
        typical = mean_questions(
            priors[1], Method(), priors[1].sample(20, np.random.default_rng(0))
        )
        row(size, 1.15 * Uniform(size).entropy() + 7, *asked, typical)


def growth() -> None:
    columns = ["prior", "m", "H", "H + 2(m − 1)", "as printed", "Algorithm 1", "default", "ratio"]
    heading("The papers' priors", columns)
    for size in SIZES:
        for name, prior in papers_priors(size):
            rankings = prior.sample(max(3200 // size, 60), np.random.default_rng(0))
            printed = mean_questions(prior, ALGORITHM_1, rankings, as_paper=True)
            theirs, ours = (mean_questions(prior, way, rankings) for way in (ALGORITHM_1, Method()))
            bits = prior.entropy()
            row(name, size, bits, bits + 2 * (size - 1), printed, theirs, ours, ours / theirs)


def unknown_component() -> None:
    columns = ["φ", "told the component", "default", "more", "µs", "Algorithm 1 with AMP", "µs"]
    heading("A mixture of 8 over 20 alternatives", columns)
    for phi in (0.1, 0.2, 0.4, 0.6, 0.8):
        prior, rng = mixture(20, 8, phi), np.random.default_rng(0)
        groups = [(part, part.sample(25, rng)) for part in prior.components]
        told = float(np.mean([mean_questions(part, ALGORITHM_1, own) for part, own in groups]))
        rankings, results = np.concatenate([own for _, own in groups]), []
        for method in (Method(), ALGORITHM_1):
            began = time.process_time()
            asked = mean_questions(prior, method, rankings)
            total = asked * len(np.unique(rankings, axis=0))
            results.append((asked, round((time.process_time() - began) / total * 1e6)))
        row(phi, told, results[0][0], results[0][0] - told, results[0][1], *results[1])


if __name__ == "__main__":
    threadpool_limits(1)
    without_prior()
    dissenter()
    growth()
    unknown_component()
