"""Voter models on real and synthetic voters: `python -m benchmarks.voter_models KIDNEY_CSV`.

KIDNEY_CSV is study_2_strict.csv from github.com/duncanmcelfresh/indecision-modeling.
Times are process CPU time on one thread, after compilation.
"""

import resource
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import Evidence
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.engine.simulation import interview
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import decide
from askless_service.engine.voters.explanation import accuracies
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import default_questions, make_up_pair, pick_pair
from askless_service.engine.voting.rules import Rule
from benchmarks.reference_population import ReferencePopulation
from benchmarks.tables import heading, row

Generator = np.random.Generator

# Age, drinks a day and dependants.
KIDNEY = Schema((Attribute(0, 25, 70), Attribute(0, 1, 5), Attribute(0, 0, 2)))
# The separate fit is given whichever of these penalties scores best on the test answers.
PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
BASELINE_ANSWERS = 20


def share_predicted(weights: Floats, features: Floats) -> float:
    """Of the answers [voter, answer, better or worse, column], the share that the weights get."""
    leads = np.einsum("vad,vd->va", features[:, :, 0] - features[:, :, 1], weights)
    return float((np.sign(leads).mean() + 1) / 2)


def features_of(schema: Schema, answers: Floats) -> Floats:
    return schema.features(answers.reshape(-1, answers.shape[-1])).reshape(*answers.shape[:3], -1)


def pooled(population: Population, known: Floats, test: Floats) -> float:
    models = models_of(population, known)
    utilities = np.array(
        [
            model.features(own.reshape(-1, own.shape[-1])) @ model.mean
            for model, own in zip(models, test, strict=True)
        ]
    )
    return float((np.sign(utilities[:, ::2] - utilities[:, 1::2]).mean() + 1) / 2)


def separate(schema: Schema, known: Floats, test: Floats) -> Floats:
    """For each penalty, the accuracy of a ridge logistic fit for each voter, by Newton's method."""
    known, test = (features_of(schema, each)[..., ~schema.bends] for each in (known, test))
    rows, found = known[:, :, 0] - known[:, :, 1], []
    weights = np.zeros((len(rows), rows.shape[2], 1))
    for penalty in reversed(PENALTIES):
        for _ in range(8):
            wrong = expit(-rows @ weights)
            curvature = rows.mT @ (wrong * (1 - wrong) * rows) + penalty * np.eye(rows.shape[2])
            weights += np.linalg.solve(curvature, rows.mT @ wrong - penalty * weights)
        found.append(share_predicted(weights[..., 0], test))
    return np.array(found)


def questions_to_reach(target: float, curve: Floats) -> str:
    """`curve[k]` is the accuracy after k + 1 questions. Interpolates, and gives the gain."""
    if curve.max() < target:
        return f"over {len(curve)}"
    first = int(np.argmax(curve >= target))
    needed = first + 1 - (curve[first] - target) / (curve[first] - curve[first - 1]) * (first > 0)
    return f"{needed:.1f} ({BASELINE_ANSWERS / needed:.1f}×)"


def models_of(population: Population, answers: Floats) -> Iterator[Model]:
    models = voter_models(population, Comparisons.of_answers(answers))
    return (models[voter] for voter in range(len(models)))


def read_kidney(path: Path) -> Floats:
    """Each person's first 40 answers."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    sides = table[:, 5:].reshape(-1, 2, 3)
    sides = np.where(table[:, 3, None, None] == 1, sides[:, ::-1], sides)
    return np.array([sides[table[:, 1] == person][:40] for person in np.unique(table[:, 1])])


def choose_among(population: Population, offered: Floats, count: int) -> Floats:
    """Each voter's answers in the order that the engine would ask for them."""
    voters, each = offered.shape[:2]
    asked = np.zeros((voters, count), np.int64)
    everyone, evidence = np.arange(voters)[:, None], Evidence(2 * each)
    for turn in range(count):
        for voter, model in enumerate(models_of(population, offered[everyone, asked[:, :turn]])):
            left = np.ones(each, np.bool_)
            left[asked[voter, :turn]] = False
            evidence.askable = np.kron(np.diag(left), ~np.eye(2, dtype=np.bool_)).astype(np.bool_)
            asked[voter, turn] = pick_pair(model, offered[voter].reshape(-1, 3), evidence)[0] // 2
    return offered[everyone, asked]


def kidney(people: Floats, rng: Generator, repeats: int = 10) -> None:
    """Four folds of people. Questions are chosen among 30 of a person's, and tested on 10 more."""
    ten, ten_apart, twenty_apart, curves = [], [], [], []
    for _ in range(repeats):
        for fold in np.array_split(rng.permutation(len(people)), 4):
            others = Comparisons.of_answers(np.delete(people, fold, axis=0))
            population = fit_population(KIDNEY, others).population
            own = np.array([rng.permutation(people[person]) for person in np.tile(fold, 3)])
            ten.append(pooled(population, own[:, :10], own[:, 10:]))
            ten_apart.append(separate(KIDNEY, own[:, :10], own[:, 10:]))
            twenty_apart.append(separate(KIDNEY, own[:, :BASELINE_ANSWERS], own[:, 30:]))
            chosen = choose_among(population, own[:, :30], 12)
            curves.append([pooled(population, chosen[:, : k + 1], own[:, 30:]) for k in range(12)])
    target, curve = np.mean(twenty_apart, axis=0).max(), np.mean(curves, axis=0)
    print(f"10 random answers: {np.mean(ten):.1%}; separate {np.mean(ten_apart, axis=0).max():.1%}")
    print(
        f"Separate after 20: {target:.1%}; questions to match: {questions_to_reach(target, curve)}"
    )
    print("After 1 to 12 chosen questions:", *(f"{share:.1%}" for share in curve))


