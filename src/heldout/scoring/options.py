"""What a user can ask of scoring."""

from msgspec import Struct

from heldout.errors import InputError


class ThresholdGoal(Struct, frozen=True, kw_only=True):
    """What a threshold is chosen for. With neither minimum, the goal is the best F1."""

    min_recall: float | None = None
    min_precision: float | None = None

    def __str__(self) -> str:
        if self.min_recall is not None:
            return f"recall of at least {self.min_recall:g}"
        if self.min_precision is not None:
            return f"precision of at least {self.min_precision:g}"
        return "the best F1"


def threshold_goal(
    min_recall: float | None = None, min_precision: float | None = None, best_f1: bool = False
) -> ThresholdGoal | None:
    """The goal that these options name, if they name one."""
    minimums = {"--min-recall": min_recall, "--min-precision": min_precision}
    given = {option: value for option, value in minimums.items() if value is not None}
    if len(given) + best_f1 > 1:
        raise InputError(
            "A threshold can serve one goal. Give one of --min-recall, --min-precision, --best-f1."
        )
    for option, value in given.items():
        if not 0 < value <= 1:
            raise InputError(f"{option} is {value:g}. Give a share above 0, up to 1, such as 0.9.")
    if not given and not best_f1:
        return None
    return ThresholdGoal(min_recall=min_recall, min_precision=min_precision)


def check_confidence(confidence: float) -> None:
    if not 0.5 <= confidence < 1:
        raise InputError(
            f"The confidence is {confidence:g}. Give a share from 0.5 to below 1, such as 0.95."
        )
