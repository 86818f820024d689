"""Column names, which may be any text at all."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import polars as pl

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class NameList(list[str]):
    """Names, not to be changed, in which `in` is quick however wide the table."""

    @cached_property
    def _members(self) -> frozenset[str]:
        return frozenset(self)

    def __contains__(self, name: object) -> bool:
        return name in self._members


def col(name: str) -> pl.Expr:
    """The column of exactly this name. `pl.col` would read `*` and `^a$` as patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.selectors.by_name(name).as_expr() if is_pattern else pl.col(name)


def cols(names: Iterable[str]) -> list[pl.Expr]:
    return [col(name) for name in names]


def as_words(name: str) -> str:
    """`patientId` as `patient id`, for patterns that look for words in a name."""
    return _CAMEL_HUMP.sub(" ", name).lower()


def folded(name: str) -> str:
    """A name without the letter case, spacing and width that change when a file is saved again."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()
