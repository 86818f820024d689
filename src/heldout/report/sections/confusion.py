"""What was taken for what: the confusion matrix, the commonest mistakes and each class's score."""

import heapq
from collections.abc import Sequence

from heldout.display import Heading
from heldout.phrases import amount, say
from heldout.report import words
from heldout.report.charts import drawn, scale
from heldout.report.document import Aside, Block, Cell, Fold, Hint, Matrix, Slider, Table, Text
from heldout.scoring.results import Score

_MOST_MATRIX_CLASSES = 40
_MOST_LISTED_CLASSES = 50
_FEW_CLASSES = 10
_MOST_MISTAKES = 8


def matrix_of(classes: Sequence[str], counts: Sequence[Sequence[float]]) -> Matrix:
    shades = [
        [round(cell / total, 2) if total else 0 for cell in row]
        for row, total in zip(counts, map(sum, counts), strict=True)
    ]
    return Matrix(classes, [[amount(cell) for cell in row] for row in counts], shades)


def confusion_blocks(score: Score, slider: Slider | None) -> list[Block]:
    blocks: list[Block] = []
    matrix = None
    if score.confusion is not None and len(score.classes) <= _MOST_MATRIX_CLASSES:
        matrix = matrix_of(score.classes, score.confusion)
    # The slider stands in for the matrix only if it opens on the very same counts.
    if matrix is not None and (slider is None or slider.stops[slider.start].matrix != matrix):
        blocks += [Heading(say("Confusion matrix")), matrix, *_matrix_notes(score)]
    if slider is not None:
        rule = say(
            "A row is called {positive} when its probability reaches the threshold. A lower one "
            "trades misses for false alarms. These are validation rows, so you may choose it here.",
            positive=words.quoted(score.positive or ""),
        )
        apart = say("The matrix above was not made with this one threshold, so its counts differ.")
        told = words.sentences(rule, apart if blocks else None)
        blocks += [Heading(say("Try another threshold")), Text(told), slider]
    return blocks + _mistakes(score)


def class_blocks(score: Score, colour: str) -> list[Block]:
    if score.task != "multiclass" or not score.per_class:
        return []
    shown, title = score.per_class, say("By class")
    if len(shown) > _FEW_CLASSES:
        present = (one for one in shown if one.rows)
        shown = heapq.nsmallest(_MOST_LISTED_CLASSES, present, lambda one: one.recall.value or 0)
        title = say("By class, from the lowest recall")
    on = scale([], 0, 1)
    rows: list[list[Cell]] = [
        [
            one.name,
            amount(one.rows),
            words.with_interval(one.precision),
            words.with_interval(one.recall),
            drawn(one.recall, on, colour),
        ]
        for one in shown
    ]
    names = [words.metric_name("precision"), words.metric_name("recall")]
    table = Table("lrrrp", [say("Class"), say("Rows"), *names, ""], rows)
    if len(score.per_class) <= _FEW_CLASSES:
        return [Heading(title), table]
    return [Fold(title, [table, *words.left_out(shown, len(score.per_class))])]


def _matrix_notes(score: Score) -> list[Block]:
    key = say("Right answers lie on the diagonal. Colour shows the share of each true class.")
    notes: list[Block] = [Hint(key)]
    if score.threshold is not None:
        cut = say(
            "A row is called {positive} from a probability of {threshold}.",
            positive=words.quoted(score.positive or ""),
            threshold=f"{score.threshold:.4g}",
        )
        notes.append(Aside(cut))
    return [*notes, Aside(say("The counts are sums of weights."))] if score.weighted else notes


def _mistakes(score: Score) -> list[Block]:
    if score.confusion is None or len(score.classes) <= _FEW_CLASSES:
        return []
    wrong = (
        (rows, truth, guess)
        for truth, row in enumerate(score.confusion)
        for guess, rows in enumerate(row)
        if rows and guess != truth
    )
    rows = [
        [
            score.classes[truth],
            score.classes[guess],
            amount(rows),
            words.percent(rows / sum(score.confusion[truth])),
        ]
        for rows, truth, guess in heapq.nlargest(_MOST_MISTAKES, wrong)
    ]
    header = [say("Truth"), say("Predicted"), say("Rows"), say("Share of the class")]
    return [Heading(say("The commonest mistakes")), Table("llrr", header, rows)] if rows else []
