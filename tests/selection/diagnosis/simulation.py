"""Print the manual's table: how near the corrected score comes to the winner's true one."""

import sys

import numpy as np

from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import Units
from tests.selection.diagnosis.contests import BINARY, contest, guesses, labels

RUNS = 200
USELESS = np.zeros(200)
CASES = {
    "200 useless candidates, 200 rows": ("accuracy", USELESS, 200, 0.5, 1),
    "the same, 5 positives in 205 rows": ("roc_auc", USELESS, 205, 5 / 205, 1),
    "the same, 20 groups of 10 equal rows": ("roc_auc", USELESS, 20, 0.5, 10),
    "200 skilled candidates, 200 rows": ("accuracy", np.linspace(1.0, 1.7, 200), 200, 0.5, 1),
    "one skilled among 199 useless, 200 rows": ("accuracy", [0.77, *USELESS[1:]], 200, 0.5, 1),
}


def outcome(seed, metric, skills, groups, share, size):
    random = np.random.default_rng(seed)
    truth, group = labels(BINARY, groups, random, share), np.arange(groups).repeat(size)
    candidates = [each.take(group) for each in guesses(BINARY, truth, skills, random)]
    units = Units(group if size > 1 else None)
    winner, validation, fair = contest(metric, BINARY, truth[group], candidates, units, seed=seed)
    fresh = labels(BINARY, 20_000, random, share)
    true = metric_value(metric, BINARY, fresh, guesses(BINARY, fresh, [skills[winner]], random)[0])
    return true, validation, fair.value, fair.beats_baseline is False


if __name__ == "__main__":
    for name, case in CASES.items():
        *scores, no_better = np.mean([outcome(seed, *case) for seed in range(RUNS)], axis=0)
        cells = [name, case[0], *(f"{score:.3f}" for score in scores), f"{no_better:.1%}"]
        sys.stdout.write(f"| {' | '.join(cells)} |\n")
