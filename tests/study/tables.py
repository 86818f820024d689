"""Small tables with a real but noisy signal, and ways to answer for their rows."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from heldout.parts import Part
from heldout.study.data.ids import shown_ids
from heldout.study.data.rows import Rows
from heldout.study.storage.store import Store

QUICK = {"trials": 1, "learners": "linear", "workers": 1}


def customers(rows=300, seed=0, start=0):
    random = np.random.default_rng(seed)
    usage, price = random.normal(size=(2, rows)).round(4)
    return pl.DataFrame(
        {
            "id": [f"c{number:05}" for number in range(start, start + rows)],
            "usage": usage,
            "price": price,
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "churn": np.where(usage - price + 1.5 * random.normal(size=rows) > 0.7, "yes", "no"),
        }
    )


def daily(rows=300, seed=0, start=0):
    days = [datetime(2024, 1, 1) + timedelta(day) for day in range(start, start + rows)]
    return customers(rows, seed, start).with_columns(day=pl.Series(days))


def answers(ids, seed=0):
    """A predictions table of guesses."""
    guesses = np.random.default_rng(seed).choice(["yes", "no"], len(ids))
    return pl.DataFrame({ids.name: list(ids), "prediction": guesses})


def ids_by_part(study):
    """Read from the stored rows, so that nothing is marked as used."""
    store = Store(study.folder)
    rows = Rows(store)
    return {str(part): set(shown_ids(rows, np.flatnonzero(rows.parts == part))) for part in Part}
