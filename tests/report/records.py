"""Records of made-up studies, scored by the library, for cases that would be slow to run."""

import numpy as np
from msgspec.structs import replace

from heldout.auditing.results import Audit, Cost, Example, Finding, Limit, Row
from heldout.phrases import say
from heldout.report.record import (
    ForwardTest,
    LogLine,
    ModelScores,
    PartSummary,
    Period,
    Sitting,
    Step,
    StudyRecord,
    Timeline,
)
from heldout.scoring.api import score
from heldout.selection.diagnosis.results import Correction, LearningCurve
from heldout.selection.diagnosis.verdicts import diagnose
from heldout.selection.results import Candidate, LossCurve, Member, Recipe, Selection, Standing
from heldout.selection.training.results import RateCurve, TrainingCurve
from heldout.splitting.options import SplitOptions
from heldout.tables.roles import Roles
from heldout.tables.target import Target

AT = "2026-03-01T09:30:00+00:00"
MARKUP = "</script><b>x</b>|*y*[z](w)\"'&amp;`"


def predictions(classes=("no", "yes"), rows=600, seed=0, skill=2.0):
    """Truth, and a probability for each of the sorted classes."""
    rng = np.random.default_rng(seed)
    shares = np.linspace(3, 1, len(classes))
    truth = rng.choice(len(classes), rows, p=shares / shares.sum())
    logits = rng.normal(size=(rows, len(classes)))
    logits[np.arange(rows), truth] += skill
    chance = np.exp(logits)
    return np.array(classes)[truth], chance / chance.sum(axis=1, keepdims=True)


def scored(classes=("no", "yes"), rows=600, seed=0, skill=2.0, **options):
    if not classes:
        rng = np.random.default_rng(seed)
        truth = rng.normal(50, 10, rows)
        return score(truth, truth + rng.normal(0, 8 / skill, rows), **options)
    truth, chance = predictions(classes, rows, seed, skill)
    return score(truth, probability=chance, classes=classes, **options)


def finding(column="boat", blocking=True):
    return Finding(
        code="target-leak",
        blocking=blocking,
        message=say("{options}", options=f"The column {column} gives the target away."),
        fix=say("{options}", options=f"--drop {column}"),
        fix_is_option=True,
        columns=(column,),
        rows=(Row("test", 7, Row("train", 3)),),
        row_count=1,
        cost=Cost(metric="roc_auc", with_leak=0.99, without=0.86, low=0.1, high=0.16),
        examples=((Example("train", 3, {column: column}), Example("test", 7, {column: column})),),
    )


def training_curve(epochs=40):
    steps = np.arange(epochs)
    rates = np.logspace(-5, 0, 50)
    losses = 0.7 - 0.4 / (1 + 1e-3 / rates) + 3 * rates**2
    return TrainingCurve(
        train=tuple((0.7 * np.exp(-steps / 9)).tolist()),
        validation=tuple((0.2 + 0.5 * np.exp(-steps / 5) + steps / 300).tolist()),
        best_epoch=17,
        stopped="no-gain",
        range_test=RateCurve(
            rates=tuple(rates.tolist()),
            losses=tuple(losses.tolist()),
            proposed=0.002,
            diverges_at=0.5,
        ),
    )


def selection(classes=("no", "yes"), trials=12, name="boosting"):
    held = scored(classes, seed=1)
    metric, best = held.headline, held.metrics[held.headline]
    board = [
        Standing(name=name, trial=n, params={name: name, "rate": 0.1 / (n + 1)}, validation=best)
        for n in range(trials)
    ]
    growth = LearningCurve(
        rows=(200, 400, 800),
        train=(best.high,) * 3,
        validation=(best.low, best.value, best.value),
        more_rows_help=None,
        message=say("Regression."),
    )
    explanation = diagnose(
        metric,
        Correction(value=best.low, candidates=trials, baseline=0.5, beats_baseline=True),
        train=scored(classes, seed=2, skill=5).metrics[metric],
        validation=best,
        learning_curve=growth,
    )
    training = training_curve()
    steps = tuple(range(1, len(training.train) + 1))
    return Selection(
        metric=metric,
        winner=name,
        trials=trials,
        validation=best,
        corrected=(best.low + best.value) / 2,
        diagnosis=explanation.codes,
        looks=trials,
        new_trials=trials,
        folds=5,
        seconds=3.0,
        recipe=Recipe(members=(Member(Candidate(name, {"rate": 0.1}), 1.0, (17,)),)),
        score=held,
        leaderboard=[replace(board[0], winner=True), *board[1:]],
        explanation=explanation,
        curve=LossCurve(
            unit="epoch", steps=steps, train=training.train, validation=training.validation, stop=17
        ),
        training=training,
    )


