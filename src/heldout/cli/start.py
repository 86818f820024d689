"""The commands that make a study: `demo`, `run` and `split`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from msgspec.structs import replace

from heldout.cli.options import GUESS, Accept, Json, Language, Reading, given
from heldout.cli.output import command_line, progress_bar, show, show_notes
from heldout.cli.search_options import NO_GOAL, NO_SEARCHING, Goal, Searching
from heldout.cli.split_options import (
    NO_COLUMNS,
    NO_SOURCES,
    NO_SPLITTING,
    Columns,
    Sources,
    Splitting,
)
from heldout.errors import InputError
from heldout.phrases import say
from heldout.report.record import Step

NewFolder = Annotated[
    Path | None, Parameter(help="The study's folder. By default, the data's name plus .study.")
]


def demo(*, data: Literal["breast-cancer", "patients"] | None = None, json: Json = False) -> None:
    """Do the whole job on a real table that scikit-learn bundles.

    Parameters
    ----------
    data
        Only write this example table here, as NAME.csv, to try the other commands on.
    """
    from heldout.cli.examples import TABLES
    from heldout.study import running

    if data is not None:
        text, path = TABLES[data]().write_csv().encode(), Path(f"{data}.csv")
        if path.exists() and path.read_bytes() != text:
            raise InputError(f"{path} already exists. Move it, or run this in another folder.")
        path.write_bytes(text)
        show_notes([f"Wrote {path}."])
        return
    show_notes(["569 breast tumours (Wolberg, Street and Mangasarian): which are malignant?"])
    with progress_bar() as progress:
        done = running.run(
            TABLES["breast-cancer"](),
            {"target": "diagnosis"},
            {"trials": 6},
            folder=Path(tempfile.mkdtemp(prefix="heldout-")) / "demo.study",
            final=True,
            progress=progress,
        )
    own = Step("heldout run DATA.csv --target COLUMN", say("Do the same on your own table:"))
    show(replace(done, next=(own,)), json)


def run(
    data: list[Path],
    /,
    *,
    final: bool = False,
    accept: Accept = None,
    study: NewFolder = None,
    lang: Language = None,
    columns: Columns = NO_COLUMNS,
    splitting: Splitting = NO_SPLITTING,
    sources: Sources = NO_SOURCES,
    searching: Searching = NO_SEARCHING,
    goal: Goal = NO_GOAL,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Split, audit, select a model and write the report. Finished steps are reused.

    Parameters
    ----------
    data
        A table, several files with the same columns, or a folder of images by class.
    final
        Also take the one test.
    """
    from heldout.study import running

    split_by: Any = {**given(columns, splitting, sources), "reading": reading.options()}
    search_by: Any = searching.arguments(goal)
    with progress_bar() as progress:
        done = running.run(
            data,
            split_by,
            search_by,
            folder=study,
            final=final,
            accept=accept or (),
            lang=lang,
            command=command_line.get(),
            progress=progress,
        )
    show(done, json)


def split(
    data: list[Path],
    /,
    *,
    out: Path | None = None,
    study: NewFolder = None,
    columns: Columns = NO_COLUMNS,
    splitting: Splitting = NO_SPLITTING,
    sources: Sources = NO_SOURCES,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Split the rows without leaks, and make the study that keeps the test sealed.

    Parameters
    ----------
    data
        A table, several files with the same columns, or a folder of images by class.
    out
        Also export the parts into this folder.
    """
    from heldout.study.study import Study

    arguments = given(columns, splitting, sources)
    with progress_bar() as progress:
        made = Study.create(study, data, reading=reading.options(), progress=progress, **arguments)
        files = made.export(out).files if out else ()
    show(replace(made.parts(), files=files), json)
