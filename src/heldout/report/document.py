"""The blocks that a report is made of. Sections build them; HTML and Markdown both show them."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from heldout.display import Command, Heading, Words

Tone = Literal["good", "caution", "bad", "plain"]
Point = tuple[float, float]


class Text(Struct, frozen=True):
    text: Words


class Aside(Text, frozen=True):
    """A paragraph in smaller type."""


class Hint(Text, frozen=True):
    """An aside about a picture or a control. Markdown has neither, and leaves it out."""


class Reason(Struct, frozen=True):
    """A statement with a mark for or against, and the glossary's term for it."""

    tone: Tone
    text: Words
    term: str | None = None


class Noted(Struct, frozen=True):
    """A table cell with a remark: a value and its interval, or a model and its settings."""

    text: Words
    note: Words = ""
    below: bool = False
    colour: str = ""


class Range(Struct, frozen=True):
    """A drawn interval. Places are percentages of the width, and None where there is no mark."""

    value: float | None
    low: float | None
    high: float | None
    reference: float | None
    colour: str


class Share(Struct, frozen=True):
    name: Words
    size: float
    colour: str


class Shares(Struct, frozen=True):
    """A bar cut in proportion, which takes up `width` percent of its room."""

    shares: Sequence[Share]
    width: float = 100


class Legend(Struct, frozen=True):
    shares: Sequence[Share]


Cell = Words | Noted | Range | Shares


class Table(Struct, frozen=True):
    """One row may be `marked`. Rows that are read together come in `sets` of that many.

    `align` has a letter a column: l for words, n for a name that must not wrap, d for users' data,
    r for figures, and p for a picture.
    """

    align: str
    header: Sequence[Words]
    rows: Sequence[Sequence[Cell]]
    marked: int | None = None
    sets: int = 1


class Matrix(Struct, frozen=True):
    """A confusion matrix. A shade is a cell's share of its row."""

    classes: Sequence[str]
    counts: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]]

    @property
    def digits(self) -> int:
        return max(len(count) for row in self.counts for count in row)

    @property
    def numbered(self) -> bool:
        """Whether the names are too many or too long to head the columns."""
        return len(self.classes) > 2 and sum(len(name) + 2 for name in self.classes) > 40


class Series(Struct, frozen=True):
    """Marks in a plot. Bars and whiskers take two points each: their ends, or opposite corners."""

    kind: Literal["line", "dashes", "guide", "dots", "cloud", "bars", "whiskers", "cursor"]
    colour: str
    points: Sequence[Point]
    name: Words = ""


class Tick(Struct, frozen=True):
    place: float
    text: Words


class Plot(Struct, frozen=True, kw_only=True):
    """A laid-out chart: places are percentages from the left and from the top."""

    title: Words
    x_title: Words
    y_title: Words
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    series: Sequence[Series]
    rule: Tick | None = None
    """A named vertical line."""
    caption: Words = ""


class Plots(Struct, frozen=True):
    plots: Sequence[Plot]
    wide: bool = False


class Stop(Struct, frozen=True):
    """All that is shown at one position of the slider, so that the page computes nothing."""

    threshold: str
    precision: str
    recall: str
    matrix: Matrix
    cursors: Sequence[Point]


class Slider(Struct, frozen=True):
    """A threshold that moves a matrix, and a cursor in each plot."""

    stops: Sequence[Stop]
    start: int
    plots: Plots


class Picture(Struct, frozen=True):
    caption: Words
    address: str
    """A `data:` address, which holds the picture itself."""


class Gallery(Struct, frozen=True):
    """Sets of pictures to be seen side by side."""

    sets: Sequence[Sequence[Picture]]


class Event(Struct, frozen=True):
    at: str
    name: str
    text: Words
    colour: str


class Events(Struct, frozen=True):
    events: Sequence[Event]


class Quote(Struct, frozen=True):
    """Sentences to be copied whole."""

    sentences: Sequence[Words]


class Card(Struct, frozen=True):
    """A finding or a diagnosis. `term` is its code, which is also its glossary key."""

    tone: Tone
    label: Words
    term: str
    blocks: "Sequence[Block]"


class Fold(Struct, frozen=True):
    """Detail that stays shut until it is asked for, or the page is `printed`."""

    title: Words
    blocks: "Sequence[Block]"
    printed: bool = True


Block = (
    Heading | Text | Command | Reason | Table | Shares | Legend | Matrix | Plots | Slider
    | Gallery | Events | Quote | Card | Fold
)  # fmt: skip


class Section(Struct, frozen=True):
    """`terms` are the glossary's keys for the help that it offers."""

    id: str
    title: Words
    blocks: Sequence[Block]
    terms: Sequence[str] = ()


class Figure(Struct, frozen=True, kw_only=True):
    """The one number of a report, beside its baseline."""

    metric: Words
    direction: Words
    value: Words
    interval: Words
    baseline: Words
    picture: Range


class Belief(Struct, frozen=True):
    """Whether the figure can be believed, and why."""

    tone: Tone
    verdict: Words
    reasons: Sequence[Reason]


class Answer(Struct, frozen=True):
    """The first screen. `label` says what kind of score the figure is."""

    label: Words
    colour: str
    figure: Figure | None
    summary: Sequence[Words]
    belief: Belief
    steps: Sequence[Command] = ()


class Document(Struct, frozen=True):
    title: Words
    subtitle: Words
    answer: Answer
    sections: Sequence[Section]
