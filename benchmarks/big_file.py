"""A big CSV file into three, as a whole process: heldout beside pandas, Polars and DuckDB.

    python benchmarks/big_file.py [ROWS] [--scale]

heldout also hashes every row, keeps copies together, stratifies exactly, and writes and syncs a
study with its own copy of the data. The Polars and DuckDB scripts only draw a random part for each
row. `--scale` runs heldout again on ten times the rows, which needs about 12 GB of disk.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import print_table, run_process

MAKE = """
import sys
import numpy as np, polars as pl
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
cities = pl.Series([f"city {number}" for number in range(200)])
with open("big.csv", "wb") as file:
    for start in range(0, rows, 1_000_000):
        n = min(1_000_000, rows - start)
        columns = {f"x{i}": rng.normal(size=n).round(4) for i in range(6)}
        columns |= {f"n{i}": rng.integers(0, 10 ** (i + 2), n) for i in range(3)}
        columns["city"] = cities.gather(rng.integers(0, 200, n))
        columns["plan"] = pl.Series(["basic", "plus", "pro"]).gather(rng.integers(0, 3, n))
        columns["y"] = (rng.random(n) < 0.1).astype(int)
        pl.DataFrame(columns).write_csv(file, include_header=start == 0)
"""

PEERS = {
    "pandas + scikit-learn": """
import pandas as pd
from sklearn.model_selection import train_test_split
rows = pd.read_csv("big.csv")
rest, test = train_test_split(rows, test_size=10_000, stratify=rows["y"], random_state=0)
train, validation = train_test_split(rest, test_size=10_000, stratify=rest["y"], random_state=0)
for name, part in {"train": train, "validation": validation, "test": test}.items():
    part.to_csv(f"out/{name}.csv", index=False)
""",
    "Polars script": """
import numpy as np, polars as pl
rows = pl.read_csv("big.csv")
draw = np.random.default_rng(0).random(len(rows)) * len(rows)
rows.filter(draw < 10_000).write_csv("out/test.csv")
rows.filter((draw >= 10_000) & (draw < 20_000)).write_csv("out/validation.csv")
rows.filter(draw >= 20_000).write_csv("out/train.csv")
""",
    "DuckDB script": """
import duckdb
database = duckdb.connect()
database.execute("CREATE TABLE t AS SELECT *, random() AS draw FROM 'big.csv'")
share = 10_000 / database.execute("SELECT count(*) FROM t").fetchall()[0][0]
cuts = {"test": (0, share), "validation": (share, 2 * share), "train": (2 * share, 1)}
for name, (low, high) in cuts.items():
    rows = f"SELECT * EXCLUDE (draw) FROM t WHERE draw >= {low} AND draw < {high}"
    database.execute(f"COPY ({rows}) TO 'out/{name}.csv'")
""",
}
HELDOUT = [
    Path(sys.executable).with_name("heldout"),
    "split",
    "big.csv",
    "--target",
    "y",
    "--out",
    "out",
]


def best_run(command: list, folder: Path, repeats: int) -> tuple[float, float]:
    runs = []
    for _ in range(repeats):
        for made in folder.iterdir():
            if made.is_dir():
                shutil.rmtree(made)
        (folder / "out").mkdir()
        # Or one run would wait for the disk to take what the last one wrote.
        subprocess.run(["sync"], check=True)
        runs.append(run_process(command, folder))
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=5_000_000)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), options.rows
        # In a process of its own, since a child's peak memory starts from its parent's.
        run_process([sys.executable, "-c", MAKE, rows], folder)
        seconds, megabytes = best_run(HELDOUT, folder, 3)
        table = [["heldout split", f"{seconds:.2f}", f"{megabytes:,.0f}", "", ""]]
        for peer, script in PEERS.items():
            slow, big = best_run(
                [sys.executable, "-c", script], folder, 1 if "pandas" in peer else 3
            )
            ratios = [f"{slow / seconds:.2f}x", f"{big / megabytes:.1f}x"]
            table.append([peer, f"{slow:.2f}", f"{big:,.0f}", *ratios])
        print_table([f"{rows:,} x 12", "Seconds", "Peak MB", "Time / ours", "Memory / ours"], table)
        if options.scale:
            run_process([sys.executable, "-c", MAKE, 10 * rows], folder)
            longer, bigger = best_run(HELDOUT, folder, 1)
            growth = [
                f"{longer / seconds:.1f}x",
                f"{(bigger - megabytes) * 2**20 / (9 * rows):.0f}",
            ]
            print_table(
                ["Rows", "Seconds", "Peak MB", "Time grew", "Bytes a further row"],
                [[f"{10 * rows:,}", f"{longer:.1f}", f"{bigger:,.0f}", *growth]],
            )


if __name__ == "__main__":
    main()
