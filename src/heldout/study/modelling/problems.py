"""What a search may see of a study: never a test row."""

import numpy as np
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.numeric import Array, Positions
from heldout.parts import OPEN_PARTS, Part
from heldout.results import to_stored
from heldout.selection.problem import Problem
from heldout.splitting.folds import cut_folds
from heldout.splitting.holdout import inner_holdout
from heldout.splitting.rows.index import stratum_columns
from heldout.splitting.rows.strata import strata_of
from heldout.splitting.rows.structure import Structure
from heldout.study.data.rows import Rows
from heldout.study.storage import events
from heldout.study.storage.files import digest
from heldout.study.storage.marks import Bytes, in_parts
from heldout.study.storage.state import State

FOLDS_BELOW_ROWS = 50_000
_HELD_OUT_OF_TRAINING = 0.1


def problem_of(rows: Rows, folds: int | None = None, *, choosing: bool = True) -> Problem:
    """`folds` overrides the study's. A refit chooses nothing, and so needs no folds."""
    if rows.setup.images:
        raise InputError(
            "heldout has no learner for images. Train your own on `heldout export --out DIR`, "
            "then score it with `heldout validate` and `heldout test --predictions FILE`."
        )
    target, positions = rows.target, rows.ordered(in_parts(rows.marks, *OPEN_PARTS))
    labels, parts = rows.labels(positions), rows.parts[positions]
    if rows.setup.options.validation_from == "both":
        from_first = (rows.index["source"].gather(positions) == 0).fill_null(False).to_numpy()
        parts[from_first & (parts == Part.VALIDATION)] = Part.TRAIN_DEV
    structure = rows.structure.take(positions)
    strata = strata_of(
        labels, target, [one.gather(positions) for one in stratum_columns(rows.index)]
    )
    return Problem(
        features=rows.frame(positions, rows.features),
        labels=labels,
        target=target,
        structure=structure,
        parts=parts,
        folds=_folds(rows, structure, strata, parts, folds) if choosing else [],
        seed=rows.setup.options.seed,
    )


def problem_digest(problem: Problem, state: State) -> str:
    added = [event.values for event in state.all(events.Columns) if event.values]
    described = to_stored((problem.features.columns, added, problem.target, problem.seed))
    arrays: list[Array] = [
        problem.structure.keys,
        problem.parts,
        *(a for fold in problem.folds for a in fold),
    ]
    return digest(described, *(array.astype("<u8").tobytes() for array in arrays))


def is_folded(problem: Problem) -> bool:
    """Whether training rows have a say in the choice of the model."""
    return bool((problem.parts[problem.held] == Part.TRAIN).any())


def _folds(
    rows: Rows, structure: Structure, strata: Array, parts: Bytes, folds: int | None
) -> list[tuple[Positions, Positions]]:
    options = rows.setup.options if folds is None else replace(rows.setup.options, folds=folds)
    train, validation = (np.flatnonzero(parts == part) for part in (Part.TRAIN, Part.VALIDATION))
    is_asked = bool(options.folds) or options.scheme != "auto" or options.repeats > 1
    is_small = len(rows) < FOLDS_BELOW_ROWS
    by_default = options.folds is None and is_small and options.validation_from == "a"
    if len(validation) and not (is_asked or by_default):
        return [(train, validation)]
    pooled = np.flatnonzero(parts != Part.TRAIN_DEV)
    structure, strata = structure.take(pooled), strata[pooled]
    if is_asked or is_small:
        cuts = cut_folds(
            structure,
            strata,
            options.folds or None,
            options.seed,
            scheme=options.scheme,
            repeats=options.repeats,
            window=options.window,
        )
    else:
        cuts = [inner_holdout(structure, strata, _HELD_OUT_OF_TRAINING, options.seed)]
    return [(pooled[fit], pooled[held]) for fit, held in cuts]
