"""Small generated tables, and short ways to audit them."""

import numpy as np
import polars as pl

from heldout.auditing.api import audit


def honest(rows=600, seed=0, task="regression"):
    """Four features that explain about half of the target `y`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    latent = x[:, :3].sum(axis=1) + 1.5 * rng.normal(size=rows)
    y = latent if task == "regression" else (latent > 0.5).astype(float)
    return pl.DataFrame(x, schema=["a", "b", "c", "d"]).with_columns(y=y)


def noise(frame, scale=1.0, seed=1):
    return pl.Series(np.random.default_rng(seed).normal(0, scale, len(frame)))


def visits(groups=60, each=10, seed=0, traits=True):
    """Rows whose target depends on `who`. With `traits`, two columns give `who` away."""
    rng = np.random.default_rng(seed)
    frame, who = honest(groups * each, seed), rng.permutation(groups * each) % groups
    effect, height, weight = rng.normal(size=(3, groups))[:, who]
    frame = frame.with_columns(y=pl.col("y") + 3 * effect, who=who.astype(float))
    if not traits:
        return frame
    return frame.with_columns(t=height + noise(frame, 0.05), u=weight + noise(frame, 0.05, 2))


def drifting(rows=800, effect=3.0, seed=0):
    """Rows in the order of `when`, with a target that wanders."""
    day = np.arange(rows) // 4
    walk = np.random.default_rng(seed).normal(size=rows // 4).cumsum()
    when = (np.datetime64("2024-01-01") + day).astype("datetime64[us]")
    return honest(rows, seed).with_columns(
        y=pl.col("y") + effect * (np.sin(day / 9) + walk[day] / walk.std() / 2), when=when
    )


def at_random(frame, seed=0):
    is_test = np.random.default_rng(seed).random(len(frame)) < 0.25
    return frame.filter(~is_test), frame.filter(is_test)


def findings(parts, code, target="y", **options):
    """The findings of one check, on two parts or on a frame split at random."""
    parts = at_random(parts) if isinstance(parts, pl.DataFrame) else parts
    return audit(*parts, target=target, checks=code, **options).findings
