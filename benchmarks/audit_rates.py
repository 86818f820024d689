"""How often the audit blocks generated tables, with and without each kind of leak.

    python benchmarks/audit_rates.py [--tables 6] [--seed 41000] [--only WORD]

Each table draws its rows, columns, task, signal and noise at random. Only the target is named,
and no planted column has a telling name. Whether a leak is material is judged apart from the
audit: by scikit-learn's default gradient boosting, told where the leak is.
"""

import argparse
from collections import Counter

import numpy as np
import polars as pl
from audit_tables import CLEAN, LEAKS, Table
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from threadpoolctl import threadpool_limits
from timing import print_table

from heldout.auditing.api import audit

MATERIAL_GAP = {"regression": 0.05, "binary": 0.03, "multiclass": 0.03}


def judged(t, frame, is_test, drop=()):
    """The judge's score and its squared error, on the rows of `is_test`."""
    x = frame.drop("y", *drop)
    x = x.with_columns(pl.col(pl.String).rank("dense")).select(pl.all().to_physical()).to_numpy()
    train, truth = (x[~is_test], t.y[~is_test]), t.y[is_test]
    if t.task == "regression":
        predicted = HistGradientBoostingRegressor().fit(*train).predict(x[is_test])
        return r2_score(truth, predicted), np.mean((truth - predicted) ** 2)
    model = HistGradientBoostingClassifier(max_iter=50).fit(*train)
    chances = model.predict_proba(x[is_test])
    brier = ((chances - np.equal.outer(truth, model.classes_)) ** 2).sum(axis=1).mean()
    if t.task == "binary":
        return roc_auc_score(truth, chances[:, 1]), brier
    return accuracy_score(truth, model.classes_[chances.argmax(axis=1)]), brier


def is_material(t, frame):
    """For a target leak, four fifths of the error are removed. For others, the score falls."""
    at_random = t.rng.random(len(t)) < 0.3
    if t.leaking:
        return judged(t, frame, at_random)[1] <= 0.2 * judged(t, frame, at_random, t.leaking)[1]
    if t.honest_test is None:
        return True
    gap = judged(t, frame, at_random)[0] - judged(t, frame, t.honest_test)[0]
    return gap >= MATERIAL_GAP[t.task]


def audited(plant, strength, seed):
    t = Table.draw(np.random.default_rng(seed))
    plant(t, strength)
    frame = t.frame()
    is_test = t.rng.random(len(t)) < 0.2 if t.is_test is None else t.is_test
    return t, frame, audit(frame.filter(~is_test), frame.filter(is_test), target="y").findings


def leak_rates(tables, seed, only):
    rows, total = [], Counter()
    for kind, (name, (code, plant, strengths)) in enumerate(LEAKS.items()):
        for step, strength in enumerate(strengths if only in name else []):
            count = Counter(tables=tables)
            for number in range(tables):
                t, frame, findings = audited(plant, strength, [seed, kind, step, number])
                found = [finding for finding in findings if finding.code == code]
                blocked = any(finding.blocking for finding in found)
                material = bool(is_material(t, frame))
                count.update(reported=bool(found), blocked=blocked, material=material)
                count.update(caught=material and blocked, named=material and bool(found))
            rows.append([name, strength, *(int(count[key]) for key in _LEAK_COUNTS)])
            total += count
    header = ["Leak", "Strength", "Tables", "Reported", "Blocked", "Material"]
    rows.append(["All", "", *(total[key] for key in _LEAK_COUNTS)])
    print_table([*header, "Material and reported", "Material and blocked"], rows)


def clean_rates(tables, seed, only):
    rows, total = [], Counter()
    for kind, (name, (plant, strengths)) in enumerate(CLEAN.items(), start=100):
        for step, strength in enumerate(strengths if only in name else []):
            count = Counter(tables=tables)
            for number in range(tables):
                findings = audited(plant, strength, [seed, kind, step, number])[2]
                count.update(blocked=any(finding.blocking for finding in findings))
                count.update(asked=any(finding.question for finding in findings))
            rows.append([name, strength, *(int(count[key]) for key in _CLEAN_COUNTS)])
            total += count
    rows.append(["All", "", *(total[key] for key in _CLEAN_COUNTS)])
    print_table(["Clean table", "Strength", "Tables", "Asked a question", "Blocked"], rows)


_LEAK_COUNTS = ("tables", "reported", "blocked", "material", "named", "caught")
_CLEAN_COUNTS = ("tables", "asked", "blocked")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=6, help="tables for each row of the report")
    parser.add_argument("--seed", type=int, default=41000)
    parser.add_argument("--only", default="", help="kinds whose name has this text")
    with threadpool_limits(1):
        for report in (leak_rates, clean_rates):
            report(**vars(parser.parse_args()))
