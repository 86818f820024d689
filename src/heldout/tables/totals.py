"""A spreadsheet's last row often sums up the others, and is no example."""

import math
import re

from heldout.errors import InputError
from heldout.tables.cells import Source
from heldout.tables.kinds.passes import read_values
from heldout.tables.names import cols
from heldout.tables.schema import Layout

_TOTAL = re.compile(r"(grand)?totals?|sum|summe|gesamt|[合总總][计計和]|汇总|彙總")
_MEAN = re.compile(r"mean|average|avg|平均[值分数數]?|均值")


def refuse_totals(source: Source, layout: Layout) -> None:
    numbers = [column for column in layout.columns if column.kind == "number"][:20]
    if layout.rows < 3 or not numbers:
        return
    last = source.cells.last_row().row(0)
    words = [re.sub(r"[\s:：]", "", cell.lower()) for cell in last if isinstance(cell, str)][:3]
    says_total, says_mean = (any(map(name.fullmatch, words)) for name in (_TOTAL, _MEAN))
    if not (says_total or says_mean or last[0] is None):
        return
    cells = source.cells.scan().select(cols(column.name for column in numbers)).collect()
    agreeing = 0
    for values in read_values(cells, numbers, {})[0]:
        own, above = values[-1], values.head(-1).drop_nulls().to_numpy()
        if own and len(above) and says_mean:
            agreeing += abs(own - above.mean()) < above.std() / 100
        elif own and len(above) and (says_total or own > above.max()):
            agreeing += math.isclose(own, above.sum(), rel_tol=1e-4)
    # `Average` may be a category, and one sum may agree by chance.
    if agreeing >= (1 if says_total else max(2, len(numbers) / 2)):
        raise InputError(
            f"{source.name} ends in a row of {'means' if says_mean else 'totals'}, on "
            f"{source.place(layout.rows - 1)}. Delete that row, since it is no example."
        )
