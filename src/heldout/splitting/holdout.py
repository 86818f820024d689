"""Train, validation and test, from one source or two."""

from dataclasses import dataclass

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.splitting.cutting.engine import TooFewUnitsError, check_enough, share_out
from heldout.splitting.cutting.straddling import GAP
from heldout.splitting.cutting.time_cuts import cut_in_time
from heldout.splitting.options import SplitOptions
from heldout.splitting.rows.codes import Codes, Counts, PartCodes, highest_levels, set_count, span
from heldout.splitting.rows.strata import cross_tally
from heldout.splitting.rows.structure import Structure
from heldout.splitting.sizes import default_size, planned_sizes, two_way

_THREE = (Part.TRAIN, Part.VALIDATION, Part.TEST)
# Added to the seed, so that a cut inside another does not follow the same order of rows.
_INNER = 2**40


@dataclass(frozen=True)
class Assignment:
    """Each row's part, the sizes that were aimed at, and why those."""

    parts: PartCodes
    planned: dict[Part, int]
    why: Phrase


def assign_parts(
    structure: Structure,
    strata: Codes,
    options: SplitOptions,
    *,
    rarest: int | None = None,
    not_for_test: Codes | None = None,
) -> Assignment:
    """Split rows that all have a label. `rarest` counts the rows of the rarest class.

    The test is drawn from units without a `not_for_test` row as far as they go. That may be a
    mask, or levels of which the lowest are taken first.
    """
    if structure.source is not None:
        return _two_sources(structure, strata, options, not_for_test)
    if options.validation_from != "a":
        raise InputError("--validation-from chooses between two sources: name one in --test-data.")
    groups = None if structure.groups is None else set_count(structure.groups)
    sizes, why = planned_sizes(len(structure), options.sizes, rarest, groups)
    planned = dict(zip(_THREE, sizes.tolist(), strict=True))
    return Assignment(_cut(structure, strata, planned, options.seed, not_for_test), planned, why)


def inner_holdout(
    structure: Structure, strata: Codes, share: float, seed: int
) -> tuple[Positions, Positions]:
    """Rows to fit on, and about `share` of the rows to stop on, obeying groups, copies and time.

    If the rows cannot be cut in two, all of them fit and none stop.
    """
    planned = dict(zip(_THREE, two_way(len(structure), share).tolist(), strict=False))
    try:
        parts = _cut(structure, strata, planned, seed + _INNER)
    except TooFewUnitsError:
        return np.arange(len(structure)), np.arange(0)
    return np.flatnonzero(parts == Part.TRAIN.value), np.flatnonzero(parts == Part.VALIDATION.value)


def _cut(
    structure: Structure,
    strata: Codes,
    planned: dict[Part, int],
    seed: int,
    not_for_test: Codes | None = None,
) -> PartCodes:
    """`planned` lists the parts from the earliest to the latest."""
    names, sizes = np.array(list(planned), np.uint8), np.array(list(planned.values()))
    if structure.time is not None:
        periods = cut_in_time(structure, sizes[sizes > 0], seed, not_for_test)
        return np.where(periods == GAP, np.uint8(Part.PURGED), names[sizes > 0][periods])
    if not_for_test is not None and not_for_test.any():
        positions = _test_first(structure, strata, sizes, seed, not_for_test)
    else:
        positions = share_out(structure, strata, sizes, seed)
    return positions if (names == np.arange(len(names))).all() else names[positions]


def _test_first(
    structure: Structure, strata: Codes, sizes: Counts, seed: int, levels: Codes
) -> PartCodes:
    """Fill the last part from the lowest levels, then share out the rest."""
    ties = structure.ties()
    check_enough(structure, ties, int(np.count_nonzero(sizes)), "parts")
    levels = levels.astype(np.int64) if ties is None else highest_levels(levels, ties)[ties]
    last_needed = np.searchsorted(np.cumsum(np.bincount(levels)), sizes[-1])
    drawn, tested = levels == last_needed, (levels < last_needed).astype(np.uint8)
    placed = cross_tally(strata[~drawn], tested[~drawn], (span(strata), 2))
    halves = np.array([sizes[:-1].sum(), sizes[-1]])
    tested[drawn] = share_out(structure.take(drawn), strata[drawn], halves, seed, placed=placed)
    parts, rest = np.full(len(levels), len(sizes) - 1, np.uint8), tested == 0
    parts[rest] = 0
    if len(sizes) > 2 and sizes[1]:
        others = two_way(int(rest.sum()), sizes[1] / halves[0])
        parts[rest] = share_out(structure.take(rest), strata[rest], others, seed)
    return parts


def _two_sources(
    structure: Structure, strata: Codes, options: SplitOptions, not_for_test: Codes | None
) -> Assignment:
    in_b = np.asarray(structure.source == 1)
    if in_b.all() or not in_b.any():
        raise InputError("One of the two sources has no row with a label. Check --test-data.")
    *plans, why = _plans(int((~in_b).sum()), int(in_b.sum()), options)
    parts = np.empty(len(structure), np.uint8)
    planned: dict[Part, int] = {}
    for rows, plan in zip((~in_b, in_b), plans, strict=True):
        levels = not_for_test[rows] if not_for_test is not None and Part.TEST in plan else None
        if len(plan) > 1:
            parts[rows] = _cut(structure.take(rows), strata[rows], plan, options.seed, levels)
        else:
            parts[rows] = next(iter(plan))
        planned |= {part: planned.get(part, 0) + size for part, size in plan.items()}
    if structure.time is not None and structure.time[~in_b].max() <= structure.time[in_b].min():
        parts[~in_b & (structure.settled() >= structure.time[in_b].min())] = Part.PURGED
        if not (parts == Part.TRAIN.value).any():
            raise InputError("No training label is known before --test-data starts: check --time.")
    return Assignment(parts, planned, why)


def _plans(
    a: int, b: int, options: SplitOptions
) -> tuple[dict[Part, int], dict[Part, int], Phrase]:
    """The sizes for the first source and for the second."""
    share_a, share_b = default_size(a)[0] / max(a, 1), 0.5
    if options.sizes is not None:
        train, validation, test = planned_sizes(a + b, options.sizes)[0].tolist()
        if not validation:
            if options.validation_from != "a":
                raise InputError("--validation-from needs a validation size above zero in --sizes.")
            why = say("The first source trains, and the second is the test.")
            return {Part.TRAIN: a}, {Part.TEST: b}, why
        # Counts that fit the sources are met exactly: each source gives what it has to spare.
        from_a = validation if options.validation_from == "a" else max(a - train, 0)
        share_a = from_a / (train + from_a) if from_a else share_a
        share_b = 1 - test / b if test < b else validation / (validation + test)
    kept_a, held_a = two_way(a, share_a).tolist()
    kept_b, held_b = two_way(b, share_b).tolist()
    plan_b = {Part.VALIDATION: held_b, Part.TEST: kept_b}
    if options.validation_from == "b":
        why = say("The second source gives validation and test; train_dev comes from the first.")
        return {Part.TRAIN: kept_a, Part.TRAIN_DEV: held_a}, plan_b, why
    plan_a = {Part.TRAIN: kept_a, Part.VALIDATION: held_a}
    if options.validation_from == "both":
        return plan_a, plan_b, say("Both sources give validation rows; the second gives the test.")
    return plan_a, {Part.TEST: b}, say("The second source is the test; the first gives the rest.")