def sitting(classes=("no", "yes"), standing="fresh", model="boosting", **facts):
    held = scored(classes, rows=400, seed=3)
    return Sitting(
        standing=standing,
        rows=held.rows,
        metrics=held.metrics,
        baseline=held.baseline,
        model=model,
        at=AT,
        score=held,
        parts={"train": 1200, "validation": 400, "test": 400, "purged": 30},
        **facts,
    )


def forward(classes=("no", "yes"), periods=6, model="boosting"):
    scores = [scored(classes, rows=300, seed=n, skill=2 - n / 5) for n in range(min(periods, 6))]
    return ForwardTest(
        model=model,
        predicted=400 * periods,
        labelled=300 * periods,
        share_labelled=0.75,
        metric=scores[0].headline,
        metrics=scores[2].metrics,
        baseline=scores[0].baseline,
        periods=tuple(
            Period(name=f"week {n + 1}", predicted=400, labelled=300, metrics=scores[n % 6].metrics)
            for n in range(periods)
        ),
        test=scores[0].metrics[scores[0].headline],
        below_test=True,
    )


def log(lines=4, source="more.csv"):
    return tuple(
        LogLine(
            line=n + 1,
            at=AT,
            event="add" if n else "split",
            text=say("{options}", options=f"Rows came from {source}."),
            parts={"train": 1200 + 300 * n, "validation": 400, "test": 400, "purged": 30},
        )
        for n in range(lines)
    )


def record(classes=("no", "yes"), name="churn", **changes):
    """A tested study with every section. `name` also names its columns, files and models."""
    sizes = {"train": 1200, "validation": 400, "test": 400, "purged": 30}
    test = sitting(classes, model=name)
    estimate = test.score.metrics[test.score.headline]
    whole = StudyRecord(
        name=name,
        target=Target(name, test.score.task, test.score.classes, test.score.positive),
        roles=Roles(target=name, groups=((name,),), time=name, horizon="7d", drop=(name,)),
        options=SplitOptions(seed=12345),
        parts={
            part: PartSummary(
                rows=rows,
                classes={one: rows // (at + 2) + 1 for at, one in enumerate(classes)},
                groups=rows // 10,
                first="2025-01-01",
                last="2025-06-30",
            )
            for part, rows in sizes.items()
        },
        timeline=Timeline(
            tuple(f"2025-0{month}-01" for month in range(1, 6)),
            {"train": (600, 600, 0, 0), "purged": (0, 30, 0, 0), "test": (0, 0, 0, 400)},
        ),
        audit=Audit(
            (finding(name, blocking=False),),
            ("target-leak", "shift"),
            skipped=(Limit("time-order", say("Regression.")),),
        ),
        accepted=(),
        selection=selection(classes, name=name),
        outside_scores={name: scored(classes, seed=4)},
        outside_curves={name: training_curve()},
        test=test,
        spent=None,
        winner_tested=True,
        forward=(forward(classes, model="earlier"),),
        history=(
            ModelScores(
                model=name,
                metric=test.score.headline,
                validation=estimate,
                tests=(estimate, estimate),
                standings=("fresh", "reused"),
            ),
        ),
        log=log(source=name),
        next_steps=(Step(f"heldout predict {name}", say("Regression.")),),
        data_hashes={f"{name}.csv": "0123456789abcdef" * 2},
        versions={"heldout": "0.1.0", "scikit-learn": "1.9.1"},
        images={},
    )
    return replace(whole, **changes)
