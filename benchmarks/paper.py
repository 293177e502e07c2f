"""Peters and Procaccia's Table 1 and Figures 1 to 3: `python -m benchmarks.paper FOLDER`.

Algorithm 1 is counted as printed, with the questions whose answer it already has.
"""

from pathlib import Path

import numpy as np

from askless.v1.prior_pb2 import PRIOR_FAMILY_PLACKETT_LUCE, PRIOR_FAMILY_THURSTONE
from askless_service.engine.elicitation import Method
from askless_service.engine.priors.mallows import Mallows
from askless_service.simulation.trials import Trial
from benchmarks import polls
from benchmarks.measuring import ALGORITHM_1, command_line, mean_questions
from benchmarks.savings import paper_mallows, paper_uniform
from benchmarks.tables import heading, row

# The paper's Table 1: each poll's name, and its uniform, Mallows and Plackett–Luce columns.
PUBLISHED = {
    "00001-00000001": ("Dublin North", 30.98, 27.99, 28.38),
    "00001-00000002": ("Dublin West", 19.85, 17.64, 17.97),
    "00001-00000003": ("Meath", 38.95, 35.56, 35.84),
    "00002-00000002": ("Debian 2003", 7.48, 5.80, 5.81),
    "00002-00000003": ("Debian 2005", 13.50, 10.56, 10.92),
    "00002-00000004": ("Debian 2006", 16.38, 12.34, 13.09),
    "00002-00000005": ("Debian 2007", 19.84, 17.53, 17.24),
    "00002-00000006": ("Debian 2010", 7.46, 6.29, 5.85),
    "00005-00000001": ("Burlington 2006", 10.69, 7.71, 7.92),
    "00005-00000002": ("Burlington 2009", 10.52, 7.53, 7.90),
    "00009-00000001": ("AGH 2003", 19.91, 17.05, 17.75),
    "00009-00000002": ("AGH 2004", 13.64, 10.75, 10.97),
    "00016-00000002": ("Aspen Mayor", 7.05, 5.72, 5.67),
}
CHARTED = ("Dublin North", "Debian 2006", "Burlington 2009", "AGH 2004", "Aspen Mayor")
METHODS = ("Uniform", "Mallows", "Plackett–Luce", "askless")


def table_1(folder: Path) -> dict[str, list[float]]:
    """Prints the table, and returns each poll's questions by each of METHODS."""
    luce = Trial(PRIOR_FAMILY_PLACKETT_LUCE, ALGORITHM_1, growth=0.0, most_voters=250)
    default, found, gaps = Trial(PRIOR_FAMILY_THURSTONE, Method()), {}, []
    heading("Table 1, with the published number in brackets", ["poll", "m", "voters", *METHODS])
    for poll in polls.load(folder):
        if poll.name not in PUBLISHED:
            continue
        name, published = PUBLISHED[poll.name][0], PUBLISHED[poll.name][1:]
        means = luce.run(poll.rankings, 0)
        asked = [paper_uniform(poll), paper_mallows(poll), means.questions + means.repeats]
        found[name] = [*asked, default.run(poll.rankings, 0).questions]
        cells = [f"{own:.2f} ({theirs:.2f})" for own, theirs in zip(asked, published, strict=True)]
        row(name, poll.size, len(poll.rankings), *cells, found[name][-1])
        gaps.append(np.abs(np.divide(asked, published) - 1))
    if gaps:
        row("Largest gap", "", "", *(f"{gap:.1%}" for gap in np.max(gaps, axis=0)), "")
    return found


def figures(asked: dict[str, list[float]], images: Path) -> None:
    from benchmarks import pictures

    fine = np.linspace(0.001, 0.99, 200)
    bounds = -(fine * np.log2(fine) + (1 - fine) * np.log2(1 - fine)) / (1 - fine)
    pictures.draw_entropy_bound(fine, bounds, images / "figure-1.png")

    phis = np.arange(1, 21) / 20
    questions, entropies = np.zeros((2, 10, len(phis)))
    for size in range(2, 11):
        for at, phi in enumerate(phis):
            prior = Mallows(np.arange(size), phi)
            rankings = prior.sample(1000, np.random.default_rng(size))
            questions[size - 1, at] = mean_questions(prior, ALGORITHM_1, rankings, as_paper=True)
            entropies[size - 1, at] = prior.entropy()
    pictures.draw_mallows(phis, questions, entropies, images / "figure-2.png")

    names = [name for name in CHARTED if name in asked]
    shares = {
        method: [100 * asked[name][at] / asked[name][0] for name in names]
        for at, method in enumerate(METHODS)
    }
    pictures.draw_shares(names, shares, images / "figure-3.png")


if __name__ == "__main__":
    arguments = command_line(__doc__)
    table = table_1(arguments.folder)
    if arguments.images:
        figures(table, arguments.images)
