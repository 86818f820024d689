"""One audit in progress: what every check is given, and what they share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from heldout.auditing.comparison import COMPARED_ROWS, Comparison
from heldout.auditing.evidence import at_most, column, draw
from heldout.auditing.labels import as_trained, class_counts, has_label, known_labels
from heldout.auditing.results import Finding, Limit
from heldout.auditing.sample import Sample, codes_of, key_codes, key_hashes, tamed
from heldout.auditing.subject import Positions, Subject
from heldout.auditing.suspects import is_naming, is_numbering
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.similarity.coincidence import real_copies
from heldout.similarity.fingerprints import fingerprints
from heldout.splitting.codes import connect
from heldout.splitting.structure import Structure
from heldout.tables.hashing import mix
from heldout.tables.names import cols
from heldout.tables.target import Target

Key = tuple[str, ...]

SAMPLE_ROWS = 6000
_FEWEST_ROWS = 20
_ROWS_OF_A_RARE_CLASS = 300
_FEWEST_GROUPS = 10
_GROUPS_IN_A_SAMPLE = 300
_THUMBNAIL_SIDE = 7


@dataclass
class Inquiry:
    """`check` is the code of the check that is running.

    `leaks` are the columns found to give the target away. Later checks price without them,
    since one leak hides the cost of the next.
    """

    subject: Subject
    check: str = ""
    findings: list[Finding] = field(default_factory=list)
    leaks: set[str] = field(default_factory=set)
    skipped: list[Limit] = field(default_factory=list)
    sampled: list[Limit] = field(default_factory=list)

    def skip(self, reason: Phrase) -> None:
        self.skipped.append(Limit(self.check, reason))

    def note_sampling(self, reason: Phrase) -> None:
        if (limit := Limit(self.check, reason)) not in self.sampled:
            self.sampled.append(limit)

    @cached_property
    def target(self) -> Target | None:
        """The target as the training rows know it."""
        if self.subject.target is None or not self.subject.labelled(Part.TRAIN):
            return None
        name = self.subject.target.name
        return as_trained(self.subject.target, self.subject.parts[Part.TRAIN][name])

    def labels(self, part: Part) -> NDArray[Any]:
        assert self.target is not None
        return known_labels(self.subject.parts[part][self.target.name], self.target)

    def class_counts(self, part: Part) -> Mapping[str, int] | None:
        """The rows of each label. That much may be known even of a sealed part."""
        if self.target is None or not self.subject.labelled(part):
            return self.subject.test_classes if part == Part.TEST else None
        return class_counts(self.subject.parts[part][self.target.name])

    @cached_property
    def pool(self) -> tuple[pl.DataFrame, NDArray[Any]]:
        """The labelled rows outside the test part, and their labels."""
        subject = self.subject
        parts = [part for part in subject.present if part != Part.TEST and subject.labelled(part)]
        frame = pl.concat([subject.shared(part) for part in parts])
        labels = np.concatenate([self.labels(part) for part in parts])
        known = has_label(labels)
        return (frame, labels) if known.all() else (frame.filter(known), labels[known])

    @cached_property
    def why_no_model(self) -> Phrase | None:
        if self.target is None:
            return say("no target is named, so no model can be fitted.")
        if not self.subject.features:
            return say("there is no feature to fit a model on.")
        labels = self.pool[1]
        if len(labels) < _FEWEST_ROWS or labels.min() == labels.max():
            return say("too few different labelled rows to fit a model on.")
        return None

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        """The groups that the split keeps apart, or should: declared ones, or one that shows."""
        roles = self.subject.roles
        if roles.groups and not roles.known_groups:
            return roles.groups
        held_out = self.subject.held_out
        if not held_out:
            return ()
        train, held = (
            at_most(self.subject.shared(part), SAMPLE_ROWS) for part in (Part.TRAIN, held_out[-1])
        )
        return _kept_apart(train, held, besides=roles.time)

    @cached_property
    def serials(self) -> list[str]:
        """Features that only number the rows. A copy is still a copy under a new number."""
        subject = self.subject
        rows = sum(len(subject.parts[part]) for part in subject.present)
        train = at_most(subject.parts[Part.TRAIN], SAMPLE_ROWS)

        def is_serial(values: pl.Series) -> bool:
            return is_numbering(values, rows) or (is_naming(values) and values.is_unique().all())

        found = [
            name
            for name in subject.features
            if name != subject.roles.time
            and is_serial(column(train, name))
            and is_serial(pl.concat([column(subject.parts[at], name) for at in subject.present]))
        ]
        return found if len(found) < len(subject.features) else []

    @property
    def content(self) -> list[str]:
        """The features in which a row and its copy agree."""
        serials = set(self.serials)
        return [name for name in self.subject.features if name not in serials]

    def sample(self, key: Key | None = None) -> Sample:
        """Rows of the pool at random, or whole groups of this key."""
        frame, labels = self.pool
        if len(frame) > SAMPLE_ROWS:
            self.note_sampling(
                say(
                    "the quick model saw about {rows} of {total} labelled rows.",
                    rows=SAMPLE_ROWS,
                    total=len(frame),
                )
            )
        if key is None or len(frame) <= SAMPLE_ROWS:
            return self._at_random
        rows = _whole_groups(key_hashes(frame, key))
        return self.sample_of(frame[rows], labels[rows])

    def structure_of(self, frame: pl.DataFrame) -> Structure:
        """What ties these rows together: copies, and the groups that the split keeps apart."""
        twins = key_hashes(frame, self.content)
        copied = real_copies(twins, frame.lazy().select(cols(self.content)))
        return Structure(
            np.arange(len(frame), dtype=np.uint64),
            copies=codes_of(twins, copied) if copied.any() else None,
            groups=connect([key_codes(frame, key) for key in self.keys]),
        )

    def sample_of(self, frame: pl.DataFrame, labels: NDArray[Any]) -> Sample:
        assert self.target is not None
        features, structure = self.subject.features, self.structure_of(frame)
        if self.subject.image_column is not None:
            pixels = _thumbnails(frame[self.subject.image_column])
            frame, features = frame.with_columns(pixels.get_columns()), pixels.columns
        return Sample(frame, tamed(labels), self.target, structure, features)

    def usable(self, sample: Sample) -> list[str]:
        return [name for name in sample.features if name not in self.leaks]

    @cached_property
    def comparisons(self) -> dict[Part, Comparison]:
        """Each held-out part beside the training rows."""
        subject = self.subject
        roles = replace(subject.roles, groups=self.keys or subject.roles.groups)
        return {
            part: Comparison.of(
                subject.parts[Part.TRAIN], subject.parts[part], roles, rows_in(part)
            )
            for part in subject.held_out
        }

    def compared(self) -> list[Comparison]:
        """The comparisons, for a check that must say if they are of samples."""
        if max(len(self.subject.parts[part]) for part in self.subject.present) > COMPARED_ROWS:
            self.note_sampling(
                say("up to {rows} rows of each part were compared.", rows=COMPARED_ROWS)
            )
        return list(self.comparisons.values())

    @cached_property
    def _at_random(self) -> Sample:
        frame, labels = self.pool
        rows = draw(len(frame), SAMPLE_ROWS)
        if self.target is not None and self.target.task == "binary" and len(rows) < len(frame):
            # A rare class would leave too few rows to judge by. ROC AUC does not mind its share.
            rare = np.flatnonzero(labels == np.bincount(labels).argmin())
            if np.isin(rare, rows).sum() < _ROWS_OF_A_RARE_CLASS:
                rows = np.union1d(rows, rare[draw(len(rare), _ROWS_OF_A_RARE_CLASS)])
        return self.sample_of(frame[rows], labels[rows])


Check = Callable[[Inquiry], Iterable[Finding]]


def rows_in(part: Part) -> Phrase:
    return {
        Part.TRAIN: say("training rows"),
        Part.TRAIN_DEV: say("train-dev rows"),
        Part.VALIDATION: say("validation rows"),
        Part.TEST: say("test rows"),
    }[part]


def _thumbnails(paths: pl.Series) -> pl.DataFrame:
    """Each image's coarse pattern and its tint, as columns."""
    prints = fingerprints(paths.to_list())
    coarse = prints.patterns[:, :_THUMBNAIL_SIDE, :_THUMBNAIL_SIDE].reshape(len(paths), -1)
    numbers = np.hstack([coarse, prints.tints], dtype=np.float64)
    return pl.DataFrame({f"thumbnail {at}": column for at, column in enumerate(numbers.T)})


