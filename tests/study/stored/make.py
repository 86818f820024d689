"""Store a study that has lived through every kind of event, once for each new format.

Run as `python -m tests.study.stored.make`. A study that has been released is never made again.
"""

import json
import shutil
import tempfile
from pathlib import Path

import polars as pl

from heldout import Study
from heldout.study.storage.ledger import FORMAT
from tests.study.tables import QUICK, answers, customers

HERE = Path(__file__).parent


def with_calls(table):
    return table.with_columns(calls=(pl.col("usage") * 7).round().abs())


def live(folder):
    customers(200).write_csv(source := folder.with_name("customers.csv"))
    study = Study.create(folder, source, target="churn", folds=0)
    study.audit(accept="small-test")
    study.validate(answers(study.validation()[0].index), "guesses")
    with study.monitor("loop") as loop:
        loop.report(0.7, 0.8)
    study.select(trials=4, workers=1)
    study.refit()
    study.test()
    study.export(folder.with_name("parts"), reveal=True)
    parts = pl.read_csv(folder.with_name("parts") / "*.csv")
    study.columns(with_calls(parts).select("heldout_id", "calls"), drop="plan")
    study.add(with_calls(customers(100, 1, 1000)), "validation")
    study.resplit(seed=1)
    study.select(**QUICK)
    study.test()
    later = with_calls(customers(40, 2, 2000))
    said = study.predict(later.drop("churn"), library="polars")
    study.labels(said.select("heldout_id", churn=later["churn"]).head(30))
    study.move("forward", "train")
    return {"status": study.status().to_dict(), "said": said["probability_yes"].to_list()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        known = live(folder := Path(scratch) / "churn.study")
        stored = HERE / f"format-{FORMAT}"
        shutil.copytree(folder, stored / folder.name, ignore=shutil.ignore_patterns("lock"))
    status = known.pop("status")
    known |= {"parts": status["parts"], "metrics": status["test"]["metrics"]}
    known |= {"forward": status["forward"][0]["metrics"], "looks": status["looks"]}
    (stored / "known.json").write_text(json.dumps(known, indent=1) + "\n", encoding="utf-8")
