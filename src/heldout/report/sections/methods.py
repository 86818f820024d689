"""A paragraph to paste into a paper, with all that is needed to repeat the study."""

from heldout.display import Words
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.document import Block, Fold, Quote, Section, Table, Text
from heldout.report.record import Sitting, StudyRecord
from heldout.report.sections.parts import split_rules
from heldout.report.sections.scores import baseline_guess, headline_notes, interval_unit
from heldout.report.sections.search import search_sentences

MOST_HASHES = 100
_HASHES_IN_TEXT = 3
_MOST_CAVEATS = 8


def methods_section(record: StudyRecord) -> Section:
    told: list[Words] = [*_split(record), *_audit(record)]
    # A search whose winner is not the tested model would be mistaken for that model's.
    if record.selection is not None and (record.test is None or record.winner_tested):
        told += search_sentences(record.selection)
    told += _untested(record) if record.test is None else _test(record.test)
    hashes = [f"{words.shortened(name)} {digest}" for name, digest in record.data_hashes.items()]
    versions = (f"{name} {version}" for name, version in record.versions.items())
    told += [
        say("Data (XXH3-128): {hashes}.", hashes=words.listed(hashes, _HASHES_IN_TEXT)),
        say("Software: {versions}.", versions=words.listed(versions, 20)),
    ]
    lead = say("A paragraph to paste into a paper. One click selects all of it.")
    blocks: list[Block] = [Text(lead, aside=True), Quote(told)]
    if len(hashes) > _HASHES_IN_TEXT:
        shown = list(record.data_hashes.items())[:MOST_HASHES]
        table = Table("ll", [say("Source"), "XXH3-128"], shown)
        blocks.append(Fold(say("Every batch"), [table, *words.left_out(shown, len(hashes))]))
    return Section("methods", say("Methods"), blocks)


def _split(record: StudyRecord) -> list[Phrase]:
    """The parts as they were for the test, or before it, as they are now."""
    now = {name: part.rows for name, part in record.parts.items()}
    sizes = now if record.test is None else dict(record.test.parts)
    told = [
        say(
            "The data ({rows} rows) were split with seed {seed} into {train} training rows for "
            "fitting, {validation} validation rows for choices, and {test} test rows for the "
            "final score.",
            rows=sum(sizes.values()),
            seed=str(record.options.seed),
            **{name: sizes.pop(name, 0) for name in ("train", "validation", "test")},
        )
    ]
    others = [
        say("{rows} in {part}", part=words.part_name(name), rows=rows)
        for name, rows in sizes.items()
        if rows
    ]
    if others:
        told.append(say("Of the other rows, there were {parts}.", parts=words.listed(others)))
    if record.selection is not None and record.selection.folds > 1:
        told.append(say("Under cross-validation, training and validation rows served both ends."))
    if sum(line.parts is not None for line in record.log) > 1:
        told.append(say("The parts' sizes changed during the study, as its ledger records."))
    if record.roles.drop:
        dropped = words.listed(map(words.quoted, record.roles.drop), 12)
        told.append(say("Columns left out of the features: {columns}.", columns=dropped))
    return told + split_rules(record.roles)


def _audit(record: StudyRecord) -> list[Phrase]:
    told = []
    if record.audit is not None:
        found = words.listed(dict.fromkeys(one.code for one in record.audit.findings), 12)
        told.append(
            say("The audit reported: {codes}.", codes=found)
            if record.audit.findings
            else say("An audit for leaks found nothing.")
        )
    if accepted := record.accepted if record.test is None else record.test.accepted:
        names = (
            say("{name} ({detail})", name=one.code, detail=words.listed(one.columns, 3))
            if one.columns
            else one.code
            for one in accepted
        )
        told.append(say("Accepted without mending: {findings}.", findings=words.listed(names)))
    return told


def _untested(record: StudyRecord) -> list[Phrase]:
    return [record.spent or say("The test rows have not been scored.")]


def _test(sitting: Sitting) -> list[Phrase]:
    score = sitting.score
    estimate = score.metrics[score.headline]
    figure = words.value(estimate.value)
    if estimate.low is not None:
        interval = words.interval(estimate, score.confidence)
        figure = say("{name} ({detail})", name=figure, detail=interval)
    result = say(
        "On the {rows} test rows, the {metric} of {model} was {score}, against {baseline} for the "
        "baseline.",
        rows=sitting.rows,
        model=words.quoted(sitting.model),
        metric=words.metric_name(score.headline),
        score=figure,
        baseline=words.value(score.baseline[score.headline].value),
    )
    standing = {
        "fresh": say("Those rows had been sealed until then, and had steered no choice."),
        "redrawn": say(
            "After a new split, some test rows had served models that were then discarded."
        ),
        "reused": say("These rows had been seen before, so these are validation figures."),
    }[sitting.standing]
    told = [result, standing, baseline_guess(score), interval_unit(score)]
    told += [*headline_notes(score), *sitting.caveats][:_MOST_CAVEATS]
    if sitting.earlier_fit:
        told.append(say("The model was afterwards refitted on all rows, and not tested again."))
    return told
