"""Why the model scores as it does: the gaps between the parts' scores, and the learning curve."""

from heldout.display import Words
from heldout.phrases import say
from heldout.report import words
from heldout.report.charts import axis, estimate_cells, path, plot, scale
from heldout.report.document import (
    Aside,
    Block,
    Card,
    Cell,
    Noted,
    Plot,
    Plots,
    Reason,
    Section,
    Series,
    Table,
    Text,
)
from heldout.scoring.results import Estimate
from heldout.selection.diagnosis.results import Explanation, Gap, LearningCurve, Stage


def diagnosis_section(explanation: Explanation) -> Section:
    blocks: list[Block] = [
        Card("caution", say("Diagnosis"), one.code, [Text(one.message), Text(one.next_step)])
        for one in explanation.verdicts
    ]
    if not blocks:
        blocks.append(Reason("good", say("No gap between the scores points to a fault.")))
    key = say(
        "A gap is how much worse a score is than the one it is compared with. It is named only "
        "if it is beyond noise, and large enough to matter."
    )
    blocks += [_levels(explanation), *_gaps(explanation), Aside(key)]
    terms = ["overfit", "underfit", "mismatch"]
    if (curve := explanation.learning_curve) is not None:
        blocks += [
            Plots([_learning_plot(curve, explanation.metric)], wide=True),
            Text(curve.message),
        ]
        terms.append("learning-curve")
    return Section("diagnosis", say("Diagnosis"), blocks, terms)


def _stage_name(stage: Stage) -> Words:
    return say("Best possible") if stage == "best_possible" else words.part_name(stage)


def _levels(explanation: Explanation) -> Table:
    estimates = {one.stage: Estimate(one.value, one.low, one.high) for one in explanation.levels}
    on = scale(estimates.values())
    rows = [
        (Noted(_stage_name(stage), colour=stage), *estimate_cells(estimate, on, stage))
        for stage, estimate in estimates.items()
    ]
    return Table("lrp", [say("Scored on"), words.metric_name(explanation.metric), ""], rows)


def _gaps(explanation: Explanation) -> list[Block]:
    def cells(gap: Gap) -> list[Cell]:
        return [
            say("{start} → {end}", start=_stage_name(gap.start), end=_stage_name(gap.end)),
            words.with_interval(Estimate(gap.size, gap.low, gap.high)),
            words.term(gap.code) if gap.code else say("not flagged"),
        ]

    header = [say("Gap"), say("Worse by"), say("Verdict")]
    return [Table("lrl", header, list(map(cells, explanation.gaps)))] if explanation.gaps else []


def _learning_plot(curve: LearningCurve, metric: str) -> Plot:
    train, validation = path(curve.rows, curve.train), path(curve.rows, curve.validation)
    series = [
        Series("dashes", "train", train, words.part_name("train")),
        Series("dots", "train", train),
        Series("line", "validation", validation, words.part_name("validation")),
        Series("dots", "validation", validation),
    ]
    x = axis(say("rows learnt from"), [0, *curve.rows], whole=True)
    y = axis(words.metric_name(metric), [*curve.train, *curve.validation])
    return plot(say("Learning curve"), x, y, series)
