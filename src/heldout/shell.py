"""Users' text in a command that is printed for them to paste."""

import os
import re
import shlex
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
_EXPANDED_IN_DOUBLE_QUOTES = re.compile(r'["$`%“”„]')


def quoted(word: object) -> str:
    """One word, for a POSIX shell, or on Windows for cmd and PowerShell."""
    return _for_windows(str(word)) if os.name == "nt" else shlex.quote(str(word))


def option(flag: str, values: Iterable[object]) -> str:
    """`--flag value` for each value."""
    # A value that starts with a dash would be read as another option.
    return " ".join(f"{flag}{'=' if str(one)[:1] == '-' else ' '}{quoted(one)}" for one in values)


def _for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if _EXPANDED_IN_DOUBLE_QUOTES.search(word):  # Only PowerShell can be given these as text.
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", word) + '"'
