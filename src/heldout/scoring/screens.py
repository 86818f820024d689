"""A score, a comparison and a plan as a person reads them."""

from collections.abc import Sequence

from heldout.display import Block, Grid, Heading, Line
from heldout.phrases import amount, level, number
from heldout.scoring.catalogue import display_name, leading_metrics, thin_log_loss
from heldout.scoring.results import Comparison, Difference, Estimate, Plan, Score

MOST_MATRIX_CLASSES = 10
MOST_LISTED_CLASSES = 20
_SLICE_METRICS = 3


def summary_blocks(score: Score) -> list[Block]:
    return _answer(score, _leading(score))


def score_blocks(score: Score) -> list[Block]:
    names = list(dict.fromkeys([*_leading(score), *score.metrics]))
    return [
        Heading(f"Score on {_rows(score)}"),
        *_answer(score, names),
        *_confusion(score),
        *_classes(score),
        *_slices(score),
    ]


def comparison_blocks(comparison: Comparison) -> list[Block]:
    metric, scores = comparison.metric, comparison.scores
    first = next(iter(scores.values()))
    shared = [name for name in _leading(first) if all(name in s.metrics for s in scores.values())]
    names = list(dict.fromkeys([metric, *shared]))[:_SLICE_METRICS]
    rows = [
        [model, *(str(score.metrics[name]) for name in names)] for model, score in scores.items()
    ]
    rows.append(["(baseline)", *(number(first.baseline[name].value) for name in names)])
    pairs = len(comparison.differences)
    widened = f", widened so that all {pairs} hold at once" if pairs > 1 else ""
    notes = dict.fromkeys(note for score in scores.values() for note in _notes(score, names))
    return [
        Heading(f"{len(scores)} models on {_rows(first)}"),
        Grid(["model", *map(display_name, names)], rows),
        *(
            Line(f"{model} is not clearly better than the baseline, which {_guess(score)}.")
            for model, score in scores.items()
            if score.verdict != "better"
        ),
        *(Line(text) for text in [_skew(first, names)] if text),
        *(Line(f"{model}: {_cut(score)}") for model, score in scores.items() if _cut(score)),
        *map(Line, notes),
        Heading(f"Differences in {display_name(metric)}, paired on the same rows"),
        Grid(
            ["pair", "difference", f"{level(comparison.confidence)} interval", "verdict"],
            [_difference_row(each) for each in comparison.differences],
        ),
        Line(f"Intervals are by {first.unit}{widened}."),
        *_compared_slices(comparison),
    ]


def plan_blocks(plan: Plan) -> list[Block]:
    margin = None
    if plan.margin is not None:
        margin = f"±{plan.margin:.1%} of its value" if plan.relative else f"±{number(plan.margin)}"
    facts = {
        "expected score": None if plan.expected is None else number(plan.expected),
        "gain to detect": None if plan.gain is None else number(plan.gain),
        f"margin at {level(plan.confidence)}": margin,
        "test rows": None if plan.rows is None else f"{plan.rows:,}",
        "positive rows": None if plan.positives is None else f"{plan.positives:,}",
        "test groups": None if plan.groups is None else f"{plan.groups:,}",
    }
    return [
        Heading(f"Plan for {display_name(plan.metric)}"),
        Grid([], [[name, value] for name, value in facts.items() if value is not None]),
        *map(Line, plan.notes),
    ]


def _rows(score: Score) -> str:
    rows = f"{score.rows:,} {'weighted ' * score.weighted}row{'s' * (score.rows != 1)}"
    kinds = f"{len(score.classes):,} classes" if score.task == "multiclass" else score.task
    return f"{rows} ({kinds})"


def _leading(score: Score) -> list[str]:
    names = [name for name in leading_metrics(score.task, score.skewed) if name in score.metrics]
    return names if score.headline in names else [*names, score.headline]


def _answer(score: Score, names: Sequence[str]) -> list[Block]:
    rows = [
        [
            display_name(name),
            number(score.metrics[name].value),
            score.metrics[name].interval(),
            number(score.baseline[name].value),
        ]
        for name in names
    ]
    header = ["", "score", f"{level(score.confidence)} interval", "baseline"]
    sentences = [_verdict(score), _meaning(score), _skew(score, names), _cut(score)]
    sentences += _reasons(score, names)
    return [
        Grid(header, rows),
        *(Line(text) for text in [*sentences, *_notes(score, names)] if text),
    ]


def _notes(score: Score, shown: Sequence[str]) -> list[str]:
    return [str(note) for note in score.notes if "log_loss" in shown or note != thin_log_loss()]


def _guess(score: Score) -> str:
    if score.baseline_guess is not None:
        return f"always guesses {score.baseline_guess!r}"
    return f"always guesses the {'commonest class' if score.classes else 'mean'}"


