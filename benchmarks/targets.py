"""What a target saves at equal error, and what known voters and judges get from one.

python -m benchmarks.targets PREFLIB_FOLDER [winner long screens judges known] [--seed N]
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from askless.v1.prior_pb2 import PRIOR_FAMILY_THURSTONE
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.elicitation import Method
from askless_service.engine.fitting.noisiness import reliabilities
from askless_service.engine.goal import Goal
from askless_service.engine.targets.elicitation import default_questions
from askless_service.engine.targets.simulation import AimedPoll
from askless_service.engine.targets.target import Target
from askless_service.simulation.sizing import Sizing, bradley_terry, random_pairs
from askless_service.simulation.trials import Trial
from benchmarks import polls, populations

# The others are run at these multiples of the aimed questions, and read off in between.
_MULTIPLES = np.array([1, 1.5, 2.25, 3.4, 5, 7.6, 11.4, 17, 26, 39])


def mean_and_error(values: Sequence[float] | Floats, digits: int = 2) -> str:
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def saving(aimed: Sequence[float], others: Sequence[Sequence[float]]) -> str:
    """The multiple of the questions at which the others' error is the aimed one, ± by bootstrap."""
    own, curves, rng = np.array(aimed), np.array(others), np.random.default_rng(0)
    multiples = np.log(_MULTIPLES[: curves.shape[1]])

    def multiple(runs: Ints) -> float:
        falling = np.maximum(np.minimum.accumulate(curves[runs].mean(0)), 1e-9)
        return float(np.exp(np.interp(-np.log(own[runs].mean()), -np.log(falling), multiples)))

    again = [multiple(rng.integers(len(own), size=len(own))) for _ in range(300)]
    return f"{multiple(np.arange(len(own))):.2f}× ± {np.std(again):.2f}"


def _price(rankings: Ints, voters: int) -> float:
    """The questions that an exact ballot takes, where so many voters give one."""
    return Trial(PRIOR_FAMILY_THURSTONE, Method(), most_voters=voters).run(rankings, 0).questions


def _compare(
    name: str, cases: Callable[[int], tuple[Sizing, float]], voters: int, seeds: range
) -> None:
    aimed, whole, pairs, ballots = [], [], [], []
    for seed in seeds:
        (sizing, price), rng = cases(seed), np.random.default_rng(seed)
        poll, arrivals = sizing.aimed(rng), sizing.arrivals(voters, rng)
        poll.visit(arrivals.tolist())
        aimed.append(sizing.error(poll.order()))
        own = sizing.rankings[arrivals % len(sizing.rankings)]
        whole.append(sizing.error(sizing.order_of(own, rng)))
        budgets, reach = _MULTIPLES * poll.questions, 2 * sizing.method.shown
        pairs.append(sizing.random_pairs(budgets[:reach].astype(int).tolist(), rng))
        counts = np.round(budgets[: reach + 3] / price).astype(int).tolist()
        ballots.append(np.mean([sizing.whole_ballots(counts, rng) for _ in range(4)], 0).tolist())
    print(
        f"{name}, {len(seeds)} runs: loses {mean_and_error(aimed)} points, and those voters' whole "
        f"ballots {mean_and_error(whole)}. Random pairs need {saving(aimed, pairs)}, "
        f"exact ballots {saving(aimed, ballots)}."
    )


def winner(real: list[Ints], seeds: range) -> None:
    method = Method(Goal(max_questions=5))
    cases = [(Sizing(one, Target(1), method), _price(one, 70)) for one in real]
    _compare("Winner, 100 × 5", lambda seed: cases[seed % len(cases)], 100, seeds)


def long_list(name: str, method: Method, seeds: range) -> None:
    def rankings(seed: int) -> Ints:
        return populations.long_list(np.random.default_rng([seed, 1]), 20_000).rankings

    price = _price(rankings(seeds[0]), 80)
    _compare(name, lambda seed: (Sizing(rankings(seed), Target(10), method), price), 400, seeds)


def judges(seeds: range) -> None:
    aimed, pairs, named, accused = [], [], [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        panel, method = populations.judges(rng), Method(Goal(max_questions=20), fallible=True)
        poll = AimedPoll(Target(), 100, method, partial(panel.order, rng=rng), rng)
        poll.visit(list(range(20)) * 5)
        truth, aim = panel.utilities[0], poll.elicitor.aim
        careless = reliabilities(aim.prior, aim.noise_shares, poll.profile()) < 0.5
        named.append(careless[np.isinf(panel.noise)].mean())
        accused.append(careless[np.isfinite(panel.noise)].mean())
        budgets = (_MULTIPLES[:4] * poll.questions).astype(int)
        shown = random_pairs(100, budgets[-1], rng)
        noise = np.minimum(np.resize(panel.noise, len(shown)), 1e9)[:, None]
        felt = truth[shown] + noise * rng.gumbel(size=shown.shape)
        answers = np.take_along_axis(shown, np.argsort(-felt), 1)
        orders = [poll.order(), *(bradley_terry(100, answers[:asked], rng) for asked in budgets)]
        own, *others = (1 + spearmanr(np.argsort(order), truth).statistic for order in orders)
        aimed.append(own)
        pairs.append(others)
    print(
        f"Judges, 2,000 pairs, {len(seeds)} runs: Spearman {mean_and_error(1 - np.array(aimed), 4)}"
        f". Random pairs need {saving(aimed, pairs)}. Of the careless {mean_and_error(named)} are "
        f"named, and of the others {mean_and_error(accused, 3)}."
    )


def known_voters(real: list[Ints], seeds: range) -> None:
    target, rows = Target(1, population=False, tolerance=0), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rankings = rng.choice(real[seed % len(real)], 100)
        budget = default_questions(rankings.shape[1], population=False)
        sizing = Sizing(rankings, target, Method(Goal(max_questions=budget)))
        poll, voters, rounds = sizing.aimed(rng), list(range(100)), 0
        while voters:
            poll.visit(voters)
            result, rounds = poll.tally(), rounds + 1
            voters = poll.voters_to_ask(result)
        won = sizing.error(np.concatenate(result.outcome.tiers)) < 1e-9
        rows.append((100 * won, poll.questions / 100, poll.visits / 100, rounds))
    right, questions, visits, all_rounds = map(mean_and_error, np.array(rows).T)
    print(
        f"100 known voters, {len(seeds)} runs: {right}% right, with {questions} questions and "
        f"{visits} visits each, in {all_rounds} rounds."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual number of runs")
    given = parser.parse_args()

    def real() -> list[Ints]:
        return [poll.rankings for poll in polls.large(given.folder)]

    def seeds(runs: int) -> range:
        return range(given.seed, given.seed + round(runs * given.scale))

    visit = Goal(max_questions=15)
    screens = Method(visit, shown=4, ask_worst=True)
    parts: dict[str, Callable[[], None]] = {
        "winner": lambda: winner(real(), seeds(1020)),
        "long": lambda: long_list("Best 10, 400 × 15", Method(visit), seeds(80)),
        "screens": lambda: long_list("The same by best and worst of 4", screens, seeds(40)),
        "judges": lambda: judges(seeds(40)),
        "known": lambda: known_voters(real(), seeds(340)),
    }
    for part in given.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()