def trained(truth: ReferencePopulation, weights: Floats, each: int, rng: Generator) -> Population:
    answers = truth.random_answers(weights, each, rng)
    return fit_population(truth.schema, Comparisons.of_answers(answers)).population


def learn(
    truth: ReferencePopulation, population: Population, weights: Floats, count: int, rng: Generator
) -> Floats:
    """The voters' answers to made-up questions."""
    answers = np.empty((len(weights), count, 2, weights.shape[1]))
    for turn in range(count):
        pairs = [make_up_pair(model, rng) for model in models_of(population, answers[:, :turn])]
        answers[:, turn] = truth.answer(weights, np.array(pairs), rng)
    return answers


def synthetic(attributes: int, shared: float, noise: float, rng: Generator) -> None:
    """Five populations, each with a prior from 500 voters and 150 new voters."""
    apart, curves, checks, final = [], [], [], []
    for _ in range(5):
        truth = ReferencePopulation.of(attributes, rng, shared, noise)
        population = trained(truth, truth.voters(500, rng), 20, rng)
        weights, usual = truth.voters(150, rng), default_questions(truth.schema)
        known, test = (truth.random_answers(weights, n, rng) for n in (BASELINE_ANSWERS, 200))
        apart.append(separate(truth.schema, known, test))
        answers = learn(truth, population, weights, max(usual, 20), rng)
        curves.append([pooled(population, answers[:, : k + 1], test) for k in range(20)])
        final.append(pooled(population, answers[:, :usual], test))
        for own, model in zip(weights, models_of(population, answers[:, :usual]), strict=True):
            values = truth.alternatives((10,), rng)
            elicitor = Elicitor(model.as_prior(values), Method())
            session = interview(elicitor, truth.rankings(own, values, rng), rng)
            checks.append(session.belief.evidence.questions)
    target, saved = np.mean(apart, axis=0).max(), 1 - np.mean(checks) / log2_factorial(10)
    row(
        attributes,
        f"{shared:g}",
        f"{noise:g}",
        f"{target:.1%}",
        questions_to_reach(target, np.mean(curves, axis=0)),
        f"{usual}: {np.mean(final):.1%}",
        f"{np.mean(checks):.1f} ({saved:.1%})",
    )


class Straight(Schema):
    """Numeric attributes without bends, for comparison."""

    @property
    def starts(self) -> Ints:
        return np.arange(len(self.attributes) + 1)


def bending(rng: Generator) -> None:
    """Accuracy after 20 random answers on 5 attributes, of which two may have an ideal value."""
    for name, shapes in (("Straight", 0), ("Bent", 2)):
        found = []
        for _ in range(10):
            truth = ReferencePopulation.of(5, rng)
            weights, shown = truth.voters(700, rng), truth.alternatives((700, 120, 2), rng)
            felt = np.where(np.arange(5) < shapes, shown - shown**2, shown)
            order = truth.rankings(weights[:, None], felt, rng)
            answers = np.take_along_axis(shown, order[..., None], -2)
            earlier, later = Comparisons.of_answers(answers[:500, :20]), answers[500:]
            schemas = truth.schema, Straight(truth.schema.attributes)
            fits = [fit_population(schema, earlier).population for schema in schemas]
            found.append([pooled(fit, later[:, :20], later[:, 20:]) for fit in fits])
        print("{} voters: {:.1%} with bends, {:.1%} without".format(name, *np.mean(found, axis=0)))


def speed(rng: Generator) -> None:
    began = 0.0

    def lap(name: str) -> None:
        nonlocal began
        print(f"{name}: {1000 * (time.process_time() - began):,.2f} ms")
        began = time.process_time()

    truth = ReferencePopulation.of(10, rng)
    groups = [truth.random_answers(truth.voters(1000, rng), 20, rng) for _ in range(100)]
    choices, one = (
        Comparisons.of_answers(np.concatenate(groups)),
        Comparisons.of_answers(groups[0][:1]),
    )
    del groups
    small, values = trained(truth, truth.voters(50, rng), 20, rng), truth.alternatives((20,), rng)
    for rule in Rule:
        decide(voter_models(small, one), values, np.ones(1), rule, rng)
    accuracies(voter_models(small, one), values)
    make_up_pair(small.newcomer, rng)
    began = time.process_time()
    population = fit_population(truth.schema, choices).population
    lap("Fit of 100,000 voters")
    models = voter_models(population, choices).take(np.arange(10_000))
    lap("Their models")
    for rule in Rule:
        decide(models, values, np.ones(len(models)), rule, rng)
        lap(f"Decide by {rule.name.title()}, 10,000 voters")
    accuracies(models, values)
    lap("Their accuracies")
    for _ in range(1000):
        make_up_pair(voter_models(population, one)[0], rng)
    lap("1,000 times a voter's model and a made-up question")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


PARTS = ("speed", "kidney", "synthetic", "bending")


@click.command(help=__doc__)
@click.argument("kidney_csv", type=click.Path(exists=True, path_type=Path))
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
def main(kidney_csv: Path, parts: Sequence[str]) -> None:
    threadpool_limits(1)
    for part in parts:
        print(f"\n{part.title()}")
        rng = np.random.default_rng(0)
        if part == "speed":
            speed(rng)
        elif part == "kidney":
            kidney(read_kidney(kidney_csv), rng)
        elif part == "synthetic":
            columns = ["Separate", "To match", "By default", "Check"]
            heading("Accuracy and questions", ["Attributes", "Shared", "Noise", *columns])
            for shared, noise in ((0.25, 1), (0, 1), (0.25, 4)):
                for attributes in (3, 10, 20):
                    synthetic(attributes, shared, noise, rng)
        else:
            bending(rng)


if __name__ == "__main__":
    main()
