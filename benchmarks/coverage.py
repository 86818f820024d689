"""How often a 95% interval holds the true score, and how wide it is beside the bootstrap's.

Usage: python benchmarks/coverage.py [--runs 1000] [--seed 2] [--cases WORD ...] [--tables ...]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr, ndtri, softmax
from timing import print_table

from heldout.scoring.catalogue import default_metrics, display_name
from heldout.scoring.inputs import Predictions, Units
from heldout.scoring.metrics.measures import measure
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.scorer import Scorer
from heldout.tables.target import Target

POPULATION = 1_000_000
GOAL = 0.92
FIVE_CLASSES = (0.4, 0.3, 0.15, 0.1, 0.05)
TASKS = ("binary", "multiclass", "regression")


@dataclass(frozen=True)
class Case:
    """Each row has two standard normal causes: one of its label, and one of the model's error."""

    name: str
    rows: int = 200
    tasks: tuple[str, ...] = TASKS
    groups: int = 0
    in_group: float = 0.5
    """The share of each cause's variance that a group has in common."""
    informative: bool = False
    """Large groups, or heavy rows, are the ones that the model gets wrong."""
    memory: float = 0
    in_time: float = 1
    rows_a_time: int = 1
    positives: float = 0.3
    fixed_positives: bool = False
    auc: float = 0.85
    classes: tuple[float, ...] = FIVE_CLASSES
    tie_step: float = 0
    weight_spread: float = 0
    heavy_tails: bool = False
    copies: float = 0
    """The share of rows that come twice. A row and its copy are a group."""


def zipf(classes):
    shares = 1 / np.arange(1, classes + 1)
    return tuple(shares / shares.sum())


RARE = (0.43, 0.3, 0.15, 0.1, 0.02)
LONE = (0.448, 0.3, 0.15, 0.1, 0.002)
BINARY, CLASSES = TASKS[:1], TASKS[:2]
CASES = {
    "Cases that the rules were chosen on": [
        Case("50 rows", 50),
        Case("200 rows"),
        Case("2,000 rows", 2000),
        Case(
            "10 positives in 500",
            500,
            CLASSES,
            positives=0.02,
            fixed_positives=True,
            auc=0.96,
            classes=RARE,
        ),
        Case("1% positives, 2,000 rows", 2000, BINARY, positives=0.01, auc=0.9),
        Case("90% positives, 200 rows", 200, BINARY, positives=0.9),
        Case("near-perfect, 200 rows", 200, CLASSES, auc=0.999),
        Case("weak model, 100 rows", 100, CLASSES, auc=0.62),
        Case("tied scores, 200 rows", tie_step=0.25),
        Case("weights, 200 rows", weight_spread=1),
        Case("weights follow errors, 500 rows", 500, weight_spread=0.7, informative=True),
        Case("20 groups", groups=20),
        Case("100 groups", groups=100),
        Case("AR 0.9, 2,000 rows", 2000, memory=0.9),
        Case("AR 0.9, 200 rows", memory=0.9),
        Case("AR 0.8, 60 dates of 10 rows", 600, memory=0.8, in_time=0.5, rows_a_time=10),
        Case(
            "40 groups with time",
            1200,
            groups=40,
            in_group=0.3,
            memory=0.7,
            in_time=0.3,
            rows_a_time=12,
        ),
    ],
    "Fresh cases": [
        Case("120 rows, AUC 0.7", 120, auc=0.7),
        Case(
            "5% positives, 400 rows, 10 classes",
            400,
            CLASSES,
            positives=0.05,
            auc=0.8,
            classes=zipf(10),
        ),
        Case("80% positives, ties, 70 rows", 70, BINARY, positives=0.8, tie_step=0.2),
        Case("12 groups", groups=12, in_group=0.6),
        Case("35 groups, weights, ties", groups=35, in_group=0.3, weight_spread=0.5, tie_step=0.1),
        Case("AR 0.7, 400 rows", 400, memory=0.7),
        Case("AR 0.85, 120 dates of 5 rows", 600, memory=0.85, in_time=0.6, rows_a_time=5),
        Case(
            "18 groups with time",
            720,
            groups=18,
            in_group=0.35,
            memory=0.6,
            in_time=0.25,
            rows_a_time=9,
        ),
    ],
    "Hard cases": [
        Case("60 groups, size follows errors", groups=60, informative=True),
        Case("heavy-tailed errors, 200 rows", 200, TASKS[::2], heavy_tails=True),
        Case("AR 0.99, 500 rows", 500, memory=0.99),
        Case("a fifth of 300 rows twice", 300, TASKS[1:2], copies=0.2),
        Case("a class of one row in 500", 500, TASKS[1:2], fixed_positives=True, classes=LONE),
        Case(
            "the same, a fifth of the rows twice",
            500,
            TASKS[1:2],
            fixed_positives=True,
            classes=LONE,
            copies=0.2,
        ),
        Case("50 Zipf classes, 500 rows", 500, TASKS[1:2], classes=zipf(50)),
    ],
}
WIDTH_CASES = ("200 rows", "2,000 rows", "tied scores, 200 rows")
PAIRED_CASES = ("50 rows", "200 rows", "20 groups", "AR 0.9, 200 rows", "18 groups with time")


