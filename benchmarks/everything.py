"""Every command and Python entry point, on tables of six shapes, with peak memory.

Each figure is one run of a whole process, imports included, except that a Python entry point's
seconds are those of its second call. Name shapes to run only those.
"""

import json
import string
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_seconds, print_table, run_process

SHAPES = {
    "small": {"rows": 10_000},
    "large": {"rows": 100_000},
    "wide": {"rows": 2_000, "columns": 1_000},
    "classes": {"rows": 10_000, "classes": 100},
    "groups": {"rows": 100_000, "groups": 20_000},
    "text": {"rows": 20_000, "words": 60},
}
# In the order of a study's life. ROLES stands for the options that name the columns.
COMMANDS = [
    "split data.csv ROLES --out parts",
    "audit",
    "select --trials 3",
    "export --out parts",
    "validate --predictions said.csv",
    "plan",
    "test",
    "predict later.csv --out later-said.csv",
    "labels labels.csv",
    "add more.csv --as train",
    "move test --to validation",
    "refit",
    "report",
    "status",
    "log",
    "verify",
    "columns --add extra.csv",
    "resplit",
    "score scored.csv --truth y --predicted prediction",
    "explain overfit",
    "demo",
    "run data.csv ROLES --trials 3 --final --study other/s",
]
PEER_SCRIPTS = {
    "split": """import pandas as pd; from sklearn.model_selection import train_test_split as cut
d = pd.read_csv("data.csv"); rest, test = cut(d, stratify=d.y, test_size=0.2)
for at, part in enumerate([*cut(rest, stratify=rest.y), test]): part.to_csv(f"peer{at}.csv")""",
    "score": """import pandas as pd; from sklearn.metrics import classification_report
d = pd.read_csv("scored.csv"); print(classification_report(d.y, d.prediction))""",
}


def table(start, count, rows, columns=12, classes=2, groups=0, words=0):
    random, fixed = np.random.default_rng(start), np.random.default_rng(rows)
    numbers = random.normal(size=(count, columns)).round(3)
    merit = numbers[:, :5] @ fixed.normal(size=(5, classes)) + 2 * random.gumbel(
        size=(count, classes)
    )
    frame = pl.DataFrame(numbers).with_columns(
        id=np.arange(start, start + count),
        town=pl.Series([f"town {at}" for at in range(40)]).gather(random.integers(0, 40, count)),
        y=pl.Series([f"class {at}" for at in range(classes)]).gather(merit.argmax(axis=1)),
    )
    if groups:
        frame = frame.with_columns(person=start + random.integers(0, groups, count))
    if words:
        spellings = fixed.choice(list(string.ascii_lowercase), (30_000, 6)).view("U6").ravel()
        drawn = spellings[random.zipf(1.2, (count, words)) % len(spellings)]
        frame = frame.with_columns(note=pl.Series([" ".join(row) for row in drawn]))
    return frame


def write_inputs(folder, shape):
    rows = shape["rows"]
    data, later, more = table(0, rows, **shape), *(table(n * rows, 1000, **shape) for n in (1, 2))
    guessed = data.select("id", "y", prediction=pl.col("y").shuffle(0))
    files = {
        "data": data,
        "later": later.drop("y"),
        "labels": later.select("id", "y"),
        "more": more,
        "extra": data.select("id", extra=pl.col("column_0") ** 2),
        "scored": guessed,
    }
    for name, frame in files.items():
        frame.write_csv(folder / f"{name}.csv")
    return guessed.drop("y")


def command_figures(folder, shape):
    guessed, figures = write_inputs(folder, shape), {}
    roles = "--target y --id id" + " --group person" * ("groups" in shape)
    for command in COMMANDS:
        words = command.replace("ROLES", roles).split()
        if words[0] == "validate":
            ids = pl.read_csv(folder / "parts/validation.csv", columns=["id"])
            guessed.join(ids, on="id").write_csv(folder / "said.csv")
        figures[f"`{words[0]}`"] = run_process([sys.executable, "-m", "heldout", *words], folder)
        if script := PEER_SCRIPTS.get(words[0]):
            peer = run_process([sys.executable, "-c", script], folder)
            figures[f"pandas + scikit-learn `{words[0]}`"] = peer
    return figures


def python_calls(data):
    from sklearn import metrics, model_selection

    import heldout

    y, X, half = data["y"], data.drop(columns=["y", "id"]), len(data) // 2
    said, groups = y.sample(frac=1, random_state=0).to_numpy(), data.get("person")
    roles = {"target": "y", "id": "id", "group": None if groups is None else "person"}
    folds = (
        model_selection.StratifiedKFold if groups is None else model_selection.StratifiedGroupKFold
    )

    def cut_twice():
        rest, _ = model_selection.train_test_split(data, stratify=y, test_size=0.2)
        model_selection.train_test_split(rest, stratify=rest["y"])

    calls = {
        "`heldout.split`": lambda: heldout.split(data, **roles),
        "two `train_test_split`": cut_twice,
        "`heldout.Folds`": lambda: list(heldout.Folds(5).split(X, y, groups)),
        "scikit-learn folds": lambda: list(folds(5, shuffle=True).split(X, y, groups)),
        "`heldout.score`": lambda: heldout.score(y, said, group=groups),
        "`classification_report`": lambda: metrics.classification_report(y, said),
        "`heldout.compare`": lambda: heldout.compare(y, {"a": said, "b": said[::-1]}, group=groups),
        "`heldout.plan`": lambda: heldout.plan(margin=0.02),
        "`heldout.audit`": lambda: heldout.audit(data[:half], data[half:], **roles),
    }
    if "note" in data:
        notes = data["note"]
        calls["`heldout.near_duplicates`"] = lambda: heldout.near_duplicates(
            notes[:half], notes[half:]
        )
    return calls


def time_python_calls():
    """Runs in a process of its own, so that the commands' figures do not count its memory."""
    import pandas as pd

    figures, status = {}, Path("/proc/self/status")
    for name, call in python_calls(pd.read_csv("data.csv")).items():
        Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
        seconds = best_seconds(call, 2)
        figures[name] = seconds, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps(figures))


def main(names):
    columns = {}
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            columns[name] = command_figures(Path(scratch), SHAPES[name])
            inner = [sys.executable, Path(__file__).resolve(), "--python"]
            columns[name] |= json.loads(subprocess.check_output(inner, cwd=scratch))
    jobs = dict.fromkeys(job for column in columns.values() for job in column)
    cells = {
        job: [
            "{:.3g} s, {:.0f} MB".format(*own[job]) if job in own else ""
            for own in columns.values()
        ]
        for job in jobs
    }
    print_table(["Job", *columns], [[job, *row] for job, row in cells.items()])


if __name__ == "__main__":
    time_python_calls() if sys.argv[1:] == ["--python"] else main(sys.argv[1:] or list(SHAPES))
