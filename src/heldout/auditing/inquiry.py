"""One audit in progress: what every check is given, and what they share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from heldout.auditing.columns import at_most, column, draw, is_naming, is_numbering
from heldout.auditing.comparing.comparison import COMPARED_ROWS, Comparison
from heldout.auditing.comparing.labels import as_trained, class_counts, known_labels
from heldout.auditing.costs.sample import Sample, tamed
from heldout.auditing.evidence import rows_in
from heldout.auditing.groups.keys import Key, kept_apart, key_codes, key_hashes, whole_groups
from heldout.auditing.results import Finding, Limit
from heldout.auditing.subject import Subject
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.similarity.fingerprints import fingerprints
from heldout.similarity.links import near_links, table_links
from heldout.similarity.pairs import Pairs, clusters
from heldout.similarity.rows import LooseRows
from heldout.splitting.outcome import has_label
from heldout.splitting.rows.codes import connect
from heldout.splitting.rows.structure import Structure
from heldout.tables.target import Target

SAMPLE_ROWS = 6000
_FEWEST_ROWS = 20
_ROWS_OF_A_RARE_CLASS = 300
_THUMBNAIL_SIDE = 7


@dataclass
class Inquiry:
    """`check` is the code of the running check. Rows are positions in the subject's `frame`.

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

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Every row's label. One that is sealed, or that training never met, is missing."""
        subject, target = self.subject, self.target
        assert target is not None
        unknown = pl.Series(dtype=pl.Float64)
        parts = (subject.parts[part] for part in subject.present)
        columns = (part.get_column(target.name, default=unknown.clear(len(part))) for part in parts)
        return np.concatenate([known_labels(values, target) for values in columns])

    def labelled(self, part: Part) -> Positions:
        rows = self.subject.rows(part)
        return rows[has_label(self.labels[rows])]

    def class_counts(self, part: Part) -> Mapping[str, int] | None:
        """The rows of each label. That much may be known even of a sealed part."""
        if self.target is None or not self.subject.labelled(part):
            return self.subject.test_classes if part == Part.TEST else None
        return class_counts(self.subject.parts[part][self.target.name])

    @cached_property
    def pool(self) -> Positions:
        """The labelled rows outside the test part."""
        parts = [part for part in self.subject.present if part != Part.TEST]
        return np.concatenate([self.labelled(part) for part in parts])

    @cached_property
    def why_no_model(self) -> Phrase | None:
        if self.target is None:
            return say("no target is named, so no model can be fitted.")
        if not self.subject.features:
            return say("there is no feature to fit a model on.")
        labels = self.labels[self.pool]
        if len(labels) < _FEWEST_ROWS or labels.min() == labels.max():
            return say("too few different labelled rows to fit a model on.")
        return None

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        """The groups that the split keeps apart, or should: declared ones, or one that shows."""
        subject, roles = self.subject, self.subject.roles
        if roles.groups and not roles.known_groups:
            return roles.groups
        if not subject.held_out:
            return ()
        sides = (subject.rows(part) for part in (Part.TRAIN, subject.held_out[-1]))
        train, held = (subject.frame[draw(rows, SAMPLE_ROWS)] for rows in sides)
        return kept_apart(train, held, besides=roles.time)

    @cached_property
    def serials(self) -> list[str]:
        """Features that only number the rows. A copy is still a copy under a new number."""
        subject, whole = self.subject, self.subject.frame
        some = at_most(whole, SAMPLE_ROWS)

        def is_serial(values: pl.Series) -> bool:
            named = is_naming(values) and values.n_unique() == len(values)
            return named or is_numbering(values, len(whole))

        names = [name for name in subject.features if name != subject.roles.time]
        found = [at for at in names if is_serial(column(some, at)) and is_serial(column(whole, at))]
        return found if len(found) < len(subject.features) else []

    @cached_property
    def copies(self) -> Pairs:
        """Links between copies. All parts are judged as one table, as a split judges them."""
        return self._loose_rows.copies()

    @cached_property
    def near_copies(self) -> Pairs:
        """Links between copies and near-copies alike."""
        if self.subject.image_column is None:
            return table_links(self._loose_rows)
        return near_links(self.subject.frame, self.subject.image_column)

    def sample(self, key: Key | None = None) -> Sample:
        """Rows of the pool at random, or whole groups of this key."""
        if len(self.pool) <= SAMPLE_ROWS:
            return self._at_random
        self.note_sampling(
            say(
                "the quick model saw about {rows} of {total} labelled rows.",
                rows=SAMPLE_ROWS,
                total=len(self.pool),
            )
        )
        if key is None:
            return self._at_random
        hashes = key_hashes(self.subject.frame, key)[self.pool]
        return self.sample_of(self.pool[whole_groups(hashes, SAMPLE_ROWS)])

    def sample_of(self, rows: Positions) -> Sample:
        """These labelled rows, tied by copies and by the groups that the split keeps apart."""
        assert self.target is not None
        frame, features = self.subject.frame[rows], self.subject.features
        sets, copies = np.unique(self._copy_codes[rows], return_inverse=True)
        structure = Structure(
            np.arange(len(rows), dtype=np.uint64),
            copies=copies if len(sets) < len(rows) else None,
            groups=connect([key_codes(frame, key) for key in self.keys]),
        )
        if self.subject.image_column is not None:
            pixels = _thumbnails(frame[self.subject.image_column])
            frame, features = frame.with_columns(pixels.get_columns()), pixels.columns
        return Sample(frame, tamed(self.labels[rows]), self.target, structure, features)

    def usable(self, besides: Key = ()) -> list[str]:
        """The features that are no leak."""
        left_out = {*self.leaks, *besides}
        return [name for name in self._at_random.features if name not in left_out]

    def strongest(self, besides: Key = ()) -> list[str]:
        """The usable features that a quick model reads."""
        return self._at_random.strongest(self.usable(besides))

    @cached_property
    def comparisons(self) -> dict[Part, Comparison]:
        """Each held-out part beside the training rows."""
        parts, held_out = self.subject.parts, self.subject.held_out
        roles = replace(self.subject.roles, groups=self.keys or self.subject.roles.groups)
        return {at: Comparison(parts[Part.TRAIN], parts[at], roles, rows_in(at)) for at in held_out}

    def compared(self) -> list[Comparison]:
        """The comparisons, for a check that must say if they are of samples."""
        if max(self.subject.sizes) > COMPARED_ROWS:
            self.note_sampling(
                say("up to {rows} rows of each part were compared.", rows=COMPARED_ROWS)
            )
        return list(self.comparisons.values())

    @cached_property
    def _loose_rows(self) -> LooseRows:
        subject = self.subject
        names, left_out = subject.features, set(self.serials)
        if subject.image_column is not None:
            # An image is better known by its other features, such as a hash of its bytes.
            names, left_out = subject.roles.features(subject.columns), {subject.image_column}
        names = [name for name in names if name not in left_out] or subject.features
        return LooseRows(pl.DataFrame([subject.frame[name] for name in names]))

    @cached_property
    def _copy_codes(self) -> Positions:
        return clusters(self.copies, len(self.subject.frame))

    @cached_property
    def _at_random(self) -> Sample:
        rows = draw(self.pool, SAMPLE_ROWS)
        if self.target is not None and self.target.task == "binary":
            # A rare class would leave too few rows to judge by. ROC AUC does not mind its share.
            labels = self.labels[self.pool]
            rare = self.pool[labels == np.bincount(labels).argmin()]
            if np.isin(rare, rows).sum() < _ROWS_OF_A_RARE_CLASS:
                rows = np.union1d(rows, draw(rare, _ROWS_OF_A_RARE_CLASS))
        return self.sample_of(rows)


Check = Callable[[Inquiry], Iterable[Finding]]


def _thumbnails(paths: pl.Series) -> pl.DataFrame:
    """Each image's coarse pattern and its tint, as columns."""
    prints = fingerprints(paths.to_list())
    coarse = prints.patterns[:, :_THUMBNAIL_SIDE, :_THUMBNAIL_SIDE].reshape(len(paths), -1)
    numbers = np.hstack([coarse, prints.tints], dtype=np.float64)
    return pl.DataFrame({f"thumbnail {at}": column for at, column in enumerate(numbers.T)})