def causes(case, rng, population=False):
    """The two causes of each row, and the rows' units. A population has independent rows."""
    rows, group, time = POPULATION if population else case.rows, None, None
    in_group = case.in_group if case.groups else 0
    in_time = case.in_time if case.memory else 0
    shared = 0
    if case.groups and case.memory and not population:
        group = rng.integers(case.groups, size=rows)
        shared = np.sqrt(in_group) * rng.normal(size=(2, case.groups))[:, group]
    elif case.groups and not case.memory:
        groups = POPULATION // 20 if population else case.groups
        effects = rng.normal(size=(3, groups))
        size_cause = 0.6 * effects[1] + 0.8 * effects[2] if case.informative else effects[2]
        group = np.arange(groups).repeat(np.ceil(20 * np.exp(size_cause - 0.5)).astype(int))
        rows, shared = len(group), np.sqrt(in_group) * effects[:2, group]
        if population and not case.informative:
            in_group = shared = 0
    else:
        in_group = 0
    if case.memory and not population:
        time = np.arange(rows) // case.rows_a_time
        shocks = rng.normal(size=(2, time[-1] + 1))
        shocks[:, 1:] *= np.sqrt(1 - case.memory**2)
        shared = shared + np.sqrt(in_time) * lfilter([1], [1, -case.memory], shocks)[:, time]
    else:
        in_time = 0
    label, error = shared + np.sqrt(1 - in_group - in_time) * rng.normal(size=(2, rows))
    return label, error, Units(group, time, weights(case, error, rng))


def weights(case, error, rng):
    if not case.weight_spread:
        return None
    cause = rng.normal(size=len(error))
    return np.exp(case.weight_spread * (0.6 * error + 0.8 * cause if case.informative else cause))


def separation(case):
    return np.sqrt(2) * ndtri(case.auc)


def tied(values, case):
    return np.round(values / case.tie_step) * case.tie_step if case.tie_step else values


def binary(case, label, error, rng):
    cut = np.quantile(label, case.positives) if case.fixed_positives else ndtri(case.positives)
    truth, gap = (label < cut).astype(np.int32), separation(case)
    signal = truth * (rng.random(len(truth)) > 0.1) if case.heavy_tails else truth
    evidence = gap * signal + error * (1 - 2 * truth)
    chance = expit(gap * (evidence - gap / 2) + np.log(case.positives / (1 - case.positives)))
    if case.tie_step:
        chance = np.clip(tied(chance, case), 0.02, 0.98)
    return Target("y", "binary", ("0", "1"), "1"), truth, Predictions(None, chance)


def multiclass(case, label, error, rng):
    shares, rows = np.array(case.classes), len(label)
    place = (label.argsort().argsort() + 0.5) / rows if case.fixed_positives else ndtr(label)
    truth, gap = shares.cumsum()[:-1].searchsorted(place), 1.5 * separation(case)
    evidence = rng.standard_normal((rows, len(shares)), np.float32)
    evidence[np.arange(rows), truth] = gap - error
    chance = softmax(gap * tied(evidence, case) + np.log(shares), axis=1)
    target = Target("y", "multiclass", tuple(map(str, range(len(shares)))))
    return target, truth, Predictions(None, chance)


def regression(case, label, error, rng):
    if case.heavy_tails:
        error = (np.exp(error) - np.exp(0.5)) / 2.16
    truth = separation(case) * label + error
    return Target("y", "regression"), truth, Predictions(tied(separation(case) * label, case))


MODELS: dict[str, Callable] = {"binary": binary, "multiclass": multiclass, "regression": regression}
COLUMNS = {task: default_metrics(task, True) for task in TASKS}


