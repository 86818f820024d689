"""A report as a file."""

from pathlib import Path

from heldout.errors import InputError
from heldout.report.contents import Subject, document_of
from heldout.report.languages import choose_language
from heldout.report.markdown import as_markdown
from heldout.report.voice import Voice
from heldout.report.webpage import as_webpage

MARK = "<!-- heldout report -->"
MOST_BYTES = 2_000_000
_SUFFIXES = (".html", ".htm", ".md")
_SENTENCE_LENGTHS = (2000, 400, 100)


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
    render = as_markdown if path.suffix.lower() == ".md" else as_webpage
    document = document_of(subject)
    # Every list in a document is bounded, so only very long names can make a page too large.
    for longest in _SENTENCE_LENGTHS:
        text = f"{MARK}\n{render(document, Voice(choose_language(lang), longest))}"
        content = text.encode(errors="backslashreplace")
        if len(content) < MOST_BYTES:
            break
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
