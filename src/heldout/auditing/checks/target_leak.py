"""A column, its missingness, or a formula of two columns gives the target away."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from heldout.auditing.costs.pricing import Bench, caveat, cost_facts
from heldout.auditing.evidence import example, option
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.auditing.targets.formulas import MOST_COLUMNS as MOST_PAIRED
from heldout.auditing.targets.giveaways import Lineup
from heldout.auditing.targets.trial import Giveaway, Trial
from heldout.errors import listed
from heldout.parts import Part
from heldout.phrases import say

_MOST_ROUNDS = 4


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if inquiry.why_no_model:
        return inquiry.skip(inquiry.why_no_model)
    sample = inquiry.sample()
    # Folds in time would blame an honest column for every other's drift, so these ignore time.
    if not sample.folds:
        return inquiry.skip(say("the labelled rows are in too few groups to hold some out."))
    if len(sample.features) > MOST_PAIRED:
        inquiry.note_sampling(say("formulas were sought among {count} columns.", count=MOST_PAIRED))
    lineup = Lineup(inquiry, sample)
    for _ in range(_MOST_ROUNDS):
        bench = Bench.of(sample, sample.enough_folds, inquiry.strongest())
        trial = _verdict(bench, lineup.suspects(bench), len(inquiry.usable()))
        if trial is not None:
            yield _finding(inquiry, trial)
        if trial is None or not trial.blocks:
            break
        inquiry.leaks.update(trial.suspect.columns)
    return None


def _verdict(bench: Bench, suspects: Iterable[Giveaway], features: int) -> Trial | None:
    """The first suspect that blocks, or else the first that raises a question."""
    trials = []
    for suspect in suspects:
        # Of course the score leans on a table's only features.
        if suspect.certain or len(suspect.columns) < features:
            trials.append(Trial(bench, suspect))
            if trials[-1].blocks:
                return trials[-1]
    return next((trial for trial in trials if trial.raises_a_question), None)


def _finding(inquiry: Inquiry, trial: Trial) -> Finding:
    suspect, cost = trial.suspect, trial.cost
    assert cost is not None
    if trial.blocks and not suspect.certain:
        cost = replace(cost, material=True)
    columns = listed(suspect.columns)
    if suspect.certain:
        advice = say("No model will have that to go by when it is used, so drop it.")
    elif trial.blocks:
        advice = say("Drop what is not known at prediction time.")
    else:
        advice = say("Is it known at prediction time? If not, drop it.")
    how = suspect.how or (
        say("{what} gives the target away.", what=suspect.text)
        if trial.blocks
        else say("The score leans heavily on {what}.", what=suspect.text)
    )
    shown = range(min(3, len(inquiry.subject.parts[Part.TRAIN])))
    return Finding(
        code="target-leak",
        blocking=trial.blocks,
        question=not trial.blocks,
        message=say(
            "{how} A quick model's {metric} is {leaky} with {columns}; without, it is {mended}. "
            "{advice}",
            how=how,
            columns=columns,
            advice=advice,
            **cost_facts(cost),
        ),
        fix=option("--drop", suspect.columns),
        fix_is_option=True,
        columns=suspect.columns,
        cost=cost,
        caveat=caveat(cost, say("if {columns} cannot be known beforehand", columns=columns)),
        examples=tuple(
            (example(inquiry.subject, Part.TRAIN, at, suspect.columns),) for at in shown
        ),
    )
