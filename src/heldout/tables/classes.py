"""A target's classes, from how often each label occurs."""

from collections import Counter
from collections.abc import Sequence

from heldout.errors import InputError, listed, unknown_name
from heldout.tables.names import folded
from heldout.tables.roles import Task
from heldout.tables.target import Target

_SAME_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false"}


def classification(
    name: str, counts: Counter[str], task: Task | None, positive: str | None
) -> Target:
    counts, notes = _merged_spellings(counts)
    classes = _in_order(list(counts))
    if len(classes) < 2:
        raise constant_target(name, classes[0] if classes else "")
    if task == "binary" and len(classes) > 2:
        raise InputError(
            f"A binary task has two classes, but {name!r} has {len(classes):,}: "
            f"{listed(classes)}. Use --task multiclass, or mend the labels."
        )
    if task == "multiclass" or len(classes) > 2:
        if positive is not None:
            raise InputError(
                f"--positive is for a binary task, but {name!r} is multiclass. Leave it out."
            )
        return Target(name, "multiclass", classes, None, notes)
    if positive is None:
        rarer = min(reversed(classes), key=counts.__getitem__)
        return Target(name, "binary", classes, rarer, notes)
    [position] = class_positions([positive], classes)
    if position is None:
        raise unknown_name("class", positive, classes, repr(name))
    return Target(name, "binary", classes, classes[position], notes)


def class_positions(texts: Sequence[str | None], classes: tuple[str, ...]) -> list[int | None]:
    """The class that each text can only mean; -1 if it is missing, None if it is unknown."""
    exact = {text: at for at, text in enumerate(classes)}
    loose = {folded(text): at for text, at in exact.items()}
    if len(loose) < len(classes):
        loose = {}
    if set(loose) in ({"0", "1"}, {"false", "true"}):
        loose |= {_SAME_TRUTH[text]: at for text, at in loose.items()}
    if all(map(str.isdecimal, loose)) and len(set(map(len, loose))) == 1:
        loose |= {text.lstrip("0") or "0": at for text, at in loose.items()}  # 02 comes back as 2.
    return [-1 if text is None else exact.get(text, loose.get(folded(text))) for text in texts]


def constant_target(name: str, value: str) -> InputError:
    return InputError(
        f"The target {name!r} has only one class or value, {value!r}, so there is nothing to "
        "predict. Check --target, or add rows with other labels."
    )


def _merged_spellings(counts: Counter[str]) -> tuple[Counter[str], tuple[str, ...]]:
    """`Yes` and `yes` are one class, under the commoner spelling.

    An alphabet keeps its cases, and so do the genotypes `AA`, `Aa` and `aa`.
    """
    longest = max(map(len, counts), default=0)
    if (longest == 1 and len(counts) > 10) or (longest == 2 and len(set(map(folded, counts))) == 1):
        return counts, ()
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(folded(text), []).append(text)
    merged = Counter({same[0]: sum(counts[text] for text in same) for same in spellings.values()})
    several = [same for same in spellings.values() if same[1:]]
    return merged, tuple(f"The labels {listed(same)} count as one class." for same in several[:5])


def _in_order(classes: list[str]) -> tuple[str, ...]:
    try:
        return tuple(sorted(sorted(classes), key=float))
    except ValueError:
        return tuple(sorted(classes))
