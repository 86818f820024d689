"""`heldout select` beside FLAML: test loss for the time spent, on real tables and on 1M rows.

Both get the same training and validation rows, groups or time, and all cores. Each search is a
process of its own, and both are scored by the study's test. A full run takes about half an hour:

    python benchmarks/selection.py --tables bank wine --splits 1 --jobs 5 flaml
    python benchmarks/selection.py --tables million
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from timing import REAL_DATA, print_table, run_process

from heldout import Study
from heldout.tables.reading import read_table


@dataclass(frozen=True)
class Table:
    file: str
    target: str | int
    group: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()
    text: str | int | None = None


ROW_NAMES = "column_1"  # Row numbers, which a study made from the file leaves out by itself.
TABLES = {
    "bank": Table("bank-additional.csv", "y", drop=("duration",)),
    "wine": Table("winequality-white.csv", "quality"),
    "sms": Table("SMSSpamCollection", 0, text=1),
    "parkinsons": Table("parkinsons_updrs.data", "total_UPDRS", "subject#", drop=("motor_UPDRS",)),
    "occupancy": Table("occupancy/datatraining.txt", "Occupancy", time="date", drop=(ROW_NAMES,)),
    "seoul": Table("SeoulBikeData.csv", "Rented Bike Count", time="Date"),
    "mammography": Table("mammography.csv", -1),
    "waimai": Table("waimai_10k.csv", "label", text="review"),
    "bike": Table("bike_hour.csv", "cnt", time="dteday", drop=("casual", "registered")),
    "adult": Table("adult/adult.data", -1),
}
MILLION = Table("", "y")
ROW = "benchmark_row"


def million_rows() -> pl.DataFrame:
    """27 numbers and 3 categories, with curves, thresholds, interactions and noise."""
    random, rows = np.random.default_rng(0), 1_000_000
    x = random.normal(size=(27, rows)).round(4)
    levels = [random.zipf(1.3, rows) % count for count in (5, 40, 1000)]
    odds = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) * x[4] - np.abs(x[5]) + x[6:14].sum(0) / 4
    odds += sum(random.normal(0, 0.5, 1000)[codes] for codes in levels) + (levels[0] == 1) * x[14]
    numbers = {f"x{at}": column for at, column in enumerate(x)}
    frame = pl.DataFrame({**numbers, "y": (odds > random.logistic(size=rows)).astype(int)})
    return frame.with_columns(
        ("c" + pl.Series(codes).cast(str)).alias(f"c{at}") for at, codes in enumerate(levels)
    )


def source(name: str) -> tuple[pl.DataFrame, Table]:
    """The rows, numbered, and the table with its columns named."""
    table = TABLES.get(name, MILLION)
    frame = million_rows() if table is MILLION else read_table(REAL_DATA / table.file).frame()
    target, text = (
        frame.columns[c] if isinstance(c, int) else c for c in (table.target, table.text)
    )
    return frame.with_row_index(ROW), Table(
        table.file, target, table.group, table.time, table.drop, text
    )


def run_flaml(name: str, folder: Path, seconds: float) -> None:
    """Write FLAML's predictions for the study's test rows."""
    import pandas as pd
    from flaml import AutoML
    from sklearn.feature_extraction.text import TfidfVectorizer

    (frame, table), study = source(name), Study.open(folder)
    X, y = (pd.concat(parts) for parts in zip(study.train(), study.validation(), strict=True))
    test, splitting = study.test_features(), {}
    ids = test.index
    if table.time:
        order = np.argsort(X[table.time].to_numpy(), kind="stable")
        X, y, splitting = X.iloc[order], y.iloc[order], {"split_type": "time"}
    if table.group:
        groups = frame[table.group].to_numpy()[X.index.astype(int)]
        splitting = {"split_type": "group", "groups": groups}
    del frame
    if table.text:
        grams = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True)
        X, test = grams.fit_transform(X[table.text]), grams.transform(test[table.text])
    else:
        strings = dict.fromkeys(X.select_dtypes(["str", "object"]), "category")
        names = [f"x{at}" for at in range(X.shape[1])]  # LightGBM refuses some characters.
        X, test = (rows.astype(strings).set_axis(names, axis=1) for rows in (X, test))
        X, test = X.reset_index(drop=True), test.reset_index(drop=True)
    is_amount = y.nunique() > 20
    if table.time and not is_amount:
        # Under a short budget FLAML would hold out one period, and fail if it had a single class.
        splitting["eval_method"] = "cv"
    task, metric = ("regression", "rmse") if is_amount else ("classification", "log_loss")
    search = AutoML(task=task, metric=metric, time_budget=seconds, seed=0, verbose=0)
    classes, codes = np.unique(y.to_numpy(), return_inverse=True)
    search.fit(X, y.to_numpy() if is_amount else codes, **splitting)
    if is_amount:
        columns = {"prediction": search.predict(test)}
    else:
        chances = zip(classes[search.classes_], search.predict_proba(test).T, strict=True)
        columns = {f"probability_{label}": chance for label, chance in chances}
    pd.DataFrame({ROW: ids, **columns}).to_csv(folder.parent / "flaml.csv", index=False)


def aside(function, *arguments):
    """Call in another process, since a child starts from its parent's peak of memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def split(name: str, study: Path, seed: int) -> None:
    frame, table = source(name)
    roles = {"target": table.target, "group": table.group, "time": table.time, "drop": table.drop}
    study.parent.mkdir()
    Study.create(study, frame, id=ROW, seed=seed, **roles).audit()


