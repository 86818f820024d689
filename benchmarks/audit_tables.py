"""The generated tables of audit_rates.py: each kind of leak, and what only looks like one."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from sklearn.datasets import make_classification, make_friedman1, make_regression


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


def uneven(t, count, skew=1.0):
    """Codes of which some are far commoner than others."""
    weights = np.exp(skew * t.rng.normal(size=count))
    return t.rng.choice(count, len(t), p=weights / weights.sum())


def add_effect(t, values, effect):
    t.latent = (t.latent + effect * (values - values.mean()) / values.std()) / np.hypot(1, effect)


def customers(t, effect, pair=False):
    """Uneven groups, each with an age, a sex and a plan that never change."""
    count = max(30, len(t) // int(t.rng.integers(5, 40)))
    group = uneven(t, count, 0.7)
    add_effect(t, t.rng.normal(size=count)[group], effect)
    for name, levels in {"t0": 50, "t1": 2, "t2": 4}.items():
        t.columns[name] = t.rng.integers(levels, size=count)[group] * 1.0
    halves = {"z": t.named(group % 9), "w": t.named(group // 9)}
    t.columns |= halves if pair else {"z": t.named(group)}
    t.honest_test = (t.rng.random(count) < 0.3)[group]


def recordings(t, effect):
    """A few dozen subjects, each of whom leaves a faint mark on every measurement."""
    count = int(t.rng.integers(15, 60))
    group = t.codes(count)
    add_effect(t, t.rng.normal(size=count)[group], effect)
    t.columns = {name: v + 0.7 * t.rng.normal(size=count)[group] for name, v in t.columns.items()}
    t.columns["z"] = t.named(group)
    t.honest_test = t.rng.permutation(count)[group] < 0.3 * count


def regimes(t, effect):
    """Months such as 202403, in no order, over which one feature's weight wanders."""
    month = t.codes(int(t.rng.integers(18, 60)))
    walk = t.rng.normal(size=60).cumsum()[month]
    add_effect(t, (walk - walk.mean()) * t.columns["x1"], effect)
    t.columns["z"] = 202001.0 + month // 12 * 100 + month % 12
    t.honest_test = month >= np.quantile(month, 0.7)


def oversampled(t, times):
    """The rare class, repeated before the split."""
    t.task = "binary"
    rare = np.flatnonzero(t.label() == 1)
    source = np.r_[np.arange(len(t)), np.tile(rare, times)]
    t.honest_test = (t.rng.random(len(t)) < 0.3)[source]
    t.columns = {name: v[source] for name, v in t.columns.items()}
    t.latent, t.y = t.latent[source], t.y[source]


def uneven_category(t, levels):
    codes = uneven(t, levels, 1.2)
    add_effect(t, t.rng.normal(size=levels)[codes], t.rng.uniform(0.4, 1.2))
    t.columns["z"] = t.named(codes)


def towns(t, levels):
    """An uneven category that lies within a region, and moves a price."""
    codes = uneven(t, levels, 1.2)
    add_effect(t, t.rng.normal(size=levels)[codes], t.rng.uniform(0.4, 1.2))
    price = t.rng.normal(size=levels)[codes] + t.noise()
    t.columns |= {"z": t.named(codes), "w": t.named(codes % 5), "t0": price}


def counts(t, scale):
    """Whole numbers with many values, such as an age or an amount."""
    t.columns = {f"n{name}": (scale * np.exp(0.5 * v)).round() for name, v in t.columns.items()}


def survey(t, levels):
    t.columns = {
        name: t.named(np.digitize(v, np.linspace(-2, 2, levels - 1)))
        for name, v in t.columns.items()
        if name not in ("x2", "x3", "x4")
    }


def from_scikit_learn(t, maker):
    settings = {"n_samples": len(t), "random_state": int(t.rng.integers(2**31))}
    if maker == "classification":
        informative = int(t.rng.integers(2, 8))
        x, t.y = make_classification(
            n_informative=informative, class_sep=t.rng.uniform(0.5, 1.5), **settings
        )
    elif maker == "regression":
        informative = int(t.rng.integers(3, 11))
        x, t.y = make_regression(
            n_features=12, n_informative=informative, noise=t.rng.uniform(0, 30), **settings
        )
    else:
        x, t.y = make_friedman1(noise=1, **settings)
    t.task = "binary" if maker == "classification" else "regression"
    t.columns = {f"f{at}": v for at, v in enumerate(x.T)}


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
    "uneven groups with fixed traits, effect": ("shared-groups", customers, [0.5, 1]),
    "the same in two columns, effect": ("shared-groups", partial(customers, pair=True), [1]),
    "few groups with faint traits, effect": ("shared-groups", recordings, [0.5, 1]),
    "drift in a weight, effect": ("time-order", regimes, [1]),
    "drift in time, effect": ("time-order", drift, [0.3, 0.7, 1.5]),
    "copied rows, share": ("duplicate-rows", copies, [0.05, 0.15, 0.4]),
    "rare class repeated, times": ("duplicate-rows", oversampled, [2]),
    "nearly copied rows, share": ("near-duplicates", lambda t, s: copies(t, s, 0.002), [0.15, 0.4]),
    "other units, factor (0: standardised)": ("scale-mismatch", other_units, [2.54, 100, 0]),
}  # fmt: skip
CLEAN = {
    "plain": (lambda t, _: None, [0, 0]),
    "categories with effects, levels": (categories, [6, 20, 50]),
    "uneven category, levels": (uneven_category, [30, 100]),
    "uneven category with traits, levels": (towns, [15, 40]),
    "whole numbers, scale": (counts, [10, 300]),
    "categories only, levels": (survey, [7]),
    "scikit-learn's make_": (from_scikit_learn, ["classification", "regression", "friedman1"]),
    "strong honest predictor, weight": (strong_predictor, [1, 1.5, 2.5]),
    "formula of all columns + noise": (formula, [0.01, 0.2]),
    "idle date and shuffled id": (idle_date_and_id, [0]),
    "coincidences among few values": (few_values, [2, 4]),
    "groups without effect": (groups, [0]),
    "groups, split apart, effect": (split_honestly(groups), [1.5]),
    "drift, split by time, effect": (split_honestly(drift), [1.5]),
}
