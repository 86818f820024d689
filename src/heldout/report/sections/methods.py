"""A paragraph to paste into a paper, with all that is needed to repeat the study."""

from collections.abc import Mapping

from heldout.display import Words
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.document import Aside, Block, Fold, Quote, Section, Table
from heldout.report.record import Sitting, StudyRecord
from heldout.report.sections.parts import split_rules
from heldout.report.sections.scores import baseline_guess, headline_notes, interval_unit
from heldout.report.sections.search import search_sentences

_MOST_HASHES = 100
_HASHES_IN_TEXT = 3
_MOST_CAVEATS = 8


def methods_section(record: StudyRecord) -> Section:
    told: list[Words] = [*_split(record), *_later_sizes(record), *_audit(record)]
    # A search whose winner is not the tested model would be mistaken for that model's.
    if record.selection is not None and (record.test is None or record.winner_tested):
        told += search_sentences(record.selection)
    if own := len(record.outside_scores):
        told.append(say("Models fitted elsewhere and scored on the validation rows: {n}.", n=own))
    if record.test is None:
        told.append(record.spent or say("The test rows have not been scored."))
    else:
        told += _test(record, record.test)
    hashes = [f"{words.shortened(name)} {digest}" for name, digest in record.data_hashes.items()]
    versions = (f"{name} {version}" for name, version in record.versions.items())
    told += [
        say(
            "The data, as stored in the study (XXH3-128): {hashes}.",
            hashes=words.listed(hashes, _HASHES_IN_TEXT),
        ),
        say("Software: {versions}.", versions=words.listed(versions, 20)),
    ]
    blocks: list[Block] = [Aside(say("A paragraph to paste into a paper.")), Quote(told)]
    if len(hashes) > _HASHES_IN_TEXT:
        shown = list(record.data_hashes.items())[:_MOST_HASHES]
        table = Table("ll", [say("Source"), "XXH3-128"], shown)
        blocks.append(Fold(say("Every batch"), [table, *words.left_out(shown, len(hashes))]))
    return Section("methods", say("Methods"), blocks)


def _split(record: StudyRecord) -> list[Phrase]:
    sizes = dict(_sizes_at_split(record))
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
    if any(sizes.values()):
        told.append(say("The other rows were: {parts}.", parts=_listed_sizes(sizes)))
    if record.roles.drop:
        dropped = words.listed(map(words.quoted, record.roles.drop), 12)
        told.append(say("Columns left out of the features: {columns}.", columns=dropped))
    return told + split_rules(record)


def _sizes_at_split(record: StudyRecord) -> Mapping[str, int]:
    """As the latest split left them. A line of the log has sizes only if it changed them."""
    sizes = at_split = record.sizes
    for line in record.log:
        sizes = line.parts or sizes
        if line.event == "split":
            at_split = sizes
    return at_split


def _later_sizes(record: StudyRecord) -> list[Phrase]:
    parts = _listed_sizes(record.test.parts if record.test else record.sizes)
    if parts == _listed_sizes(_sizes_at_split(record)):
        return []
    if record.test is None:
        return [say("Rows were later added or moved, and the parts are now: {parts}.", parts=parts)]
    return [
        say("Rows were later added or moved; the parts at the test were: {parts}.", parts=parts)
    ]


def _listed_sizes(sizes: Mapping[str, int]) -> Words:
    filled = [name for name in words.PART_NAMES if sizes.get(name)]
    counts = (say("{rows} {part}", rows=sizes[name], part=words.term(name)) for name in filled)
    return words.listed(counts, len(filled))


def _audit(record: StudyRecord) -> list[Phrase]:
    told = []
    if record.audit is not None:
        found = words.terms(dict.fromkeys(one.code for one in record.audit.findings))
        told.append(
            say("The audit reported: {codes}.", codes=found)
            if record.audit.findings
            else say("An audit for leaks found nothing.")
        )
    if accepted := record.accepted if record.test is None else record.test.accepted:
        names = (
            words.detailed(words.term(one.code), words.listed(one.columns, 3))
            if one.columns
            else words.term(one.code)
            for one in accepted
        )
        told.append(say("Accepted without mending: {findings}.", findings=words.listed(names)))
    return told


def _test(record: StudyRecord, sitting: Sitting) -> list[Phrase]:
    score = sitting.score
    estimate = score.metrics[score.headline]
    figure = words.value(estimate.value)
    if estimate.low is not None:
        figure = words.detailed(figure, words.interval(estimate, score.confidence))
    result = say(
        "On the {rows} test rows, the {metric} of {model} was {score}, against {baseline} for the "
        "baseline.",
        rows=sitting.rows,
        model=words.quoted(words.model_name(sitting.model)),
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
    told = [result, standing, baseline_guess(score, score.headline), interval_unit(score)]
    told += [*headline_notes(score), *sitting.caveats][:_MOST_CAVEATS]
    if record.winner_tested and record.refits_since("select") > record.refits_since("test"):
        told.insert(0, say("Before the test, the winner was refitted with the same choices."))
    if record.refitted_since_test:
        told.append(say("The model was afterwards refitted, and not tested again."))
    return told
