"""Check new rows against the training rows, before they are added or predicted.

No model is fitted, so this takes hundredths of a second and does not import scikit-learn.
"""

from collections.abc import Iterator

import polars as pl

from heldout.auditing.comparing.comparison import (
    Comparison,
    amount_findings,
    missing_findings,
    scale_findings,
    shift_finding,
)
from heldout.auditing.comparing.labels import class_counts, unknown_classes
from heldout.auditing.results import Finding
from heldout.errors import listed
from heldout.phrases import say
from heldout.tables.roles import Roles
from heldout.tables.target import Target


def check_batch(
    training: pl.DataFrame, new: pl.DataFrame, roles: Roles, target: Target | None
) -> list[Finding]:
    """What is amiss with a batch, the blocking findings first.

    Both frames are canonical, and a few thousand training rows are enough. If the batch has a
    target column, its classes, or the scale of its amounts, are checked too.
    """
    comparison = Comparison(training, new, roles, say("new rows"))
    findings = [*missing_findings(comparison), *_extra_findings(comparison)]
    if len(new) and target is not None and target.name in new.columns:
        findings += _label_findings(comparison, new[target.name], target)
    if len(new) and len(training):
        findings += scale_findings(comparison)
        plain = [name for name in comparison.columns if name not in comparison.rescaled]
        if gaps := comparison.shifted(plain):
            findings.append(shift_finding(gaps, comparison.where))
    return sorted(findings, key=lambda finding: not finding.blocking)


def _extra_findings(comparison: Comparison) -> Iterator[Finding]:
    had, has = set(comparison.old.columns), comparison.roles.features(comparison.new.columns)
    if extra := [name for name in has if name not in had]:
        yield Finding(
            code="extra-columns",
            blocking=False,
            message=say(
                "The new rows have {columns}, which the training rows lack and no model reads.",
                columns=listed(extra),
            ),
            fix=say("To make a column a feature, give it for all rows: heldout columns --add."),
            columns=tuple(extra),
        )


def _label_findings(comparison: Comparison, labels: pl.Series, target: Target) -> list[Finding]:
    if target.task != "regression":
        unknown = unknown_classes(class_counts(labels), target, comparison.where)
        return [unknown] if unknown else []
    return amount_findings(comparison, target.name)
