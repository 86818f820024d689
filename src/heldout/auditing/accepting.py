"""Findings that a user accepts, as `CODE` or `CODE:COLUMN`. They no longer block."""

from collections.abc import Sequence

from msgspec.structs import replace

from heldout.auditing.results import CODES, Finding
from heldout.errors import InputError, check_name, listed
from heldout.shell import option


def is_accepted(finding: Finding, accepted: set[str]) -> bool:
    return not accepted.isdisjoint(
        {finding.code, *(f"{finding.code}:{c}" for c in finding.columns)}
    )


def unblocked(findings: Sequence[Finding], accepted: set[str]) -> tuple[Finding, ...]:
    return tuple(
        replace(one, blocking=False, question=False) if is_accepted(one, accepted) else one
        for one in findings
    )


def check_accept(accept: Sequence[str], findings: Sequence[Finding]) -> None:
    for name in accept:
        code, _, column = name.partition(":")
        check_name("finding", code, CODES)
        columns = [one for finding in findings if finding.code == code for one in finding.columns]
        if column and columns and column not in columns:
            raise InputError(f"No {code} finding is about {column!r}, but about {listed(columns)}.")


def accept_options(findings: Sequence[Finding]) -> str:
    names = (f"{one.code}:{one.columns[0]}" if one.columns else one.code for one in findings)
    return option("--accept", dict.fromkeys(names))
