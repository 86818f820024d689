"""How often the audit blocks generated tables, with and without each kind of leak.

    python benchmarks/audit_rates.py [--tables 10] [--seed 1000] [--only WORD]

Each table draws its rows, columns, task, signal and noise at random. Only the target is named,
and no planted column has a telling name. Whether a leak is material is judged apart from the
audit: by scikit-learn's default gradient boosting, told where the leak is.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from threadpoolctl import threadpool_limits
from timing import print_table

from heldout.auditing.api import audit

MATERIAL_GAP = {"regression": 0.05, "binary": 0.03, "multiclass": 0.03}


@dataclass
class Table:
    """A table under construction. `latent` becomes the target."""

    rng: np.random.Generator
    task: str
    columns: dict
    latent: np.ndarray
    y: np.ndarray | None = None
    is_test: np.ndarray | None = None
    # What the judge is told: the columns that leak, or the honest way to split.
    leaking: list = field(default_factory=list)
    honest_test: np.ndarray | None = None

    @classmethod
    def draw(cls, rng):
        rows = int(np.exp(rng.uniform(np.log(400), np.log(9000))))
        x = rng.normal(size=(rows, rng.integers(5, 31))) + rng.uniform(0, 0.8) * rng.normal(
            size=(rows, 1)
        )
        signal = x[:, :5] @ rng.uniform(0.4, 1, 5) + rng.uniform(0, 1.5) * x[:, 0] * x[:, 1]
        latent = signal / signal.std() + rng.uniform(0.5, 1.5) * rng.normal(size=rows)
        task = rng.choice(["regression", "binary", "binary", "multiclass"])
        return cls(rng, task, {f"x{at}": v for at, v in enumerate(x.T)}, latent / latent.std())

    def __len__(self):
        return len(self.latent)

    def noise(self, scale=1.0):
        return self.rng.normal(0, scale, len(self))

    def label(self):
        if self.y is None and self.task == "regression":
            self.y = np.exp(0.6 * self.latent) if self.rng.random() < 0.3 else 50 + 10 * self.latent
        elif self.y is None:
            shares = [self.rng.uniform(0.5, 0.92)] if self.task == "binary" else [0.3, 0.55, 0.8]
            self.y = np.digitize(self.latent, np.quantile(self.latent, shares))
        return self.y

    def flipped(self, share):
        """The labels, with a share of them drawn afresh."""
        return np.where(
            self.rng.random(len(self)) < share, self.rng.permutation(self.label()), self.y
        )

    def codes(self, levels):
        return self.rng.integers(levels, size=len(self))

    def named(self, codes):
        """Codes as scrambled numbers or as texts."""
        names = self.rng.permutation(codes.max() + 1)[codes]
        return names * 1.0 if self.rng.random() < 0.5 else np.char.add("k", names.astype(str))

    def frame(self):
        """With the blemishes of real columns: skew, rounding and gaps."""
        columns = dict(self.columns)
        if "x2" in columns:
            columns["x2"] = np.exp(columns["x2"]).round(2)
            columns["x3"] = (10 * columns["x3"] + 40).round()
            columns["x4"] = np.where(columns["x4"] % 0.01 < 0.001, np.nan, columns["x4"])
        return pl.DataFrame({**columns, "y": self.label()}, nan_to_null=True)


def noisy_copy(t, noise):
    y = t.label()
    t.columns["z"] = 2 * y + t.noise(2 * noise * y.std())
    t.leaking = ["z"]


def coded_copy(t, share):
    y = t.flipped(share)
    t.columns["z"] = np.log(y - y.min() + 1) if t.task == "regression" else t.named(y)
    t.leaking = ["z"]


def missingness(t, share):
    t.task = "binary"
    t.columns["z"] = np.where(t.flipped(share) == 1, t.noise(), np.nan)
    t.leaking = ["z"]


def sum_of_two(t, noise):
    t.task = "regression"
    part = t.noise(2 * t.label().std())
    t.columns |= {"z": part, "w": t.y - part + t.noise(noise * t.y.std())}
    t.leaking = ["z", "w"]


def product_of_two(t, noise):
    t.task = "regression"
    part = np.exp(t.noise(0.7))
    t.columns |= {"z": part, "w": (t.label() + t.noise(noise * t.y.std())) / part}
    t.leaking = ["z", "w"]


def sorted_file(t, share):
    t.columns["z"] = np.argsort(np.argsort(t.flipped(share), kind="stable")) + 1.0
    t.leaking = ["z"]


def groups(t, effect, pair=False, traits=True):
    count = max(20, len(t) // int(t.rng.integers(4, 60 if traits else 12)))
    group = t.codes(count)
    t.latent = (t.latent + effect * t.rng.normal(size=count)[group]) / np.hypot(1, effect)
    for at in range(t.rng.integers(2, 6) if traits else 0):
        t.columns[f"t{at}"] = t.rng.normal(size=count)[group] + t.noise(t.rng.uniform(0.05, 0.4))
    side = int(np.ceil(np.sqrt(count)))
    halves = {"z": t.named(group // side), "w": t.named(group % side)}
    t.columns |= halves if pair else {"z": t.named(group)}
    t.honest_test = (t.rng.random(count) < 0.3)[group]


def drift(t, effect):
    days = int(t.rng.integers(60, 700))
    day = np.sort(t.codes(days))
    walk = t.rng.normal(size=days).cumsum()
    t.latent = (t.latent + effect * ((walk - walk.mean()) / walk.std())[day]) / np.hypot(1, effect)
    t.columns["z"] = (np.datetime64("2021-03-01") + day).astype("datetime64[us]")
    t.honest_test = day >= np.quantile(day, 0.7)


def copies(t, share, jitter=0.0):
    originals = int(len(t) * (1 - share))
    source = np.r_[np.arange(originals), t.codes(originals)[originals:]]
    t.columns = {name: v[source] + t.noise(jitter) for name, v in t.columns.items()}
    t.latent = t.latent[source]
    t.honest_test = (t.rng.random(len(t)) < 0.3)[source]


def other_units(t, factor):
    t.is_test = t.rng.random(len(t)) < 0.2
    z = t.rng.gamma(t.rng.uniform(2, 40), 5, len(t))
    t.columns["z"] = np.where(t.is_test, z * factor if factor else (z - z.mean()) / z.std(), z)


def categories(t, levels):
    for name in "zw":
        codes = t.codes(levels)
        t.latent = t.latent + t.rng.uniform(0.3, 0.9) * t.rng.normal(size=levels)[codes]
        t.columns[name] = t.named(codes)


def strong_predictor(t, weight):
    t.columns["z"] = t.noise()
    t.latent = (t.latent + weight * t.columns["z"]) / np.hypot(1, weight)


def formula(t, noise):
    total = sum(t.rng.uniform(0.3, 2) * values for values in t.columns.values())
    t.latent = total / total.std() + t.noise(noise)


def idle_date_and_id(t, _):
    drift(t, 0)
    t.columns["w"] = t.rng.permutation(len(t)) + 1.0


def few_values(t, levels):
    t.columns = {
        f"d{at}": np.clip(v + 1, 0, levels - 1).round()
        for at, v in enumerate(list(t.columns.values())[:6])
    }


def split_honestly(plant):
    def planted(t, effect):
        plant(t, effect)
        t.is_test = t.honest_test

    return planted


LEAKS = {
    "target + noise": ("target-leak", noisy_copy, [0, 0.15, 0.3, 0.6]),
    "target recoded, share redrawn": ("target-leak", coded_copy, [0, 0.03, 0.08]),
    "missingness, share redrawn": ("target-leak", missingness, [0, 0.03, 0.08]),
    "sum of two + noise": ("target-leak", sum_of_two, [0, 0.2]),
    "product of two + noise": ("target-leak", product_of_two, [0, 0.2]),
    "row number, share unsorted": ("target-leak", sorted_file, [0, 0.04]),
    "groups, effect": ("shared-groups", groups, [0.3, 0.7, 1.5]),
    "groups in two columns, effect": ("shared-groups", partial(groups, pair=True), [0.7, 1.5]),
    "groups without traits, effect": ("shared-groups", partial(groups, traits=False), [0.7, 1.5]),
    "drift in time, effect": ("time-order", drift, [0.3, 0.7, 1.5]),
    "copied rows, share": ("duplicate-rows", copies, [0.05, 0.15, 0.4]),
    "nearly copied rows, share": ("near-duplicates", lambda t, s: copies(t, s, 0.002), [0.15, 0.4]),
    "other units, factor (0: standardised)": ("scale-mismatch", other_units, [2.54, 100, 0]),
}  # fmt: skip
CLEAN = {
    "plain": (lambda t, _: None, [0, 0]),
    "categories with effects, levels": (categories, [6, 20, 50]),
    "strong honest predictor, weight": (strong_predictor, [1, 1.5, 2.5]),
    "formula of all columns + noise": (formula, [0.01, 0.2]),
    "idle date and shuffled id": (idle_date_and_id, [0]),
    "coincidences among few values": (few_values, [2, 4]),
    "groups without effect": (groups, [0]),
    "groups, split apart, effect": (split_honestly(groups), [1.5]),
    "drift, split by time, effect": (split_honestly(drift), [1.5]),
}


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
    parser.add_argument("--tables", type=int, default=10, help="tables for each row of the report")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="kinds whose name has this text")
    with threadpool_limits(1):
        for report in (leak_rates, clean_rates):
            report(**vars(parser.parse_args()))