def _kept_apart(train: pl.DataFrame, held: pl.DataFrame, besides: str | None) -> tuple[Key, ...]:
    """The column whose values repeat within the training rows, yet are new in the held-out ones."""
    levels = {}
    for name in train.columns:
        values = column(train, name).drop_nulls()
        count = values.n_unique()
        repeats = _FEWEST_GROUPS <= count <= len(values) / 2 and len(values) > len(train) / 2
        if repeats and name != besides and column(held, name).count() >= _FEWEST_GROUPS:
            seen = column(held, name).drop_nulls().is_in(values.implode()).sum()
            if seen == 0:
                levels[name] = count
    return ((min(levels, key=levels.__getitem__),),) if levels else ()


def _whole_groups(hashes: NDArray[np.uint64]) -> Positions:
    """Rows of whole groups. Groups so large that few would fit are thinned instead."""
    mixed = mix(hashes)
    distinct, sizes = np.unique(mixed, return_counts=True)
    fitting = int(np.searchsorted(np.cumsum(sizes), SAMPLE_ROWS))
    last = distinct[min(max(fitting, _GROUPS_IN_A_SAMPLE), len(distinct) - 1)]
    rows = np.flatnonzero(mixed <= last)
    return rows[draw(len(rows), SAMPLE_ROWS)]
