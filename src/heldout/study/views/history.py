"""Each model's validation and test scores, and whether they have improved together."""

from msgspec.structs import replace

from heldout.report.record import ModelScores
from heldout.scoring.results import Estimate
from heldout.study.storage import events
from heldout.study.storage.state import State


def history(state: State) -> tuple[ModelScores, ...]:
    """Each model's scores, in the order in which the models first appeared."""
    models: dict[str, ModelScores] = {}
    for entry in state.entries:
        event = entry.event
        if isinstance(event, events.Select | events.Refit):
            fit = state.fits[event.model.number]
            scores = ModelScores(
                model=fit.title, metric=fit.selected.metric, validation=fit.selected.validation
            )
            models.setdefault(fit.title, scores)
        elif isinstance(event, events.Validate):
            scores = ModelScores(model=event.name, metric=event.metric, validation=event.validation)
            models[event.name] = _with_tests(scores, models.get(event.name))
        elif isinstance(event, events.Test):
            name = event.names[0]
            known = models.get(name, ModelScores(model=name, metric=event.metric, validation=None))
            models[name] = replace(
                known,
                tests=(*known.tests, event.value),
                standings=(*known.standings, event.standing),
                pooled=event.pooled or known.pooled,
            )
    return tuple(_with_trends(list(models.values())))


def _with_tests(scores: ModelScores, earlier: ModelScores | None) -> ModelScores:
    """A name that has been tested keeps the validation score that it was tested with."""
    return earlier if earlier and earlier.tests else scores


def _with_trends(models: list[ModelScores]) -> list[ModelScores]:
    before: ModelScores | None = None
    for at, model in enumerate(models):
        if not model.validation or model.standings[:1] in ((), ("reused",)):
            continue
        if before and before.validation and before.metric == model.metric:
            validation = _change(before.validation, model.validation)
            if product := validation * _change(before.tests[0], model.tests[0]):
                models[at] = replace(model, improved_together=product > 0)
        before = model
    return models


def _change(before: Estimate, after: Estimate) -> float:
    return 0 if before.value is None or after.value is None else after.value - before.value
