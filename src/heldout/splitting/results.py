"""What `heldout.split` returns."""

from typing import TYPE_CHECKING, Any

from heldout.display import Block, Grid, Line
from heldout.parts import Part
from heldout.phrases import Phrase
from heldout.results import Result

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Parts(Result, frozen=True, kw_only=True, eq=False):
    """The positions of each part's rows, in ascending order.

    With two sources, the positions of the second follow those of the first. `findings` holds
    the codes of what deserves attention: `small-test`, or, between two sources,
    `duplicate-rows`, `shared-groups` and `time-order`.
    """

    train: "NDArray[Any]"
    validation: "NDArray[Any]"
    test: "NDArray[Any]"
    train_dev: "NDArray[Any]"
    purged: "NDArray[Any]"
    pending: "NDArray[Any]"
    notes: list[Phrase]
    findings: list[str]

    def blocks(self) -> list[Block]:
        sizes = {str(part): len(getattr(self, str(part), ())) for part in Part}
        total = sum(sizes.values())
        rows = [[name, f"{n:,}", f"{n / total:.1%}"] for name, n in sizes.items() if n]
        return [Grid(["part", "rows", "share"], rows), *map(Line, self.notes)]
