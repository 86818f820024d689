"""What may be said of each part, sealed or not: its size, classes, groups and period."""

import numpy as np
import polars as pl

from heldout.parts import Part
from heldout.report.record import PartSummary
from heldout.study.data.rows import Rows
from heldout.study.screens import time_text
from heldout.study.storage.marks import Bytes, sitting_rows
from heldout.tables.labels import label_text
from heldout.tables.target import Target


def sitting_summary(rows: Rows) -> PartSummary | None:
    """Of the test rows that a test would score now."""
    parts = sitting_rows(rows.marks) * np.uint8(Part.TEST)
    return summarise(rows, parts).get("test")


def summarise(rows: Rows, parts: Bytes) -> dict[str, PartSummary]:
    roles, facts = rows.roles, {"rows": pl.len()}
    if roles.groups:
        facts["groups"] = pl.col("group_0").n_unique()
    if roles.time:
        facts |= {"first": pl.col("time").min(), "last": pl.col("time").max()}
    index = pl.concat([rows.scan_index(), pl.LazyFrame({"part": parts})], how="horizontal")
    classes = _class_counts(index, rows.setup.target)
    found = index.group_by("part").agg(**facts).sort("part").collect(engine="streaming")
    return {
        str(Part(one["part"])): PartSummary(
            rows=one["rows"],
            classes=classes.get(one["part"], {}),
            groups=one.get("groups"),
            first=time_text(one["first"]) if roles.time else None,
            last=time_text(one["last"]) if roles.time else None,
        )
        for one in found.iter_rows(named=True)
    }


def _class_counts(index: pl.LazyFrame, target: Target | None) -> dict[int, dict[str, int]]:
    """By part, with each class under the study's spelling of it."""
    classes: dict[int, dict[str, int]] = {}
    if target and target.classes:
        counts = index.group_by("part", "label").len().drop_nulls().collect(engine="streaming")
        spelt = {name.casefold(): name for name in target.classes}
        spelt |= {name: name for name in target.classes}
        for part, label, count in sorted(counts.with_columns(label_text(counts["label"])).rows()):
            name = spelt.get(label) or spelt.get(label.casefold(), label)
            own = classes.setdefault(part, {})
            own[name] = own.get(name, 0) + count
    return classes
