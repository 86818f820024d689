"""Time a whole audit, beside one default HistGradientBoosting fit on the same training rows.

    python benchmarks/audit.py [NAME ...]

The tables are in memory, and imports are left out of both timings. The leaky tables hold a group,
a date, copied rows and a sum of two columns, so that every check has something to price.
"""

import sys

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from timing import best_seconds, print_table

from heldout.auditing.api import audit
from heldout.auditing.batch import check_batch
from heldout.tables.roles import Roles

SHAPES = {
    "small": (5_000, 30),
    "medium": (100_000, 30),
    "large": (1_000_000, 30),
    "wide": (5_000, 1_000),
}


def table(rows, columns, leaky):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    latent = x[:, :6].sum(axis=1) + x[:, 0] * x[:, 1] + 2 * rng.normal(size=rows)
    x[:, 6] = rng.integers(12, size=rows)
    x[:, 7] = rng.poisson(40, rows)
    frame = pl.DataFrame(x)
    if not leaky:
        return frame.with_columns(y=latent > 0)
    group, day = rng.integers(rows // 20, size=rows), rng.integers(700, size=rows)
    effect, trait = rng.normal(size=(2, rows // 20))[:, group]
    latent += 3 * effect + 3 * np.sin(day / 30)
    frame = frame.with_columns(
        column_8=group,
        column_9=trait,
        column_10=(np.datetime64("2022-01-01") + day).astype("datetime64[us]"),
        column_11=latent - 9 * x[:, 12],
        column_12=9 * x[:, 12],
        y=latent > 0,
    )
    return frame[np.r_[np.arange(rows - rows // 10), rng.integers(rows // 2, size=rows // 10)]]


def timed(rows, columns, leaky):
    frame = table(rows, columns, leaky)
    train, test = frame.head(rows * 4 // 5), frame.tail(rows // 5)
    x, y = train.drop("y").select(pl.all().to_physical()).to_numpy(), train["y"].to_numpy()
    repeats, results = 2 if rows * columns < 1e6 else 1, []
    fit = best_seconds(lambda: HistGradientBoostingClassifier().fit(x, y), repeats)
    whole = best_seconds(lambda: results.append(audit(train, test, target="y")), repeats)
    batch = best_seconds(lambda: check_batch(train, test.head(1000), Roles(target="y"), None))
    found = ", ".join(finding.code for finding in results[0].blocking) or "none"
    timings = f"{whole:.2f} s", f"{fit:.2f} s", f"{whole / fit:.1f}", f"{batch:.3f} s"
    return [f"{rows:,} x {columns:,}", "leaky" if leaky else "clean", *timings, found]


if __name__ == "__main__":
    shapes = [SHAPES[name] for name in sys.argv[1:] or SHAPES]
    print_table(
        ["Table", "Kind", "Audit", "One fit", "Audit in fits", "1,000 new rows", "Blocking"],
        [timed(*shape, leaky) for shape in shapes for leaky in (False, True)],
    )
