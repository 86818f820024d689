"""Rows, texts or images that are in two parts but for rounding, rewording or resizing."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from heldout.auditing.checks.duplicate_rows import exact_copies
from heldout.auditing.copies import Copies, copies_finding
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.parts import Part
from heldout.phrases import say
from heldout.similarity.links import near_links
from heldout.similarity.pairs import Pairs, across, chosen
from heldout.splitting.codes import PartCodes


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if not inquiry.subject.features:
        return inquiry.skip(say("there is no feature to compare."))
    subject = inquiry.subject
    # One search of all parts together is what a split makes, so that its fix cures the finding.
    frames = [subject.shared(part, inquiry.content) for part in subject.present]
    links = near_links(pl.concat(frames), subject.image_column)
    parts = np.repeat(np.array(subject.present, np.uint8), [len(frame) for frame in frames])
    found = [_near_copies(inquiry, links, parts, *pair) for pair in subject.pairs]
    if finding := copies_finding(inquiry, "near-duplicates", found):
        yield finding
    return None


def _near_copies(
    inquiry: Inquiry, links: Pairs, parts: PartCodes, early: Part, late: Part
) -> Copies:
    """`links` are between rows of all parts, and `parts` says which each row is in."""
    inside = (parts == early) | (parts == late)
    first, second = chosen(links, inside[links[0]] & inside[links[1]])
    place, sizes = np.cumsum(inside) - 1, (len(inquiry.subject.parts[at]) for at in (early, late))
    twins, rows = across((place[first], place[second]), *sizes)
    exact = exact_copies(inquiry, early, late).rows if len(rows) else rows
    return Copies(early, late, *chosen((twins, rows), ~np.isin(rows, exact)))
