"""What a split says of itself, and what may be said of each part."""

import numpy as np
import polars as pl
from msgspec import Struct

from heldout.auditing.results import Finding
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.report.record import PartSummary
from heldout.splitting.tables import TableSplit
from heldout.study.marks import Bytes, sitting_rows
from heldout.study.results import SplitResult
from heldout.study.rows import Rows
from heldout.study.screens import time_text
from heldout.study.sittings import spent_by
from heldout.study.status import described, next_steps
from heldout.study.store import Store
from heldout.tables.labels import label_text
from heldout.tables.roles import Roles
from heldout.tables.target import Target


class Account(Struct, frozen=True):
    guesses: tuple[str, ...]
    """What was guessed about the file."""
    notes: tuple[Phrase, ...]
    findings: tuple[Finding, ...]


def account_of(split: TableSplit, guesses: list[str]) -> Account:
    notes, findings = [split.why, *split.notes], []
    if split.margin and split.margin.small:
        fix = say("Give the test a larger share (--sizes), or add data: see heldout plan.")
        findings.append(
            Finding(code="small-test", blocking=False, message=split.margin.message, fix=fix)
        )
    elif split.margin:
        notes.insert(1, split.margin.message)
    spellings = split.target.notes if split.target else ()
    return Account((*guesses, *spellings), tuple(notes), tuple(findings))


def split_result(store: Store) -> SplitResult:
    rows, state = Rows(store.files, store.state), store.state
    account = store.files.read_result(state.split.account, Account)
    spent = spent_by(state) if state.inherited else None
    return SplitResult(
        **described(store),
        details=summarise(rows.scan_index(), rows.parts, rows.roles, rows.setup.target),
        notes=(*account.guesses, *map(str, account.notes), *([str(spent)] if spent else [])),
        findings=account.findings,
        next=next_steps(store),
    )


def sitting_summary(rows: Rows) -> PartSummary | None:
    """Of the test rows that a test would score now."""
    parts = sitting_rows(rows.marks) * np.uint8(Part.TEST)
    return summarise(rows.scan_index(), parts, rows.roles, rows.setup.target).get("test")


def summarise(
    index: pl.LazyFrame, parts: Bytes, roles: Roles, target: Target | None
) -> dict[str, PartSummary]:
    facts = {"rows": pl.len()}
    if roles.groups:
        facts["groups"] = pl.col("group_0").n_unique()
    if roles.time:
        facts |= {"first": pl.col("time").min(), "last": pl.col("time").max()}
    rows = pl.concat([index, pl.LazyFrame({"part": parts})], how="horizontal")
    classes: dict[int, dict[str, int]] = {}
    if target and target.classes:
        counts = rows.group_by("part", "label").len().drop_nulls().collect(engine="streaming")
        spelt = {name.casefold(): name for name in target.classes}
        for part, name, count in sorted(counts.with_columns(label_text(counts["label"])).rows()):
            name = name if name in target.classes else spelt.get(name.casefold(), name)
            own = classes.setdefault(part, {})
            own[name] = own.get(name, 0) + count
    found = rows.group_by("part").agg(**facts).sort("part").collect(engine="streaming")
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
