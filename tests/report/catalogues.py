"""The templates that need translating.

`python -m tests.report.catalogues` prints, for each language, the entries that its catalogue
lacks, ready to fill in, and the entries that no code uses.
"""

import ast
import json
import sys
from functools import cache
from pathlib import Path
from typing import get_args

import heldout
from heldout.report.languages import LANGUAGES, catalogue
from heldout.report.record import Standing
from heldout.report.words import BUILT_IN_MODELS, PART_NAMES
from heldout.scoring.catalogue import METRICS

TRANSLATED = [language for language in LANGUAGES if language != "en"]
TERMS = [
    *(metric.display for metric in METRICS.values()),
    *PART_NAMES,
    *get_args(Standing),
    *BUILT_IN_MODELS,
    *("train+validation", "all"),
]
"""What `words.term` is given, but for findings and diagnoses, which the glossary names."""


@cache
def say_calls():
    """The file and the first argument of each call of `say` in the package."""
    return [
        (path, node.args[0])
        for path in sorted(Path(heldout.__file__).parent.rglob("*.py"))
        if "say(" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "say"
    ]


def templates():
    literal = [argument.value for _, argument in say_calls() if isinstance(argument, ast.Constant)]
    return list(dict.fromkeys([*literal, *TERMS]))


def missing(language):
    messages = catalogue(language)
    return [template for template in templates() if not messages.get(template)]


def unused(language):
    return sorted(catalogue(language).keys() - set(templates()))


if __name__ == "__main__":
    work = {
        language: {"missing": dict.fromkeys(missing(language), ""), "unused": unused(language)}
        for language in TRANSLATED
    }
    sys.stdout.write(json.dumps(work, ensure_ascii=False, indent=2) + "\n")
