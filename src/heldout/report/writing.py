"""A report as a file."""

from pathlib import Path

from heldout.auditing.results import Audit
from heldout.display import as_html
from heldout.errors import InputError
from heldout.report.languages import choose_language
from heldout.report.record import StudyRecord
from heldout.scoring.results import Comparison, Score

Subject = StudyRecord | Audit | Score | Comparison

MARK = "<!-- heldout report -->"
_SUFFIXES = (".html", ".htm", ".md")


def check_report(path: Path, lang: str | None = None) -> None:
    """Refuse what `write_report` would, so that a caller can do so before any long work."""
    choose_language(lang)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"A report cannot be written as {path.name!r}. End the name in .html or .md; "
            "for a PDF, print the HTML page from a browser."
        )
    if path.exists():
        with path.open("rb") as existing:
            start = existing.read(100)
        if start and MARK.encode() not in start:
            raise InputError(
                f"{path} exists and is not a heldout report, so it was left alone. "
                "Name another file, or delete that one."
            )


def write_report(subject: Subject, path: Path, lang: str | None = None) -> None:
    """Write one offline HTML page, or Markdown if `path` ends in .md."""
    check_report(path, lang)
    shown = [subject.audit, subject.selection] if isinstance(subject, StudyRecord) else [subject]
    path.write_text(MARK + "".join(as_html(one.blocks()) for one in shown if one), "utf-8")
