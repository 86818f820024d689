"""The names and small phrases that every section uses."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import reduce

from heldout.display import Words
from heldout.phrases import Phrase, level, number, say
from heldout.report.document import Aside, Block, Noted
from heldout.scoring.catalogue import METRICS, metric_phrase
from heldout.scoring.results import Estimate
from heldout.selection.options import LEARNERS

# A part is always named by its role too, since "test" and "validate" mislead in Chinese.
PART_NAMES = {
    "train": say("Train (homework)"),
    "train_dev": say("Train-dev (unseen homework)"),
    "validation": say("Validation (mock exams)"),
    "test": say("Test (final exam)"),
    "purged": say("Purged (left out)"),
    "pending": say("Pending (no label yet)"),
    "forward": say("Forward (labelled later)"),
}
BUILT_IN_MODELS = (*LEARNERS, "ensemble", "baseline")
_MODEL_TITLE = re.compile(r"model (\d+) \((.+)\)", re.DOTALL)
_MOST_NAMES = 6
_LONGEST_NAME = 80


def term(name: str) -> Phrase:
    """One of heldout's own names: in English as it is typed, and otherwise translated."""
    return Phrase(name, {})


def terms(names: Iterable[str]) -> Words:
    return listed(map(term, names), most=20)


def part_name(part: str) -> Words:
    return PART_NAMES.get(part, part)


def row_name(part: str, row: int) -> Phrase:
    return say("{part}, row {row}", part=part_name(part), row=str(row))


def learner_name(name: str) -> Words:
    return term(name) if name in BUILT_IN_MODELS else name


def model_name(title: str) -> Words:
    """A study calls its models "model 1 (boosting)". Any other title is the user's own."""
    if found := _MODEL_TITLE.fullmatch(title):
        return say("model {number} ({name})", number=found[1], name=learner_name(found[2]))
    return title


def metric_name(metric: str) -> Words:
    return metric_phrase(metric) if metric in METRICS else metric


def direction(metric: str) -> Words:
    if metric not in METRICS:
        return ""
    return say("Higher is better.") if METRICS[metric].higher_is_better else say("Lower is better.")


def value(figure: float | None) -> Words:
    return say("undefined") if figure is None else number(figure)


def span(estimate: Estimate) -> Words:
    if estimate.low is None:
        return ""
    return say("{low} to {high}", low=number(estimate.low), high=number(estimate.high))


def interval(estimate: Estimate, confidence: float) -> Words:
    """The interval in full, or why there is none."""
    if estimate.low is None:
        return estimate.reason or say("No interval can be given.")
    return say("{level} interval: {span}", level=level(confidence), span=span(estimate))


def with_interval(estimate: Estimate | None) -> Noted:
    return Noted("–") if estimate is None else Noted(value(estimate.value), span(estimate))


def percent(share: float) -> str:
    """A share that is small, but there, is never rounded to nothing."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def moment(at: str) -> str:
    """One of the ledger's times, to the minute."""
    return f"{datetime.fromisoformat(at).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def shortened(text: str, longest: int = _LONGEST_NAME) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def quoted(name: Words) -> Phrase:
    """Users' text, set off from the sentence around it. heldout's own words need no marks."""
    return name if isinstance(name, Phrase) else say("“{name}”", name=shortened(name))


def detailed(name: Words, detail: Words) -> Phrase:
    return say("{name} ({detail})", name=name, detail=detail)


def sentences(*pieces: Words | None) -> Words:
    """One after another, with a space between them in languages that use one."""
    given = [piece for piece in pieces if piece]
    return reduce(lambda a, b: say("{first} {second}", first=a, second=b), given) if given else ""


def listed(items: Iterable[Words], most: int = _MOST_NAMES) -> Words:
    every = list(items)
    shown = reduce(lambda a, b: say("{first}, {second}", first=a, second=b), every[:most] or [""])
    if len(every) <= most:
        return shown
    return say("{items} and {count} more", items=shown, count=len(every) - most)


def left_out(shown: Sequence[object], total: int) -> list[Block]:
    """The note under a list that was cut short to keep the page small."""
    if len(shown) >= total:
        return []
    note = say("{shown} of {total} are shown; --json has them all.", shown=len(shown), total=total)
    return [Aside(note)]
