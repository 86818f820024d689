"""Which gaps between the parts' scores deserve a name."""

from itertools import pairwise

from msgspec.structs import replace

from heldout.scoring.results import Estimate
from heldout.selection.diagnosis import wording
from heldout.selection.diagnosis.gaps import gap_between, shortfall
from heldout.selection.diagnosis.results import (
    Code,
    Correction,
    Explanation,
    Gap,
    LearningCurve,
    Level,
    Stage,
)
from heldout.selection.training.results import TrainingCurve

# A gap matters from these shares of the worse score's error and of the baseline's error.
# Good models fit their own rows somewhat better than new ones, so overfitting asks for more.
_MATERIAL = (0.10, 0.03)
_MATERIAL_OVERFIT = (0.25, 0.10)


def diagnose(
    metric: str,
    correction: Correction,
    *,
    train: Estimate | None,
    validation: Estimate,
    train_dev: Estimate | None = None,
    best_possible: float | None = None,
    curve: TrainingCurve | None = None,
    learning_curve: LearningCurve | None = None,
    memorises: bool = False,
) -> Explanation:
    """Explain the winner's scores, each given with its 95% interval.

    A model that `memorises` its training rows by design shows a gap at its very best. It is said
    to overfit only if a ceiling or the learning curve shows that there is something to gain.
    """
    levels = (
        *_level("best_possible", Estimate(best_possible)),
        *_level("train", train),
        *_level("train_dev", train_dev),
        *_level("validation", validation),
    )
    bare = Explanation(
        metric=metric,
        correction=correction,
        levels=levels,
        gaps=(),
        verdicts=(),
        learning_curve=learning_curve,
    )
    gaps = tuple(_judged(bare, start, end) for start, end in pairwise(levels))
    may_gain = best_possible is not None or (learning_curve and learning_curve.more_rows_help)
    if memorises and not may_gain:
        gaps = tuple(replace(gap, code=None) if gap.code == "overfit" else gap for gap in gaps)
    verdicts = [wording.no_better(bare)] if correction.beats_baseline is False else []
    if curve is not None and curve.verdict is not None:
        verdicts.append(wording.of_rate(curve))
    verdicts += [wording.of_gap(bare, gap) for gap in gaps if gap.code]
    ceiling, held = bare.level("best_possible"), bare.level("validation")
    if ceiling and held and _too_good(bare, held, ceiling):
        verdicts.append(wording.too_good(metric, held, ceiling))
    return replace(bare, gaps=gaps, verdicts=tuple(verdicts))


def after_test(
    explanation: Explanation, test: Estimate, beat_baseline: bool = False
) -> Explanation:
    """The explanation that `select` gave, with the gap from validation to test added.

    A test that beat its baseline settles any doubt that the validation rows left about that.
    """
    if beat_baseline:
        standing = (one for one in explanation.verdicts if one.code != "no-better-than-baseline")
        explanation = replace(explanation, verdicts=tuple(standing))
    validation, tested = explanation.level("validation"), _level("test", test)
    if validation is None or not tested:
        return explanation
    extended = replace(explanation, levels=(*explanation.levels, *tested))
    gap = _judged(extended, validation, tested[0])
    named = (wording.of_gap(extended, gap),) if gap.code else ()
    return replace(extended, gaps=(*extended.gaps, gap), verdicts=(*extended.verdicts, *named))


def _level(stage: Stage, estimate: Estimate | None) -> tuple[Level, ...]:
    if estimate is None or estimate.value is None:
        return ()
    return (Level(stage, estimate.value, estimate.low, estimate.high),)


def _judged(scores: Explanation, start: Level, end: Level) -> Gap:
    if start.stage == "train":
        code: Code | None = "overfit" if _overfits(scores, start, end) else None
    else:
        code = _code(scores, start, end) if _worse(scores, start, end, _MATERIAL) else None
    return replace(gap_between(scores.metric, start, end), code=code)


def _code(scores: Explanation, start: Level, end: Level) -> Code | None:
    if start.stage == "best_possible":
        # Without a training score, bias cannot be told from variance.
        return "underfit" if end.stage == "train" else None
    chosen = end.stage == "test" and scores.correction.candidates > 1
    return "over-tuning" if chosen else "mismatch"


def _overfits(scores: Explanation, train: Level, held: Level) -> bool:
    """Not where taming the model would gain nothing: on noise, or at the ceiling."""
    if held.stage == "validation" and scores.correction.beats_baseline is False:
        return False
    ceiling = scores.level("best_possible")
    if ceiling and not _worse(scores, ceiling, held, _MATERIAL):
        return False
    return _worse(scores, train, held, _MATERIAL_OVERFIT)


def _too_good(scores: Explanation, validation: Level, ceiling: Level) -> bool:
    """Beyond the ceiling, even without the luck of having been picked."""
    gap = gap_between(scores.metric, validation, ceiling)
    luck = abs(validation.value - scores.correction.value)
    return _worse(scores, validation, ceiling, _MATERIAL) and (gap.low or 0) > luck


def _worse(scores: Explanation, start: Level, end: Level, shares: tuple[float, float]) -> bool:
    """Whether `end` is worse than `start` both beyond noise and by enough to matter."""
    metric, baseline = scores.metric, scores.correction.baseline
    gap = gap_between(metric, start, end)
    least = shares[0] * shortfall(metric, end.value)
    if baseline is not None:
        least = max(least, shares[1] * shortfall(metric, baseline))
    return gap.low is not None and gap.low > 0 and gap.size >= least
