"""Each verdict in plain words, with the step to take next."""

from heldout.phrases import Phrase, say
from heldout.scoring.catalogue import metric_phrase
from heldout.selection.diagnosis.curse import GUESSABLE
from heldout.selection.diagnosis.results import Explanation, Gap, Level, Verdict
from heldout.selection.training.results import TrainingCurve


def no_better(scores: Explanation) -> Verdict:
    values = {"metric": metric_phrase(scores.metric), "corrected": scores.correction.value}
    if scores.metric in GUESSABLE or scores.correction.baseline is None:
        message = say(
            "The model cannot be shown to beat guessing at random. With the luck of the search "
            "taken out, its {metric} is {corrected}.",
            **values,
        )
    else:
        message = say(
            "The model cannot be shown to beat a constant guess. With the luck of the search "
            "taken out, its {metric} is {corrected}, against {baseline} for the guess.",
            baseline=scores.correction.baseline,
            **values,
        )
    step = say("More tuning will not help. Check the labels, and add better features or more rows.")
    return Verdict("no-better-than-baseline", message, step)


def of_rate(curve: TrainingCurve) -> Verdict:
    assert curve.verdict is not None and curve.advice is not None
    if curve.verdict == "diverged":
        message = say("The loss blew up in epoch {epoch} of training.", epoch=len(curve.train))
    else:
        message = say(
            "The loss was still falling steadily when training ended, after {epochs} epochs.",
            epochs=len(curve.train),
        )
    return Verdict(curve.verdict, message, curve.advice)


def too_good(metric: str, validation: Level, ceiling: Level) -> Verdict:
    return Verdict(
        "better-than-possible",
        say(
            "The validation {metric} of {score} is better than the best possible, {ceiling}.",
            metric=metric_phrase(metric),
            score=validation.value,
            ceiling=ceiling.value,
        ),
        say("Either the ceiling is wrong or the answer leaks into the features: run the audit."),
    )


def of_gap(scores: Explanation, gap: Gap) -> Verdict:
    start, end = scores.level(gap.start), scores.level(gap.end)
    assert gap.code is not None and start is not None and end is not None
    values = {"metric": metric_phrase(scores.metric), "start": start.value, "end": end.value}
    if gap.code == "underfit":
        message = say(
            "The model falls short even on the rows that it learnt from: its {metric} there is "
            "{end}, where {start} is possible.",
            **values,
        )
        step = say("More rows will not close this gap. Try a larger model, or better features.")
    elif gap.code == "overfit":
        message = say(
            "The model has learnt details of its training rows that do not carry over: its "
            "{metric} is {start} on them, and {end} on rows that it has not seen.",
            **values,
        )
        step = _against_overfitting(scores)
    elif gap.code == "over-tuning":
        message = say(
            "The {metric} fell back from {start} on the validation rows to {end} on the test "
            "rows. Either the choice among {candidates} candidates fitted the validation rows, "
            "or the test rows differ from them.",
            candidates=scores.correction.candidates,
            **values,
        )
        step = say("Report the test score. Before tuning further, get fresh validation rows.")
    elif gap.end == "test":
        message = say(
            "The test rows differ from the validation rows: the {metric} fell back from {start} "
            "to {end}, though only one candidate was tried.",
            **values,
        )
        step = say("Report the test score, and run the audit to see which columns have shifted.")
    else:
        message = say(
            "The validation rows differ from the training rows: the {metric} is {start} on unseen "
            "rows from the training source, but {end} on the validation rows.",
            **values,
        )
        step = say(
            "Add training rows from the validation source, and run the audit to see which "
            "columns have shifted."
        )
    return Verdict(gap.code, message, step)


def _against_overfitting(scores: Explanation) -> Phrase:
    if scores.learning_curve and scores.learning_curve.more_rows_help is False:
        return say("Trust the held-out score. To improve it, try fewer or better features.")
    return say(
        "Trust the held-out score. To improve it, try more rows, fewer features or stronger "
        "regularisation."
    )
