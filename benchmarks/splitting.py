"""Speed and balance of `heldout.split` and `heldout.Folds` beside scikit-learn and splitkit."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import splitkit
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split
from timing import best_seconds, print_table

from heldout import Folds, split

SHARES = np.array([0.4, 0.3, 0.15, 0.1, 0.05])
NAMES = np.array(["cat", "dog", "bird", "fish", "horse"])
SIZES = (0.6, 0.2, 0.2)
TABLES = 3


def two_calls(rows, labels):
    rest, test, rest_labels, _ = train_test_split(
        rows, labels, test_size=0.2, stratify=labels, random_state=0
    )
    return *train_test_split(rest, test_size=0.25, stratify=rest_labels, random_state=0), test


def compared(job, ours, theirs, repeats=3, peer_repeats=1):
    ours, theirs = best_seconds(ours, repeats), best_seconds(theirs, peer_repeats)
    return (
        job,
        f"{1000 * ours:,.1f}",
        f"{1000 * theirs:,.1f}",
        f"{theirs / ours:.{1 if theirs > ours else 2}f}x",
    )


def holdout_of(job, labels, *repeats):
    rows = np.arange(len(labels))
    ours, theirs = lambda: split(target=labels, sizes=SIZES), lambda: two_calls(rows, labels)
    return compared(job, ours, theirs, *repeats)


def speed():
    random = np.random.default_rng(0)
    codes = random.choice(5, 10_000_000, p=SHARES)
    y, group = codes[:1_000_000], random.integers(0, 100_000, 1_000_000)
    X = random.normal(size=(len(y), 10))
    rows = [
        holdout_of("three-way split, 10M integers", codes),
        holdout_of("three-way split, 10M strings (NumPy)", NAMES[codes]),
        holdout_of("three-way split, 10M strings (pandas)", pd.Series(NAMES).take(codes)),
        compared(
            "stratified group 5-fold, 1M rows, 100k groups",
            lambda: list(Folds(5).split(X, y, group)),
            lambda: list(StratifiedGroupKFold(5).split(X, y, group)),
        ),
        holdout_of("three-way split, 1,000 labels", codes[:1000], 50, 50),
    ]
    print_table(["Job", "heldout (ms)", "scikit-learn (ms)", "Ratio"], rows)


def tables():
    """heldout hashes every cell to find copies, where scikit-learn looks only at the labels."""
    random = np.random.default_rng(0)

    def frame(rows, columns):
        return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")

    shapes = {
        "1,000 x 10, pandas": frame(1000, 10),
        "1,000 x 10, Polars": pl.DataFrame(frame(1000, 10).to_dict("list")),
        "10,000 x 13 with text, pandas": frame(10_000, 12).assign(pet=random.choice(NAMES, 10_000)),
        "100,000 x 30, NumPy": random.normal(size=(100_000, 30)),
        "100,000 x 30, NumPy, 32-bit": random.standard_normal((100_000, 30), np.float32),
        "2,000 x 1,000, pandas": frame(2000, 1000),
        "20,000 x 30,000, sparse": sparse.random(20_000, 30_000, 0.002, "csr", rng=random),
    }
    rows = []
    for shape, X in shapes.items():
        y = random.choice(5, X.shape[0], p=SHARES)
        holdouts = partial(split, X, target=y), partial(two_calls, X, y)
        folds = (
            partial(all_folds, it, X, y) for it in (Folds(5), StratifiedKFold(5, shuffle=True))
        )
        rows.append([*compared(shape, *holdouts, 10, 10), *compared(shape, *folds, 10, 10)[1:]])
    header = ["`split` (ms)", "two `train_test_split` (ms)", "Ratio"]
    print_table(["Table", *header, "`Folds` (ms)", "`StratifiedKFold` (ms)", "Ratio"], rows)


def all_folds(splitter, X, y):
    return list(splitter.split(X, y))


def grouped_rows(groups, skew, pure, seed):
    """Log-normal group sizes. A group has one class, or a mix of its own."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), np.ceil(random.lognormal(2, skew, groups)).astype(int))
    if pure:
        return group, random.choice(5, groups, p=SHARES)[group]
    ends = random.dirichlet(3 * SHARES, groups).cumsum(axis=1)[group, :-1]
    return group, (random.random((len(group), 1)) > ends).sum(axis=1)


def imbalance(held_rows, y):
    """The worst fold's error in size, and the worst error in a class's share of a fold; points."""
    counts = np.array([np.bincount(y[rows], minlength=5) for rows in held_rows])
    sizes = counts.sum(axis=1, keepdims=True)
    mixes = counts / np.maximum(sizes, 1) - counts.sum(axis=0) / len(y)
    return 100 * np.abs(sizes / len(y) - 0.2).max(), 100 * np.abs(mixes).max()


def balance():
    splitters = {
        "heldout": lambda g, y: [held for _, held in Folds(5).split(y, y, g)],
        "StratifiedGroupKFold": lambda g, y: [h for _, h in StratifiedGroupKFold(5).split(y, y, g)],
        "splitkit": lambda g, y: splitkit.split(
            groups=g, y=y, ratios=[0.2] * 5, seed=0
        ).indices.astuple(),
    }
    rows = []
    for groups in (20, 100, 300, 2000):
        for skew, sizes in ((0.3, "even"), (1.2, "skewed")):
            for pure in (False, True):
                tables = [grouped_rows(groups, skew, pure, seed) for seed in range(TABLES)]
                errors = [
                    np.mean([imbalance(cut(group, y), y) for group, y in tables], axis=0)
                    for cut in splitters.values()
                ]
                cells = [f"{size:.2f} / {mix:.2f}" for size, mix in errors]
                rows.append([f"{groups:,}", sizes, "one" if pure else "mixed", *cells])
    print(
        f"Five folds, five classes: size error / class error in points, mean of {TABLES} tables.\n"
    )
    print_table(["Groups", "Sizes", "Classes in a group", *splitters], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    speed()
    tables()
    balance()