def _verdict(score: Score) -> str:
    opening = {"better": "Better", "worse": "Worse", "no-better": "No better"}[score.verdict]
    gap, name = score.difference, display_name(score.headline)
    if gap.value is None:
        return f"No verdict against the baseline, which {_guess(score)}: {name} is undefined."
    if score.verdict == "no-better" and gap.value:
        opening = "Not clearly better" if gap.low is not None else "Not shown to be better"
    evidence = f"{name} is {number(abs(gap.value))} {'higher' if gap.value > 0 else 'lower'}"
    if not gap.value:
        evidence = f"{name} is the same"
    elif gap.low is not None:
        chance = "within the reach of" if score.verdict == "no-better" else "beyond"
        evidence += f", {chance} chance"
    return f"{opening} than the baseline, which {_guess(score)}: {evidence}."


def _meaning(score: Score) -> str:
    units = {
        "row": "",
        "group": f", judged by {score.units:,} groups",
        "time block": f", judged by {score.units} blocks of time",
        "group and time block": f", judged by {score.units:,} groups and by time",
    }[score.unit]
    # A few copies of rows make groups too, which the user never declared.
    if score.unit == "group" and score.units > 0.75 * score.rows:
        units = ""
    return f"The interval is where the score on new data like these should lie{units}."


def _cut(score: Score) -> str:
    if score.threshold is None:
        return ""
    return f"A row is called {score.positive!r} from a probability of {score.threshold:.4g}."


def _skew(score: Score, names: Sequence[str]) -> str:
    sentences = []
    if score.positive is not None:
        rows = score.class_rows[score.classes.index(score.positive)]
        sentences.append(f"The positive class is {score.positive!r} ({rows:,} of the rows).")
    blind = score.baseline["accuracy"].value if "accuracy" in names else None
    if score.skewed and blind is not None:
        sentences.append(
            f"The classes are uneven, so accuracy misleads: the baseline gets {blind:.1%} "
            "right without looking at a row."
        )
    return " ".join(sentences)


def _reasons(score: Score, names: Sequence[str]) -> list[str]:
    """Why values or intervals are missing, each reason once."""
    by_reason: dict[tuple[str, str], list[str]] = {}
    for name in names:
        estimate = score.metrics[name]
        if estimate.reason is not None:
            lack = "Undefined" if estimate.value is None else "No interval"
            by_reason.setdefault((lack, str(estimate.reason)), []).append(display_name(name))
    return [f"{lack}: {', '.join(shown)}. {reason}" for (lack, reason), shown in by_reason.items()]


def _confusion(score: Score) -> list[Block]:
    if score.confusion is None or len(score.classes) > MOST_MATRIX_CLASSES:
        return []
    # Long names are numbered, so that the columns stay on one screen.
    numbered = sum(max(len(name), 6) + 2 for name in score.classes) > 60
    columns = [f"({at + 1})" if numbered else name for at, name in enumerate(score.classes)]
    rows = [
        [f"{column} {name}" if numbered else name, *map(amount, counts)]
        for column, name, counts in zip(columns, score.classes, score.confusion, strict=True)
    ]
    title = f"Confusion matrix{', in weights' * score.weighted}"
    return [Heading(title), Grid(["truth \\ predicted", *columns], rows)]


def _classes(score: Score) -> list[Block]:
    if not score.per_class:
        return []
    shown, title = score.per_class, "By class"
    if len(shown) > MOST_LISTED_CLASSES:
        present = [each for each in shown if each.rows]
        shown = sorted(present, key=lambda each: each.recall.value or 0)[:MOST_LISTED_CLASSES]
        title = f"The {len(shown)} classes with the lowest recall (--json has all)"
    rows = [[each.name, f"{each.rows:,}", str(each.precision), str(each.recall)] for each in shown]
    return [Heading(title), Grid(["class", "rows", "precision", "recall"], rows)]


def _slice_grid(
    score: Score, titles: Sequence[str], columns: Sequence[list[Estimate]]
) -> list[Block]:
    rows = [
        ["(missing)" if each.name is None else each.name, f"{each.rows:,}", *map(str, estimates)]
        for each, *estimates in zip(score.slices, *columns, strict=True)
    ]
    return (
        [Heading(f"By {score.by}"), Grid([score.by or "", "rows", *titles], rows)] if rows else []
    )


def _slices(score: Score) -> list[Block]:
    names = _leading(score)[:_SLICE_METRICS]
    columns = [[each.metrics[name] for each in score.slices] for name in names]
    return _slice_grid(score, [display_name(name) for name in names], columns)


def _compared_slices(comparison: Comparison) -> list[Block]:
    scores, metric = comparison.scores, comparison.metric
    columns = [[each.metrics[metric] for each in score.slices] for score in scores.values()]
    titles = [f"{model}: {display_name(metric)}" for model in scores]
    return _slice_grid(next(iter(scores.values())), titles, columns)


def _difference_row(each: Difference) -> list[str]:
    winner = {"better": each.first, "worse": each.second}.get(each.verdict)
    verdict = "too close to tell" if winner is None else f"{winner} is better"
    gap = each.difference
    return [f"{each.first} - {each.second}", number(gap.value), gap.interval(), verdict]
