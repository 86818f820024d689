"""How long `heldout report` takes and how large its file is, up to a study of 1,000,000 rows.

No other tool writes such a report, so there is no peer. The target is two seconds and 2 MB.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_seconds, print_table, run_process

import heldout
from heldout.report.writing import write_report

HELDOUT = [sys.executable, "-m", "heldout"]
STUDIES = [
    ("binary", 1_000, 2, []),
    ("binary", 1_000_000, 2, []),
    ("30 classes", 1_000_000, 30, []),
    ("regression, by time", 1_000_000, 0, ["--time", "day"]),
]


def make_table(rows: int, classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, 10))
    signal = features[:, :5].sum(axis=1) + 2 * rng.normal(size=rows)
    edges = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    target = np.char.add("c", np.digitize(signal, edges).astype(str)) if classes else signal
    return pl.DataFrame(features).with_columns(day=rng.integers(0, 1000, rows), y=target)


def measure(folder: Path, task: str, rows: int, classes: int, options: list[str]) -> list[str]:
    make_table(rows, classes).write_parquet(folder / "data.parquet")
    run = ["run", "data.parquet", "--target", "y", "--budget", "5", "--final", *options]
    run_process([*HELDOUT, *run], folder)
    page = folder / "report.html"
    seconds, memory = min(
        run_process([*HELDOUT, "report", "--out", page], folder) for _ in range(3)
    )
    record = heldout.Study.open(folder / "data.study").record()
    rendering = best_seconds(lambda: write_report(record, page))
    figures = [f"{seconds:.2f} s", f"{memory:.0f} MB", f"{rendering * 1000:.0f} ms"]
    return [task, f"{rows:,}", *figures, f"{page.stat().st_size / 1000:.0f} kB"]


def main() -> None:
    results = []
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), *study))
    header = ["Study", "Rows", "`heldout report`", "Peak memory", "Rendering alone", "File"]
    print_table(header, results)


if __name__ == "__main__":
    main()
