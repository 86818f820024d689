"""Honest tables of many shapes: every row is drawn afresh, so none is a copy."""

from collections import defaultdict

import numpy as np
import polars as pl

from heldout.similarity.pairs import clusters


def frame(values):
    return pl.DataFrame(np.asarray(values, float))


def correlated(rng, rows):
    """Answers on short scales that follow one hidden trait."""
    columns, noise, top = rng.integers(2, 25), rng.uniform(0.3, 1.5), rng.integers(1, 4)
    latent = rng.normal(size=(rows, 1)) + noise * rng.normal(size=(rows, columns))
    return frame(np.clip(latent.round(), -top, top))


def skewed(rng, rows):
    draws = rng.zipf(rng.uniform(1.2, 3), (rows, rng.integers(1, 9)))
    return pl.DataFrame(np.minimum(draws, 500)).cast(pl.String)


def votes(rng, rows):
    """Yes or no, mostly along one of a few party lines."""
    lines = rng.random((rng.integers(2, 6), rng.integers(3, 30))) < 0.5
    strays = rng.random((rows, lines.shape[1])) < rng.uniform(0.03, 0.3)
    return pl.DataFrame(lines[rng.integers(len(lines), size=rows)] ^ strays)


def one_hot(rng, rows):
    levels = rng.integers(2, 15, rng.integers(1, 7))
    return frame(
        np.hstack([np.eye(n)[rng.choice(n, rows, p=rng.dirichlet([1] * n))] for n in levels])
    )


def counts(rng, rows):
    """Standardised counts with many zeros, and a total that repeats what they say."""
    columns = rng.integers(2, 12)
    rates = rng.gamma(0.7, 2, (rows, 1)) * rng.uniform(0.2, 3, columns)
    values = rng.poisson(rates)
    values = np.c_[values, values.sum(axis=1)]
    return frame((values - values.mean(axis=0)) / values.std(axis=0))


def rounded(rng, rows):
    columns = rng.integers(1, 6)
    mixing = rng.normal(size=(columns, columns))
    return frame((rng.normal(size=(rows, columns)) @ mixing).round(rng.integers(0, 3)))


def dense(rng, rows):
    """Real numbers with one to four degrees of freedom, in more columns than that."""
    freedom = rng.integers(1, 5)
    mixing = rng.normal(size=(freedom, rng.integers(freedom, 12)))
    return frame(np.tanh(rng.normal(size=(rows, freedom)) @ mixing / 2))


def sensors(rng, rows):
    time, columns = np.arange(rows)[:, None], rng.integers(1, 12)
    waves = np.sin(time / rng.uniform(20, rows, columns) + rng.uniform(0, 6, columns))
    drift = rng.normal(size=(rows, columns)).cumsum(axis=0) * rng.choice([0, 0.002, 0.02])
    return frame(waves + drift + rng.normal(size=(rows, columns)) * rng.choice([0, 0.001, 0.02]))


def mixed(rng, rows):
    numbers = rng.lognormal(3, 1, (rows, rng.integers(1, 5))).round(rng.integers(0, 3))
    return pl.DataFrame(
        {f"x{i}": values for i, values in enumerate(numbers.T)}
        | {f"c{i}": rng.zipf(2, rows).clip(max=12).astype(str) for i in range(rng.integers(1, 8))}
    )


SHAPES = (correlated, skewed, votes, one_hot, counts, rounded, dense, sensors, mixed)


def sentences(rng, count, words=25, vocabulary=5_000):
    return [" ".join(f"w{n}" for n in row) for row in rng.integers(vocabulary, size=(count, words))]


def pair_set(pairs):
    return set(zip(pairs[0].tolist(), pairs[1].tolist(), strict=True))


def linked_sets(pairs, names):
    """The clusters of two rows or more, by the rows' names."""
    members = defaultdict(set)
    for name, cluster in zip(names, clusters(pairs, len(names)), strict=True):
        members[cluster].add(name)
    return {frozenset(rows) for rows in members.values() if len(rows) > 1}
