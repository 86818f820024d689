"""The study through time: each model's scores, and the ledger."""

from collections.abc import Sequence

from heldout.display import Heading
from heldout.phrases import say
from heldout.report import words
from heldout.report.document import Aside, Block, Cell, Event, Events, Fold, Noted, Section, Table
from heldout.report.record import LogLine, ModelScores, StudyRecord

_MOST_MODELS = 30
_MOST_SITTINGS = 6
_MOST_EVENTS = 300
_OPEN_EVENTS = 20
_SITTING_NAMES = {
    "fresh": say("on fresh test rows"),
    "redrawn": say("on redrawn test rows"),
    "reused": say("on reused test rows"),
}


def history_section(record: StudyRecord) -> Section:
    blocks = _metric_note(record)
    models = record.history[-_MOST_MODELS:]
    if len(models) > 1 or any(len(model.tests) > 1 for model in models):
        header = [say("Model"), words.part_name("validation"), words.part_name("test")]
        table = Table("lrr", header, [row for model in models for row in _model_rows(model)])
        blocks += [table, *words.left_out(models, len(record.history))]
        if record.selection is not None:
            blocks.append(Aside(say("A winner's validation interval is widened for the search.")))
        blocks.append(Heading(say("The ledger")))
    log = record.log[-_MOST_EVENTS:]
    if earlier := log[:-_OPEN_EVENTS]:
        older = [*words.left_out(log, len(record.log)), _events(earlier)]
        blocks.append(Fold(say("Earlier steps"), older, printed=False))
    return Section("history", say("History"), [*blocks, _events(log[-_OPEN_EVENTS:])], ["seal"])


def _metric_note(record: StudyRecord) -> list[Block]:
    if not record.test or all(one.metric == record.test.score.headline for one in record.history):
        return []
    note = say(
        "Here each model is given in the metric that it was chosen by. The first screen leads "
        "with {metric}, and the test's own section has every metric.",
        metric=words.metric_name(record.test.score.headline),
    )
    return [Aside(note)]


def _model_rows(model: ModelScores) -> list[list[Cell]]:
    """A row for the model and its first fresh test, and one for each other sitting."""
    sittings = list(zip(model.tests, model.standings, strict=True))[-_MOST_SITTINGS:]
    pooled = model.pooled if len(sittings) > 1 else None
    fresh = next((at for at, (_, standing) in enumerate(sittings) if standing == "fresh"), None)
    test = None if fresh is None else sittings.pop(fresh)[0]
    moved = say("validation and test moved apart") if model.improved_together is False else None
    about = words.listed(filter(None, [words.metric_name(model.metric), moved]))
    rows = [(Noted(words.model_name(model.model), about, below=True), model.validation, test)]
    for estimate, standing in sittings:
        name = Noted("", _SITTING_NAMES[standing])
        rows.append((name, estimate, None) if standing == "reused" else (name, None, estimate))
    if pooled is not None:
        rows.append((Noted("", say("all tests pooled")), None, pooled))
    return [[name, *map(words.with_interval, estimates)] for name, *estimates in rows]


def _events(lines: Sequence[LogLine]) -> Events:
    def event(line: LogLine) -> Event:
        colour = "test" if line.event in ("test", "reveal") else "plain"
        return Event(words.moment(line.at), f"{line.line}. {line.event}", line.text, colour)

    return Events(list(map(event, lines)))