def loss_on_test(folder: Path, predictions: Path | None) -> float:
    study = Study.open(folder)
    blocking = [found["code"] for found in study.audit().to_dict()["findings"] if found["blocking"]]
    metrics = study.test(predictions=predictions, accept=blocking).to_dict()["test"]["metrics"]
    return metrics["log_loss" if "log_loss" in metrics else "rmse"]["value"]


def measure(name: str, study: Path, job: str, flaml_seconds: float) -> tuple[float, float, float]:
    """Test loss, seconds and megabytes of one search, on a copy of the study."""
    folder = Path(shutil.copytree(study.parent, study.parent.with_name(job))) / study.name
    predictions = None
    if job == "flaml":
        command = [__file__, "--run-flaml", name, folder, flaml_seconds]
        predictions = folder.parent / "flaml.csv"
    else:
        command = ["-m", "heldout", "select", "--study", folder, "--budget", job]
    seconds, megabytes = run_process([sys.executable, *command])
    return aside(loss_on_test, folder, predictions), seconds, megabytes


def measure_split(name: str, seed: int, jobs: list[str], flaml_seconds: float) -> dict[str, tuple]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "split", "rows.study")
        aside(split, name, study, seed)
        results = {}
        for job in jobs:
            loss, seconds, megabytes = results[job] = measure(name, study, job, flaml_seconds)
            searcher = f"FLAML, {flaml_seconds:g} s" if job == "flaml" else f"--budget {job}"
            cells = name, seed, searcher, f"{loss:.5g}", f"{seconds:.1f}", f"{megabytes:,.0f}"
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    return results


def seeds(name: str, splits: int) -> range:
    """A split by time does not depend on the seed, so it is measured once."""
    return range(1 if TABLES.get(name, MILLION).time else splits)


def ratio(splits: list[dict[str, tuple]], job: str) -> float:
    return geometric_mean(one[job][0] / one["flaml"][0] for one in splits)


def print_summary(results: dict[str, list[dict[str, tuple]]], jobs: list[str]) -> None:
    budgets = [job for job in jobs if job != "flaml"]
    if "flaml" in jobs:
        print("\nTest loss over FLAML's (geometric mean; below 1 is better)\n")
        ratios = {name: [ratio(splits, job) for job in budgets] for name, splits in results.items()}
        # Each table counts once, however many splits it has.
        ratios["all"] = [geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
        rows = [[name, *(f"{value:.3f}" for value in values)] for name, values in ratios.items()]
        print_table(["table", *(f"--budget {job}" for job in budgets)], rows)
    print("\nThe longest whole process\n")
    every = [one for splits in results.values() for one in splits]
    longest = {job: max(one[job][1] for one in every) for job in budgets}
    rows = [[job, f"{longest[job]:.1f}", f"{1.1 * float(job) + 2:.1f}"] for job in budgets]
    print_table(["budget", "seconds", "allowed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [*TABLES, "million"]
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--splits", type=int, default=3, help="seeds for a table with no time")
    parser.add_argument("--jobs", nargs="+", help="budgets in seconds, and `flaml`")
    parser.add_argument("--flaml-seconds", type=float, help="20, or 60 for a million rows")
    parser.add_argument("--run-flaml", nargs=3, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.run_flaml:
        name, folder, seconds = asked.run_flaml
        run_flaml(name, Path(folder), float(seconds))
        return
    real = [name for name in asked.tables if name in TABLES]
    large = [name for name in asked.tables if name not in TABLES]
    for tables, splits, usual, seconds in (
        (real, asked.splits, "2 5 20", 20),
        (large, 1, "60", 60),
    ):
        if tables:
            jobs, seconds = asked.jobs or [*usual.split(), "flaml"], asked.flaml_seconds or seconds
            print("| table | seed | search | test loss | seconds | MB |\n" + "| --- " * 6 + "|")
            results = {
                name: [measure_split(name, seed, jobs, seconds) for seed in seeds(name, splits)]
                for name in tables
            }
            print_summary(results, jobs)


if __name__ == "__main__":
    main()