def draw(case, task, rng, population=False):
    label, error, units = causes(case, rng, population)
    if population and task == "multiclass":
        kept = np.arange(0, len(label), max(len(case.classes) // 3, 2))
        label, error, units = label[kept], error[kept], units.take(kept)
    target, truth, predictions = MODELS[task](case, label, error, rng)
    if case.copies and not population:
        rows = np.r_[np.arange(case.rows), np.flatnonzero(rng.random(case.rows) < case.copies)]
        return target, truth[rows], predictions.take(rows), Units(group=rows)
    return target, truth, predictions, units


def values(task, target, truth, predictions, weight=None):
    sample = Sample(target, truth, predictions, weight)
    return np.array([getattr(measure(name, sample), "value", np.nan) for name in COLUMNS[task]])


def estimates_of(task, target, truth, predictions, units):
    """The estimates of a `Score`, without the time that its baseline and its notes take."""
    sample, design = Sample(target, truth, predictions, units.weight), Design.of(units)
    return [Scorer(sample, design, 0.95, name).judge(name).estimate for name in COLUMNS[task]]


def differences_of(task, target, truth, first, second, units):
    samples = [Sample(target, truth, each, units.weight) for each in (first, second)]
    design = Design.of(units)
    pairs = ([Scorer(sample, design, 0.95, name) for sample in samples] for name in COLUMNS[task])
    return [ours.minus(theirs) for ours, theirs in pairs]


def held(estimates, true_values):
    """1 or 0 for each estimate; NaN where no interval was given, so that none was claimed."""
    return [
        np.nan if each.low is None else each.low <= true <= each.high
        for each, true in zip(estimates, true_values, strict=True)
    ]


def coverage(case, task, runs, rng):
    *population, units = draw(case, task, rng, population=True)
    true_values = values(task, *population, units.weight)
    found = (estimates_of(task, *draw(case, task, rng)) for _ in range(runs))
    return np.array([held(estimates, true_values) for estimates in found], float)


def widths(case, task, runs, rng):
    """Our mean width over that of a percentile bootstrap of rows, with 1,000 resamples."""
    ours, theirs = [], []
    for _ in range(max(runs // 50, 2)):
        target, truth, predictions, units = draw(case, task, rng)
        estimates = estimates_of(task, target, truth, predictions, units)
        ours.append([each.high - each.low for each in estimates])
        resamples = rng.integers(len(truth), size=(1000, len(truth)))
        again = [values(task, target, truth[rows], predictions.take(rows)) for rows in resamples]
        theirs.append(np.diff(np.nanquantile(again, [0.025, 0.975], axis=0), axis=0)[0])
    return [f"{ratio:.2f}" for ratio in np.mean(ours, axis=0) / np.mean(theirs, axis=0)]


def two_models(case, task, rng, population=False):
    """The second model shares most of its error with the first, and is a little worse."""
    label, error, units = causes(case, rng, population)
    target, truth, first = MODELS[task](case, label, error, rng)
    other = 0.85 * error + 0.62 * rng.normal(size=len(error))
    if task == "regression":
        return target, truth, first, Predictions(truth - other), units
    return target, truth, first, MODELS[task](case, label, other, rng)[2], units


def paired_coverage(case, task, runs, rng):
    target, truth, first, second, units = two_models(case, task, rng, population=True)
    gaps = np.subtract(
        *(values(task, target, truth, each, units.weight) for each in (first, second))
    )
    samples = (two_models(case, task, rng) for _ in range(runs // 2))
    found = (differences_of(task, *each) for each in samples)
    return np.array([held(estimates, gaps) for estimates in found], float)


def percents(hits):
    """In percent: bold below the goal, starred if over a tenth of runs gave no interval."""
    cells = []
    for share, lacking in zip(np.nanmean(hits, axis=0), np.isnan(hits).mean(axis=0), strict=True):
        text = f"{100 * share:.1f}" + ("\\*" if lacking > 0.1 else "")
        cells.append(f"**{text}**" if share < GOAL else text)
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--cases", nargs="+", default=[""], help="words in the cases' names")
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--tables", nargs="+", default=[""], help="words in the tables' titles")
    options = parser.parse_args()
    by_name = {case.name: case for cases in CASES.values() for case in cases}
    tables = [(title, cases, lambda *a: percents(coverage(*a))) for title, cases in CASES.items()]
    tables += [
        (
            "Paired differences",
            map(by_name.get, PAIRED_CASES),
            lambda *a: percents(paired_coverage(*a)),
        ),
        ("Width over the bootstrap's", map(by_name.get, WIDTH_CASES), widths),
    ]
    for title, cases, simulate in tables:
        chosen = [case for case in cases if any(word in case.name for word in options.cases)]
        if not chosen or not any(word in title for word in options.tables):
            continue
        for task in options.tasks:
            rows = []
            for case in (case for case in chosen if task in case.tasks):
                rng = np.random.default_rng([options.seed, *f"{case.name}{task}".encode()])
                rows.append([case.name, *simulate(case, task, options.runs, rng)])
            print(f"{title}, {task}\n", flush=True)
            print_table(["Case", *map(display_name, COLUMNS[task])], rows)


if __name__ == "__main__":
    main()
