"""Several models' scores on the same rows, and the differences between them."""

from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.charts import drawn, estimate_cells, scale
from heldout.report.document import Aside, Block, Cell, Fold, Table
from heldout.report.sections.scores import score_blocks
from heldout.scoring.results import Comparison, Difference, Estimate, Score

_MOST_MODELS = 30
_MOST_IN_FULL = 4


def comparison_blocks(comparison: Comparison, colour: str) -> list[Block]:
    metric = comparison.metric
    baseline = next(iter(comparison.scores.values())).baseline[metric].value
    scores = {name: score.metrics[metric] for name, score in comparison.scores.items()}
    pairs = comparison.differences[:_MOST_MODELS]
    on = scale((pair.difference for pair in pairs), 0)
    rows = [
        (_pair_name(pair), *estimate_cells(pair.difference, on, colour, 0), _pair_verdict(pair))
        for pair in pairs
    ]
    paired = say("Differences are paired on the same rows, and their intervals hold all at once.")
    return [
        *model_blocks(scores, metric, baseline, colour),
        Table("lrpl", [say("Pair"), say("Difference"), "", say("Verdict")], rows),
        Aside(paired),
        *words.left_out(pairs, len(comparison.differences)),
    ]


def model_blocks(
    scores: dict[str, Estimate], metric: str, baseline: float | None, colour: str
) -> list[Block]:
    shown = list(scores.items())[:_MOST_MODELS]
    on = scale((estimate for _, estimate in shown), baseline)
    rows: list[list[Cell]] = [
        [words.model_name(name), *estimate_cells(estimate, on, colour, baseline)]
        for name, estimate in shown
    ]
    rows.append([say("Baseline"), words.value(baseline), drawn(Estimate(None), on, "", baseline)])
    table = Table("lrp", [say("Model"), words.metric_name(metric), ""], rows)
    return [table, *words.left_out(shown, len(scores))]


def model_folds(scores: dict[str, Score], colour: str, *, tunable: bool = False) -> list[Block]:
    return [
        Fold(
            say("{model} in full", model=words.quoted(name)),
            score_blocks(score, colour, tunable=tunable),
            printed=False,
        )
        for name, score in list(scores.items())[:_MOST_IN_FULL]
    ]


def _pair_name(pair: Difference) -> Phrase:
    first, second = words.model_name(pair.first), words.model_name(pair.second)
    return say("{first} minus {second}", first=first, second=second)


def _pair_verdict(pair: Difference) -> Phrase:
    if pair.verdict == "no-better":
        return say("too close to tell")
    better = pair.first if pair.verdict == "better" else pair.second
    return say("{model} is better", model=words.model_name(better))
