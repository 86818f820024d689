"""The ledger in words."""

from itertools import groupby

from heldout.phrases import Phrase, say
from heldout.report.record import LogLine
from heldout.report.words import learner_name, listed, metric_name, model_name, term, terms
from heldout.study.storage import events
from heldout.study.storage.events import Event
from heldout.study.storage.state import State


def log_lines(state: State) -> tuple[LogLine, ...]:
    """A line for each event, except that trials in a row share one."""
    lines, parts = [], None
    for is_trial, run in groupby(state.entries, lambda one: isinstance(one.event, events.Trial)):
        entries = list(run)
        for entry in entries[-1:] if is_trial else entries:
            tried = say("Candidates tried on the validation rows: {count}.", count=len(entries))
            changed = entry.rows.parts if entry.rows and entry.rows.parts != parts else None
            parts = changed or parts
            lines.append(
                LogLine(
                    line=entry.line,
                    at=entry.at,
                    event=type(entry.event).__name__.lower(),
                    text=tried if is_trial else _of_rows(entry.event) or _of_models(entry.event),
                    parts=changed,
                )
            )
    return tuple(lines)


def _of_rows(event: Event) -> Phrase | None:  # noqa: C901
    match event:
        case events.Split(batches=()):
            return say(
                "Split all rows again, with seed {seed}.", seed=str(event.setup.options.seed)
            )
        case events.Split():
            sources = ", ".join(batch.source for batch in event.batches)
            return say("Split {sources}.", sources=sources)
        case events.Add():
            return say(
                "Added {rows} rows of {source}.", rows=event.batch.rows, source=event.batch.source
            )
        case events.Labels():
            return say(
                "Took {rows} late labels from {source}.", rows=event.rows, source=event.source
            )
        case events.Move():
            return say(
                "Moved {rows} rows from {part} to {to}.",
                rows=event.rows,
                part=term(event.part),
                to=term(event.to),
            )
        case events.Columns():
            changes = [
                *(f"+{name}" for name in event.added),
                *(f"-{name}" for name in event.dropped),
            ]
            return say("Changed the columns: {changes}.", changes=", ".join(changes))
        case events.Audit():
            return say(
                "Audited. Findings: {all}; blocking: {blocking}.",
                all=event.findings,
                blocking=event.blocking,
            )
        case events.Accept():
            return say("Accepted {findings}.", findings=", ".join(event.findings))
        case events.Use():
            return say("Gave the labels of {parts} to {by}.", parts=terms(event.parts), by=event.by)
        case events.Reveal():
            return say("Revealed the test labels in an export, which spent them.")
    return None


def _of_models(event: Event) -> Phrase:
    match event:
        case events.Select():
            return say(
                "Selected model {number} ({name}): validation {metric} {value}.",
                number=event.model.number,
                name=learner_name(event.model.name),
                metric=metric_name(event.metric),
                value=event.validation.value,
            )
        case events.Refit():
            return say(
                "Refitted model {of} on {rows}, as model {number}.",
                of=event.of,
                rows=term(event.on),
                number=event.model.number,
            )
        case events.Rebuild():
            return say("Fitted model {number} again from its recipe.", number=event.model.number)
        case events.Validate():
            return say(
                "Validated {name}: {metric} {value}.",
                name=event.name,
                metric=metric_name(event.metric),
                value=event.validation.value,
            )
        case events.Monitor():
            return say("Recorded the training curves of {name}.", name=event.name)
        case events.Test():
            return say(
                "Tested {names} ({standing}): {metric} {value}.",
                names=listed(map(model_name, event.names)),
                standing=term(event.standing),
                metric=metric_name(event.metric),
                value=event.value.value,
            )
    assert isinstance(event, events.Predict)
    return say("Logged {rows} predictions by model {number}.", rows=event.rows, number=event.model)
