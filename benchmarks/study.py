"""How a study's everyday commands fare as it grows: whole processes, best of three."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import print_table, run_process

import heldout

HELDOUT = [sys.executable, "-m", "heldout"]


def table(rows, seed):
    random = np.random.default_rng(seed)
    numbers = {f"x{at}": random.normal(size=rows).round(4) for at in range(9)}
    words = {
        f"c{at}": pl.Series(list("abcdefgh")).gather(random.integers(0, 8, rows)) for at in (0, 1)
    }
    label = numbers["x0"] + random.normal(size=rows) > 1
    return pl.DataFrame({**numbers, **words, "y": label.astype(int)})


def best(folder, *words):
    return min(run_process([*HELDOUT, *words], folder)[0] for _ in range(3))


def adding_to_a_large_study(folder, rows):
    table(rows, 0).write_csv(folder / "big.csv")
    splits, adds = [], []
    for seed in (1, 2, 3):
        shutil.rmtree(folder / "big.study", ignore_errors=True)
        table(1000, seed).write_csv(folder / "new.csv")
        splits.append(run_process([*HELDOUT, "split", "big.csv", "--target", "y"], folder)[0])
        adds.append(run_process([*HELDOUT, "add", "new.csv"], folder)[0])
    return [
        [f"`split`, {rows:,} x 12", f"{min(splits):.2f} s"],
        [
            "`add` of 1,000 rows to it",
            f"{min(adds):.2f} s ({min(adds) / min(splits):.0%} of the split)",
        ],
    ]


def after_many_batches(folder, batches):
    study = heldout.Study.create(folder / "many", table(5000, 0), target="y")
    study.select(trials=3)
    study.test()
    rows = [
        ["`--help`", f"{best(folder, '--help'):.2f} s"],
        ["`status`, after a test", f"{best(folder, 'status', '--study', 'many'):.2f} s"],
    ]
    for seed in range(1, batches + 1):
        study.add(table(20, seed))
    seconds = best(folder, "status", "--study", "many")
    return [*rows, [f"`status`, after {batches:,} batches", f"{seconds:.2f} s"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = adding_to_a_large_study(Path(scratch), 5_000_000)
        figures += after_many_batches(Path(scratch), 1000)
    print_table(["Command", "Time"], figures)
