"""Cuts in time: never inside a timestamp, and with no label window across them."""

import math
from collections.abc import Sequence

import numpy as np

from heldout.numeric import Positions
from heldout.splitting.cutting.engine import TooFewUnitsError
from heldout.splitting.cutting.straddling import GAP, keep_whole
from heldout.splitting.rows.codes import Codes, Counts
from heldout.splitting.rows.structure import Structure, Times


def cut_in_time(
    structure: Structure, sizes: Counts, seed: int, reluctance: Codes | None = None
) -> Codes:
    """For each row, a position in `sizes` (oldest first, none of them zero), or GAP if purged."""
    assert structure.time is not None
    time, settled, ties = structure.time, structure.settled(), structure.ties()
    periods = _periods(time, settled, sizes)
    if ties is None:
        return periods
    shares = sizes / sizes.sum()
    parts, worth = keep_whole(periods, structure.keys, ties, shares, seed, reluctance)
    # Where groups last throughout, a part keeps its share of the time times its share of the
    # groups. The square roots of the sizes then waste the fewest rows.
    wasteful = not worth or np.count_nonzero(parts != periods) > len(parts) / 20
    for flatter in (np.sqrt(shares * np.sqrt(shares)), np.sqrt(shares)) if wasteful else ():
        periods = _periods(
            time, settled, (flatter * len(time) / math.fsum(flatter)).astype(np.int64)
        )
        tried = keep_whole(periods, structure.keys, ties, shares, seed, reluctance)
        if tried[1] > 1.02 * worth:
            parts, worth = tried
    if not worth:
        raise _too_entangled(len(sizes))
    return parts


def periods_from(time: Times, settled: Times, starts: Sequence[float]) -> Codes:
    """Each row's period, given when all but the first start; GAP if its label comes too late."""
    periods = np.zeros(len(time), np.int8)
    crosses = np.zeros(len(time), bool)
    for start in starts:
        later = time >= start
        periods += later
        crosses |= ~later & (settled >= start)
    periods[crosses] = GAP
    return periods


def time_folds(
    structure: Structure, count: int, seed: int, sliding: bool, window: float | None
) -> list[tuple[Positions, Positions]]:
    """Held-out periods that follow one another, each with earlier rows to train on."""
    assert structure.time is not None
    time, settled, ties = structure.time, structure.settled(), structure.ties()
    starts = _fold_starts(time, settled, count)
    folds: list[tuple[Positions, Positions]] = []
    first_rows = np.count_nonzero(settled < starts[0])
    for fold, start in enumerate(starts):
        periods = periods_from(time, settled, [start])
        if fold + 1 < count:
            periods[time >= starts[fold + 1]] = GAP
        if sliding:
            past = np.sort(time[periods == 0])
            oldest = time < past[-first_rows] if window is None else time <= past[-1] - window
            periods[oldest] = GAP
        if ties is not None:
            rows = np.bincount(periods[periods != GAP], minlength=2)
            periods, worth = keep_whole(
                periods, structure.keys, ties, rows / sum(rows), seed + fold
            )
            if not worth:
                raise _too_entangled(2)
        folds.append((np.flatnonzero(periods == 0), np.flatnonzero(periods == 1)))
    return folds


def _too_entangled(parts: int) -> TooFewUnitsError:
    return TooFewUnitsError(
        f"Too few groups: {parts} periods cannot each have groups (or sets of copies) of their "
        "own. If the model will meet the same groups again, say --known-groups; otherwise add "
        "groups, or ask for fewer parts or folds."
    )


def _periods(time: Times, settled: Times, sizes: Counts) -> Codes:
    earliest = _earliest_starts(time, settled, len(sizes))
    periods = periods_from(time, settled, _starts(time, settled, sizes, earliest))
    purged = np.count_nonzero(periods == GAP)
    if purged <= sizes[0] / 4:
        return periods
    # Training pays for a small purge alone. A large one is shared.
    shrunk = sizes * (len(time) - purged) // len(time)
    return periods_from(time, settled, _starts(time, settled, shrunk, earliest))


def _starts(time: Times, settled: Times, sizes: Counts, earliest: list[float]) -> list[float]:
    """From the last period back, so that each held-out one has its size after the purge."""
    starts: list[float] = []
    for size, least in zip(sizes[:0:-1], earliest[::-1], strict=True):
        left = time[settled < starts[0]] if starts else time
        starts.insert(0, max(least, _nearest_start(left, len(left) - size)))
    return starts


def _nearest_start(time: Times, before: int) -> float:
    """The timestamp that has most nearly this many rows before it."""
    position = min(max(before, 0), len(time) - 1)
    stamp: float = np.partition(time, position)[position]
    later = time > stamp
    too_few, too_many = np.count_nonzero(time < stamp), len(time) - np.count_nonzero(later)
    if before - too_few > too_many - before and later.any():
        stamp = time[later].min()
    return stamp


def _earliest_starts(time: Times, settled: Times, parts: int) -> list[float]:
    """The soonest that each later period can start, if every earlier one is to keep a row."""
    starts: list[float] = []
    later = np.ones(len(time), bool)
    for _ in range(parts - 1):
        later = time > (settled[later] if starts else settled).min() if len(time) else later
        if not later.any():
            raise _too_short(time, settled, f"{parts} parts")
        starts.append(time[later].min())
    return starts


def _fold_starts(time: Times, settled: Times, count: int) -> list[float]:
    ordered = np.sort(time)
    stamps = np.unique(ordered[ordered > settled.min()]) if len(time) else ordered
    if len(stamps) < count:
        raise _too_short(time, settled, f"{count:,} folds")
    # The first training period is as long as a fold after its purge.
    purged = np.searchsorted(ordered, stamps[0]) - np.searchsorted(ordered, ordered[0], "right")
    starts, position = [], -1
    for fold in range(count):
        before = purged + (len(time) - purged) * (fold + 1) // (count + 1)
        nearest = int(np.searchsorted(stamps, _nearest_start(ordered, before)))
        position = min(max(nearest, position + 1), len(stamps) - count + fold)
        starts.append(stamps[position])
    return starts


def _too_short(time: Times, settled: Times, asked: str) -> TooFewUnitsError:
    if (settled > time).any():
        return TooFewUnitsError(
            f"The times span too little for {asked}: once the rows whose label comes after a cut "
            "are purged, one is empty. Check the horizon and embargo, or ask for fewer."
        )
    return TooFewUnitsError(
        f"Too few different times for {asked}: there are {len(np.unique(time)):,}, and no cut "
        "may fall inside one. Use a finer --time column, or ask for fewer."
    )
