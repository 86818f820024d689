"""The commands that change nothing: `status`, `log`, `verify` and `report`."""

from pathlib import Path

from heldout.cli.options import Folder, Json, Language, opened
from heldout.cli.output import show
from heldout.errors import RefusedError


def status(*, study: Folder = None, json: Json = False) -> None:
    """Say where the study stands, and what can be done next."""
    with opened(study) as own:
        result = own.status()
    show(result, json)


def log(*, study: Folder = None, json: Json = False) -> None:
    """List everything that has been done to the study."""
    with opened(study) as own:
        result = own.log()
    show(result, json)


def verify(*, study: Folder = None, json: Json = False) -> int:
    """Check the ledger, the files and the invariants. Exits with 3 on a fault."""
    from heldout.study.storage.store import find_study
    from heldout.study.views import verification

    result = verification.verify(find_study(study))
    show(result, json)
    return 0 if result.ok else RefusedError.exit_code


def report(
    *, out: Path | None = None, lang: Language = None, study: Folder = None, json: Json = False
) -> None:
    """Write the study's report: one HTML file that works offline.

    Parameters
    ----------
    out
        The file to write, .html or .md. By default, NAME.report.html beside the study.
    """
    with opened(study) as own:
        result = own.report(out, lang)
    show(result, json)
