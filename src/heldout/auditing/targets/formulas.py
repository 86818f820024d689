"""Find the two columns whose sum, difference, product or ratio follows the target most closely.

The correlation of every pair's formula with the target comes from a few matrix products, so
1,000 columns take a fraction of a second.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from heldout.auditing.columns import as_lines, draw, standardised
from heldout.auditing.costs.sample import Sample
from heldout.auditing.targets.trial import Giveaway
from heldout.numeric import Floats, Positions

MOST_COLUMNS = 1500
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 1500, 500, 300_000
_TRIED = 3
_TINY = 1e-12
_OPERATIONS = {"+": np.add, "−": np.subtract, "×": np.multiply, "÷": np.divide}
# Free weights fit many an honest pair well, so only a practically exact fit counts.
_EXACT = 1e-4
_WEAK_ALONE = 0.4
_UNRELATED = 0.12

_Match = tuple[str, float, int, int]
"""An operation, its squared correlation with the target, and its two columns."""


def best_formula(sample: Sample, columns: Sequence[str]) -> Giveaway | None:
    numeric = [name for name in columns if sample.frame[name].dtype != pl.String]
    if len(names := sample.strongest(numeric, MOST_COLUMNS)) < 2:
        return None
    numbers = as_lines(sample.frame, names).T
    numbers[np.abs(numbers) > 1e60] = np.nan
    with np.errstate(all="ignore"):
        found = [
            _formula(sample, names, numbers, outcome, match)
            for outcome in _outcomes(sample, numbers)
            for match in _promising(numbers, outcome)
        ]
    return min(found, key=lambda formula: formula.error, default=None)


def _formula(
    sample: Sample, names: Sequence[str], numbers: Floats, outcome: Floats, match: _Match
) -> Giveaway:
    sign, fit, first, second = match
    pair, both = (names[first], names[second]), numbers[:, [first, second]]
    text, values = _applied(sign, pair, both, outcome)
    values = np.where(np.isfinite(values), values, np.nan)
    exact = fit >= 1 - _EXACT
    # In a small table the screen's bins are too coarse to show that a formula is exact.
    needs_both = min(sample.errors[name] for name in pair) > _WEAK_ALONE
    error = 0.0 if exact and needs_both else float(sample.screen.of_numbers(values[None])[0])
    # Pieces of a target are related to each other, or else they make it up exactly.
    causal = not exact and _unrelated(both)
    return Giveaway(pair, text, pl.Series(values, nan_to_null=True), error, like_causes=causal)


def _outcomes(sample: Sample, numbers: Floats) -> Iterator[Floats]:
    """The target as one number. Classes such as grades may have one of their own too."""
    if sample.classes <= 2:
        yield sample.labels.astype(float)
        return
    yield _by_class(sample, numbers)
    grades = pl.Series(sample.target.classes).cast(pl.Float64, strict=False)
    if not grades.has_nulls():
        yield grades.to_numpy()[sample.labels]


def _unrelated(both: Floats) -> bool:
    """Whether neither the order nor the size of one column's values follows the other's."""
    ranks = np.array([pl.Series(line).rank().to_numpy() for line in _filled(both).T]).T
    readings = standardised(np.hstack([ranks, np.abs(standardised(ranks))]))
    links = readings[:, ::2].T @ readings[:, 1::2] / len(both)
    return bool(np.abs(links).max() < max(_UNRELATED, 3 / np.sqrt(len(both))))


def _applied(sign: str, pair: tuple[str, str], both: Floats, outcome: Floats) -> tuple[str, Floats]:
    if sign in _OPERATIONS:
        return f"{pair[0]!r} {sign} {pair[1]!r}", _OPERATIONS[sign](both[:, 0], both[:, 1])
    centred = _filled(both) - _filled(both).mean(axis=0)
    weights = np.linalg.lstsq(centred, outcome - outcome.mean(), rcond=None)[0]
    return f"{pair[0]!r} + {weights[1] / weights[0]:.3g} × {pair[1]!r}", both @ weights


def _promising(numbers: Floats, outcome: Floats) -> Iterator[_Match]:
    rows = _telling_rows(outcome, numbers.shape[1])
    numbers, outcome = _filled(numbers[rows]), outcome[rows] - outcome[rows].mean()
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


def _best(sign: str, fit: Floats) -> Iterator[_Match]:
    # A fit above 1 is rounding error, from a formula that is constant.
    fit = np.where(fit <= 1 + 1e-6, fit, 0)
    np.fill_diagonal(fit, 0)
    for _ in range(_TRIED):
        first, second = divmod(int(fit.argmax()), len(fit))
        if fit[first, second] > 0:
            yield sign, float(fit[first, second]), first, second
            fit[first, second] = 0


def _telling_rows(outcome: Floats, columns: int) -> Positions:
    """A sample without the extremes, whose labels were drawn in and so follow no formula."""
    inner = np.flatnonzero((outcome > outcome.min()) & (outcome < outcome.max()))
    rows = inner if len(inner) > 0.9 * len(outcome) else np.arange(len(outcome))
    return draw(rows, int(np.clip(_MOST_CELLS // columns, _FEWEST_ROWS, _MOST_ROWS)))


def _by_class(sample: Sample, numbers: Floats) -> Floats:
    """Classes as one number: their place along the direction in which they differ most."""
    sums = np.zeros((sample.classes, numbers.shape[1]))
    np.add.at(sums, sample.labels, standardised(_filled(numbers)))
    roots = np.sqrt(np.maximum(np.bincount(sample.labels, minlength=sample.classes), 1))
    places: Floats = np.linalg.svd(sums / roots[:, None], full_matrices=False)[0][:, 0] / roots
    return np.asarray(places[sample.labels])


def _filled(numbers: Floats) -> Floats:
    known = ~np.isnan(numbers)
    means = np.where(known, numbers, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, numbers, means)
