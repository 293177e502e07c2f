"""Questions for the exact ranking on every poll: `python -m benchmarks.savings FOLDER`.

As in the paper, a poll needs 5 alternatives and 10 whole rankings for each. The paper's columns
come from our own Algorithm 1. If the folder has a reference.csv, with the columns file,
paper_uniform and paper_mallows, they are checked against it.
"""

import time
from statistics import fmean

import numpy as np

from askless.v1.prior_pb2 import PRIOR_FAMILY_MALLOWS, PRIOR_FAMILY_THURSTONE
from askless_service.engine.arrays import Floats
from askless_service.engine.elicitation import Method
from askless_service.engine.priors.uniform import Uniform, log2_factorial
from askless_service.simulation.trials import Trial
from benchmarks import polls
from benchmarks.measuring import ALGORITHM_1, command_line, mean_questions
from benchmarks.tables import heading, row

SHUFFLES = 3
# The paper refits after every voter. Refitting as the ballots grow by this share is far quicker.
PAPER_GROWTH = 0.02


def paper_uniform(poll: polls.Poll) -> float:
    return mean_questions(Uniform(poll.size), ALGORITHM_1, poll.rankings, as_paper=True)


def paper_mallows(poll: polls.Poll) -> float:
    means = Trial(PRIOR_FAMILY_MALLOWS, ALGORITHM_1, growth=PAPER_GROWTH).run(poll.rankings, 0)
    return means.questions + means.repeats


def compare(given: Floats, own: Floats, asked: Floats) -> None:
    """`given` and `own` hold the paper's two columns, from reference.csv and from this run."""
    heading("reference.csv", ["column", "largest gap from ours", "askless saves", "behind on"])
    for name, theirs, ours in zip(("uniform", "Mallows"), given, own, strict=True):
        gap, saving = np.abs(ours / theirs - 1).max(), np.mean(1 - asked / theirs)
        row(name, f"{gap:.1%}", f"{saving:.2%}", np.count_nonzero(asked > theirs))


def main() -> None:
    arguments, trial = command_line(__doc__), Trial(PRIOR_FAMILY_THURSTONE, Method())
    columns = ["poll", "m", "voters", "paper, uniform", "log₂ m!", "paper, Mallows", "askless", "±"]
    heading(f"Questions per voter, over {SHUFFLES} orders of arrival", columns)
    table, given, seconds = [], [], 0.0
    for poll in polls.load(arguments.folder):
        if poll.size < 5 or len(poll.rankings) < 10 * poll.size:
            continue
        uniform, mallows = paper_uniform(poll), paper_mallows(poll)
        if poll.reference:
            given.append([float(poll.reference[key]) for key in ("paper_uniform", "paper_mallows")])
        began = time.process_time()
        asked = [trial.run(poll.rankings, seed).questions for seed in range(SHUFFLES)]
        seconds += (time.process_time() - began) / SHUFFLES
        table.append((uniform, log2_factorial(poll.size), mallows, fmean(asked)))
        row(poll.name, poll.size, len(poll.rankings), *table[-1], float(np.std(asked, ddof=1)))
    uniforms, bounds, theirs, ours = np.array(table).T
    heading(f"Mean saving over {len(table)} polls", ["against", "paper, Mallows", "askless"])
    for name, baseline in (("paper, uniform", uniforms), ("log₂ m!", bounds)):
        row(name, *(f"{np.mean(1 - asked / baseline):.2%}" for asked in (theirs, ours)))
    print(f"\nBehind the paper's Mallows on {np.count_nonzero(ours > theirs)} polls.")
    print(f"One order of arrival takes {seconds:.0f} s of CPU.")
    if len(given) == len(table):
        compare(np.array(given).T, np.array([uniforms, theirs]), ours)
    if arguments.images:
        from benchmarks.pictures import draw_savings

        draw_savings(1 - ours / uniforms, 1 - theirs / uniforms, arguments.images / "savings.png")


if __name__ == "__main__":
    main()
