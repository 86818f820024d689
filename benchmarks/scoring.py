"""Scoring with intervals, beside bootstraps and beside scikit-learn with no intervals at all.

Usage: python benchmarks/scoring.py [bootstraps] [large] [shapes]
"""

import sys
from functools import partial

import numpy as np
import rapidstats
from scipy import special, stats
from sklearn import metrics
from timing import best_seconds, print_table

from heldout.scoring.api import score

OF_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
}
OF_CHANCES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}
EIGHT = [*OF_CLASSES, *OF_CHANCES]
RESAMPLES = 1000


def binary_rows(rows):
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < 0.3).astype(np.int64)
    chance = special.expit(rng.normal(size=rows) + 1.5 * truth - 1.5)
    return truth, (chance >= 0.5).astype(np.int64), chance


def scikit_learn(truth, predicted, chance):
    values = [metric(truth, predicted) for metric in OF_CLASSES.values()]
    return values + [metric(truth, chance) for metric in OF_CHANCES.values()]


def rapidstats_bootstrap(truth, predicted, chance, resamples):
    """It has no log loss, so that is the mean of each row's loss."""
    bootstrap = rapidstats.Bootstrap(iterations=resamples, seed=0)
    bootstrap.confusion_matrix(truth, predicted)
    bootstrap.roc_auc(truth, chance)
    bootstrap.average_precision(truth, chance)
    bootstrap.brier_loss(truth, chance)
    bootstrap.mean(-np.log(np.where(truth == 1, chance, 1 - chance)))


def scipy_bootstrap(truth, predicted, chance, resamples):
    stats.bootstrap(
        (truth, predicted, chance),
        scikit_learn,
        n_resamples=resamples,
        paired=True,
        vectorized=False,
        method="percentile",
        rng=0,
    )


def extrapolated(bootstrap, data, few, more):
    """Seconds for 1,000 resamples, from two short runs, so that a fixed cost is counted once."""
    short, long = (best_seconds(partial(bootstrap, *data, count), 1) for count in (few, more))
    return long + (long - short) / (more - few) * (RESAMPLES - more)


def shown(seconds):
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def against(peer, ours):
    return f"{shown(peer)} ({peer / ours:,.{0 if peer > 100 * ours else 1}f}x)"


def bootstraps():
    table = []
    rapidstats_bootstrap(*binary_rows(1000), 4)
    for rows, of_rapidstats, of_scipy in (
        (100_000, (10, 110), (2, 22)),
        (1_000_000, (4, 24), (2, 6)),
    ):
        data = binary_rows(rows)
        ours = best_seconds(partial(score, *data, metrics=EIGHT), 5)
        peers = (
            extrapolated(rapidstats_bootstrap, data, *of_rapidstats),
            extrapolated(scipy_bootstrap, data, *of_scipy),
        )
        table.append([f"{rows:,}", shown(ours), *(against(peer, ours) for peer in peers)])
    print("Eight binary metrics with intervals. Peers: 1,000 resamples, extrapolated from 6-110.\n")
    print_table(["Rows", "heldout", "rapidstats", "SciPy over scikit-learn"], table)


def large():
    table = []
    for rows in (3_000_000, 10_000_000):
        data = binary_rows(rows)
        ours = best_seconds(partial(score, *data, metrics=EIGHT))
        everything = best_seconds(partial(score, *data))
        peer = best_seconds(partial(scikit_learn, *data), 2)
        table.append([f"{rows:,}", shown(ours), against(peer, ours), shown(everything)])
    header = ["Rows", "heldout, 8 metrics with intervals", "scikit-learn, no intervals"]
    print_table([*header, "heldout, all 11 metrics and the curves"], table)


def many_classes(rows, classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    evidence = rng.normal(size=(rows, classes))
    evidence[np.arange(rows), truth] += 3
    return truth, evidence.argmax(axis=1), special.softmax(evidence, axis=1)


def scikit_learn_classes(truth, predicted, chance=None):
    metrics.accuracy_score(truth, predicted)
    metrics.balanced_accuracy_score(truth, predicted)
    metrics.matthews_corrcoef(truth, predicted)
    metrics.precision_recall_fscore_support(truth, predicted)
    metrics.confusion_matrix(truth, predicted)
    if chance is not None:
        metrics.roc_auc_score(truth, chance, multi_class="ovr")
        for metric in (metrics.average_precision_score, metrics.log_loss, metrics.brier_score_loss):
            metric(truth, chance)


def shapes():
    small, grouped, wide = binary_rows(200), binary_rows(1_000_000), many_classes(100_000, 100)
    group = np.random.default_rng(1).integers(100_000, size=1_000_000)
    jobs = {
        "200 rows, 8 metrics": (partial(score, metrics=EIGHT), scikit_learn, small, 50),
        "100 classes, 100,000 rows": (score, scikit_learn_classes, wide[:2], 5),
        "the same with probabilities": (score, scikit_learn_classes, wide, 2),
        "100,000 groups, 1,000,000 rows, 8 metrics": (
            partial(score, group=group, metrics=EIGHT),
            scikit_learn,
            grouped,
            3,
        ),
    }
    table = []
    for name, (*contenders, data, repeats) in jobs.items():
        ours, peer = (best_seconds(partial(call, *data), repeats) for call in contenders)
        table.append([name, shown(ours), against(peer, ours)])
    print_table(["Job", "heldout, with intervals", "scikit-learn, no intervals"], table)


if __name__ == "__main__":
    for job in (bootstraps, large, shapes):
        if job.__name__ in sys.argv or len(sys.argv) == 1:
            job()
