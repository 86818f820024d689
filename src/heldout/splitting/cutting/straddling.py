"""Groups and copies that span a cut in time: each keeps one period, and loses its other rows."""

import numpy as np

from heldout.numeric import Floats, Positions
from heldout.splitting.rows.codes import (
    Codes,
    Counts,
    Keys,
    consecutive,
    highest_levels,
    lowest_keys,
    span,
)
from heldout.splitting.rows.strata import cross_tally
from heldout.tables.hashing import mix

GAP = -1
"""The period of a row that is in none."""

_HALVINGS = 24


def keep_whole(
    periods: Codes,
    keys: Keys,
    ties: Codes,
    shares: Floats,
    seed: int,
    reluctance: Codes | None = None,
) -> tuple[Codes, float]:
    """The periods with each unit left in one, and the worth of that: the size of the largest
    table whose `shares` they could fill. Units of higher `reluctance` are the last to be tested.
    """
    rows = _straddling_rows(periods, ties)
    settled = np.bincount(np.delete(periods, rows) - GAP, minlength=len(shares) + 1)[1:]
    if not len(rows):
        return periods, float((settled / shares).min())
    units, sizes = consecutive(ties[rows])
    held = cross_tally(units, periods[rows], (len(sizes), len(shares)))
    lots = mix(lowest_keys(keys, ties)[np.unique(ties[rows])], seed)
    queues = [np.lexsort((lots, -column / sizes)) for column in held.T]
    if reluctance is not None:
        worst = highest_levels(reluctance[rows], units)
        queues[-1] = queues[-1][np.argsort(worst[queues[-1]], kind="stable")]

    # Bisect for the largest table that every period can supply its share of.
    best, chosen, low, high = (-1.0, 0), np.zeros(0, np.intp), 0.0, float(len(periods))
    for _ in range(_HALVINGS):
        goal = (low + high) / 2
        homes = _homes(held, queues, shares * goal - settled)
        kept = settled + np.bincount(homes, held[np.arange(len(homes)), homes], len(shares))
        worth = float((kept / shares).min()), int(kept.sum())
        if worth > best:
            best, chosen = worth, homes
        low, high = (goal, high) if worth[0] >= goal else (low, goal)
    periods = periods.copy()
    periods[rows[periods[rows] != chosen[units]]] = GAP
    return periods, best[0]


def _straddling_rows(periods: Codes, ties: Codes) -> Positions:
    inside = periods != GAP
    one_period = np.zeros(span(ties), periods.dtype)
    one_period[ties[inside]] = periods[inside]
    straddles = np.zeros(len(one_period), bool)
    straddles[ties[inside & (one_period[ties] != periods)]] = True
    return np.flatnonzero(inside & straddles[ties])


def _homes(held: Counts, queues: list[Positions], needs: Floats) -> Positions:
    """From the last period back, each takes the units that lie most in it until it has enough."""
    homes = np.full(len(held), GAP)
    for period in range(len(queues) - 1, 0, -1):
        queue = queues[period]
        queue = queue[(homes[queue] == GAP) & (held[queue, period] > 0)]
        rows = held[queue, period]
        homes[queue[np.cumsum(rows) - rows < needs[period]]] = period
    return np.where(homes == GAP, (held > 0).argmax(axis=1), homes)
