"""Random tables for every mode of splitting, and a plain restatement of the invariants."""

import itertools

import numpy as np
import polars as pl
from hypothesis import strategies as st

from heldout.splitting.api import split

HELD = ("train", "train_dev", "validation", "test")


def table(rows, seed, groups=12, times=30):
    """Rows told apart by `row`, with a copy for about one in eight."""
    random = np.random.default_rng(seed)
    origin = np.where(random.random(rows) < 0.12, random.integers(0, rows, rows), np.arange(rows))
    time = random.integers(0, times, rows)
    return pl.DataFrame(
        {
            "row": np.arange(rows),
            "x": random.normal(size=rows)[origin],
            "y": random.permutation(np.resize([0, 0, 0, 1, 1, 2], rows)),
            "amount": random.normal(size=rows),
            "site": random.choice(["north", "south", "east"], rows),
            "g": (random.random(rows) ** 2 * groups).astype(int),
            "h": random.integers(0, 12 * rows, rows),
            "t": time,
            "known": time + random.integers(0, 3, rows),
        }
    )


@st.composite
def modes(draw, timed=None):
    """Keyword arguments of `split` for such a table. Only `x` is a feature."""
    mode = {
        "target": draw(st.sampled_from(["y", "y", "amount", None])),
        "group": draw(st.sampled_from([None, None, "g", ["g", "h"], "g+site"])),
        "stratify": draw(st.sampled_from([None, None, "site"])),
        "duplicates": draw(st.sampled_from(["together", "apart"])),
        "sizes": draw(st.sampled_from([None, (0.8, 0.2), (0.5, 0.2, 0.3)])),
        "seed": draw(st.integers(0, 2**32)),
    }
    mode["known_groups"] = bool(mode["group"]) and draw(st.sampled_from([False, False, True]))
    if draw(st.booleans()) if timed is None else timed:
        mode |= {"time": "t", "embargo": draw(st.sampled_from([None, 1]))}
        mode |= draw(st.sampled_from([{}, {"horizon": 2}, {"label_time": "known"}]))
    others = {"row", "y", "amount", "site", "g", "h", "t", "known"} - {mode["target"]}
    return mode | {"drop": sorted(others)}


def part_names(frame, rows=None, **mode):
    parts = split(frame, **mode)
    names = np.full((rows or len(frame)) + len(mode.get("test_data", ())), "", object)
    for name in (*HELD, "purged", "pending"):
        assert not names[getattr(parts, name)].any()
        names[getattr(parts, name)] = name
    assert all(names)
    return names


def assert_apart(frame, mode, sets):
    """No tie joins two of these sets of rows, and each is settled before the next begins."""
    keys = [mode["group"]] if isinstance(mode.get("group"), str) else mode.get("group") or []
    keys = [] if mode.get("known_groups") else [key.split("+") for key in keys]
    keys += [["x"]] if mode.get("duplicates") == "together" else []
    for first, second in itertools.combinations([frame[rows] for rows in sets if len(rows)], 2):
        assert not set(first["row"]) & set(second["row"])
        for key in keys:
            assert not set(first[key].rows()) & set(second[key].rows())
        if mode.get("time"):
            known = first[mode.get("label_time", "t")].max() + mode.get("horizon", 0)
            assert known + (mode.get("embargo") or 0) < second["t"].min()


def rows_of(names):
    return [np.flatnonzero(names == name) for name in HELD]
