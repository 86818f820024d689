"""The `explain` command."""

from heldout.cli.options import Json
from heldout.cli.output import show


def explain(*term: str, lang: str | None = None, json: Json = False) -> None:
    """Say in plain words what a term, a finding or a diagnosis means.

    Parameters
    ----------
    term
        Such as validation, learning rate or target-leak, in English or Chinese. Leave it out
        for the list.
    lang
        en, zh-Hans or zh-Hant. The default comes from your locale.
    """
    from heldout.report import glossary

    show(glossary.explain(" ".join(term) or None, lang), json)
