"""How often the 95% interval of a user's own metric function holds its true value.

Usage: python benchmarks/coverage_own.py
"""

import numpy as np
from coverage import CASES, draw, held, percents
from timing import print_table

from heldout.scoring.metrics.sample import Sample
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.own_intervals import OwnMetric, judge_own

RUNS = 500
SEED = 2
CHOSEN = ("50 rows", "200 rows", "10 positives in 500", "20 groups", "AR 0.9, 200 rows")
FUNCTIONS = {
    "binary": {
        "mean cost (a miss costs 5)": lambda true, said: ((true != said) * (1 + 4 * true)).mean(),
        "sensitivity": lambda true, said: said[true == 1].mean(),
        "specificity": lambda true, said: 1 - said[true == 0].mean(),
    },
    "regression": {
        "mean relative error": lambda true, said: (abs(true - said) / (1 + abs(true))).mean(),
        "median error": lambda true, said: np.median(abs(true - said)),
        "90th percentile of error": lambda true, said: np.quantile(abs(true - said), 0.9),
    },
}


def as_metric(name, function):
    return OwnMetric(name, lambda of: lambda rows: function(of.truth[rows], of.predicted[rows]))


def coverage(case, task, rng):
    metrics = [as_metric(*each) for each in FUNCTIONS[task].items()]
    population = Sample(*draw(case, task, rng, population=True)[:3])
    true_values = [metric.on(population)(slice(None)) for metric in metrics]
    hits = []
    for _ in range(RUNS):
        *rows, units = draw(case, task, rng)
        sample, design = Sample(*rows), Design.of(units)
        judged = (judge_own(metric, sample, design, 0.95, quietly=True)[0] for metric in metrics)
        hits.append(held([each.estimate for each in judged], true_values))
    return np.array(hits, float)


def main():
    cases = [case for cases in CASES.values() for case in cases if case.name in CHOSEN]
    for task, functions in FUNCTIONS.items():
        rng = np.random.default_rng(SEED)
        fitting = (case for case in cases if task in case.tasks)
        rows = [[case.name, *percents(coverage(case, task, rng))] for case in fitting]
        print_table([task.capitalize(), *functions], rows)


if __name__ == "__main__":
    main()
