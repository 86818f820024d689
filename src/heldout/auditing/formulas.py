"""Find the two columns whose sum, difference, product or ratio follows the target most closely.

The correlation of every pair's formula with the target comes from a few matrix products, so
1,000 columns take a fraction of a second.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.auditing.distances import Floats, as_floats
from heldout.auditing.evidence import column, draw
from heldout.auditing.sample import Sample
from heldout.auditing.subject import Positions
from heldout.auditing.suspects import Screen

MOST_COLUMNS = 1500
_MOST_ROWS = 1500
_TRIED = 3
_TINY = 1e-12
_OPERATIONS = {"+": np.add, "−": np.subtract, "×": np.multiply, "÷": np.divide}
# Free weights fit many an honest pair well, so only a practically exact fit counts.
_EXACT = 1e-4


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, str]
    text: str
    values: Floats
    error: float


def best_formula(sample: Sample, screen: Screen, columns: Sequence[str]) -> Formula | None:
    names = [name for name in columns if column(sample.frame, name).dtype != pl.String][
        :MOST_COLUMNS
    ]
    if len(names) < 2:
        return None
    numbers = np.column_stack([as_floats(column(sample.frame, name)) for name in names])
    numbers[np.abs(numbers) > 1e60] = np.nan
    outcome = sample.labels.astype(float) if sample.classes <= 2 else _by_class(sample, numbers)
    rows = _telling_rows(outcome)
    found = []
    with np.errstate(all="ignore"):
        for sign, first, second in _promising(_filled(numbers[rows]), outcome[rows]):
            pair = names[first], names[second]
            text, values = _applied(sign, pair, numbers[:, [first, second]], outcome)
            values = np.where(np.isfinite(values), values, np.nan)
            found.append(Formula(pair, text, values, screen.error_of_numbers(values)))
    return min(found, key=lambda formula: formula.error, default=None)


def _applied(sign: str, pair: tuple[str, str], both: Floats, outcome: Floats) -> tuple[str, Floats]:
    if sign in _OPERATIONS:
        return f"{pair[0]!r} {sign} {pair[1]!r}", _OPERATIONS[sign](both[:, 0], both[:, 1])
    centred = _filled(both) - _filled(both).mean(axis=0)
    weights = np.linalg.lstsq(centred, outcome - outcome.mean(), rcond=None)[0]
    return f"{pair[0]!r} + {weights[1] / weights[0]:.3g} × {pair[1]!r}", both @ weights


def _promising(numbers: Floats, outcome: Floats) -> Iterator[tuple[str, int, int]]:
    outcome = outcome - outcome.mean()
    outcome /= np.sqrt(outcome @ outcome) + _TINY
    centred = numbers - numbers.mean(axis=0)
    cross, link = centred.T @ centred, centred.T @ outcome
    own = np.diag(cross)
    spread = np.add.outer(own, own)
    yield from _best("+", np.triu(np.add.outer(link, link) ** 2 / (spread + 2 * cross)))
    yield from _best("−", np.triu(np.subtract.outer(link, link) ** 2 / (spread - 2 * cross)))
    yield from _best("×", np.triu(_product_fit(numbers, numbers, outcome)))
    # Dividing by a column that is often zero would only mark those rows.
    divisible = (numbers != 0) & ((numbers == 0).mean(axis=0) < 0.05)
    inverse = np.divide(1, numbers, out=np.zeros_like(numbers), where=divisible)
    yield from _best("÷", _product_fit(numbers, inverse, outcome))
    weighted = np.outer(link**2, own)
    weighted = weighted + weighted.T - 2 * np.outer(link, link) * cross
    weighted /= np.outer(own, own) - cross**2
    yield from _best("weighted", np.triu(np.where(weighted > 1 - _EXACT, weighted, 0)))


def _product_fit(left: Floats, right: Floats, outcome: Floats) -> Floats:
    """The squared correlation of the outcome with each left column times each right one."""
    spread = (left**2).T @ right**2 - (left.T @ right) ** 2 / len(outcome)
    fit: Floats = ((left * outcome[:, None]).T @ right) ** 2 / spread
    return fit


def _best(sign: str, fit: Floats) -> Iterator[tuple[str, int, int]]:
    # A fit above 1 is rounding error, from a formula that is constant.
    fit = np.where(fit <= 1 + 1e-6, fit, 0)
    np.fill_diagonal(fit, 0)
    for _ in range(_TRIED):
        first, second = divmod(int(fit.argmax()), len(fit))
        if fit[first, second] > 0:
            fit[first, second] = 0
            yield sign, first, second


def _telling_rows(outcome: Floats) -> Positions:
    """A sample without the extremes, whose labels were drawn in and so follow no formula."""
    inner = np.flatnonzero((outcome > outcome.min()) & (outcome < outcome.max()))
    rows = inner if len(inner) > 0.9 * len(outcome) else np.arange(len(outcome))
    return rows[draw(len(rows), _MOST_ROWS)]


def _by_class(sample: Sample, numbers: Floats) -> Floats:
    """Classes as one number: their place along the direction in which they differ most."""
    filled = _filled(numbers)
    standard = (filled - filled.mean(axis=0)) / (filled.std(axis=0) + _TINY)
    sums = np.zeros((sample.classes, numbers.shape[1]))
    np.add.at(sums, sample.labels, standard)
    roots = np.sqrt(np.maximum(np.bincount(sample.labels, minlength=sample.classes), 1))
    places: Floats = np.linalg.svd(sums / roots[:, None], full_matrices=False)[0][:, 0] / roots
    return np.asarray(places[sample.labels])


def _filled(numbers: Floats) -> Floats:
    known = ~np.isnan(numbers)
    means = np.where(known, numbers, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, numbers, means)
