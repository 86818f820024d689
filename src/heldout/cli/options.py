"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from heldout.cli.output import progress_bar
from heldout.tables.options import ReadOptions

if TYPE_CHECKING:
    from heldout.study.study import Study

Json = Annotated[bool, Parameter(help="Print one JSON object instead of text.")]
Folder = Annotated[
    Path | None, Parameter(help="The study's folder. By default, the only study in this one.")
]
Trust = Annotated[bool, Parameter(help="Let the models in someone else's study run their code.")]
Accept = Annotated[
    list[str] | None,
    Parameter(help="Go on despite a blocking finding: CODE or CODE:COLUMN. Repeatable."),
]
Language = Annotated[
    str | None,
    Parameter(help="The report's language: en, zh-Hans or zh-Hant. By default, the locale's."),
]
Report = Annotated[Path | None, Parameter(help="Also write a report to this .html or .md file.")]


@contextmanager
def opened(folder: Path | None, trust: bool = False) -> Iterator["Study"]:
    from heldout.study.study import Study

    with progress_bar() as progress:
        yield Study.open(folder, trust=trust, progress=progress)


def given(*options: Any) -> dict[str, Any]:
    """The options that were given, as the library's keyword arguments."""
    pairs = ((one.name, getattr(each, one.name)) for each in options for one in fields(each))
    return {name: value for name, value in pairs if value is not None}


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    "Whether the first line holds names. Without one, columns are column_1, column_2, ..."
    skip: int | None = None
    "The number of lines above the header."
    separator: str | None = None
    "The character between cells."
    encoding: str | None = None
    "The text encoding, such as gb18030 or big5."
    sheet: str | None = None
    "The sheet of a workbook."
    decimal: str | None = None
    "The decimal mark: a full stop or a comma."
    date_format: str | None = None
    "How dates are spelt, such as %d/%m/%Y."
    missing: tuple[str, ...] | None = None
    "A further spelling of a missing value. Repeatable."
    text: tuple[str, ...] | None = None
    "A column that is text, whatever it looks like. Repeatable."

    def options(self) -> ReadOptions:
        return ReadOptions(**given(self))


GUESS = Reading()
