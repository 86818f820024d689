"""Sentences that keep their template, so that a report can show them in another language."""

import re
from collections.abc import Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Phrase:
    """An English template with `{name}` placeholders, and the text that fills them."""

    __slots__ = ("template", "values")

    def __init__(self, template: str, values: Mapping[str, "str | Phrase"]) -> None:
        self.template = template
        self.values = values

    def translated(self, catalogue: Mapping[str, str]) -> str:
        """The sentence through a catalogue of templates; in English where that has none."""

        def fill(placeholder: re.Match[str]) -> str:
            value = self.values.get(placeholder[1], placeholder[0])
            return value.translated(catalogue) if isinstance(value, Phrase) else value

        return _PLACEHOLDER.sub(fill, catalogue.get(self.template, self.template))

    def to_stored(self) -> dict[str, Any]:
        values = {
            name: value.to_stored() if isinstance(value, Phrase) else value
            for name, value in self.values.items()
        }
        return {"template": self.template, "values": values}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Phrase":
        values: dict[str, str | Phrase] = {
            name: cls.from_stored(value) if isinstance(value, dict) else str(value)
            for name, value in stored["values"].items()
        }
        return cls(str(stored["template"]), values)

    def __str__(self) -> str:
        return self.translated({})

    def __repr__(self) -> str:
        return repr(str(self))

    def __contains__(self, text: str) -> bool:
        return text in str(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phrase | str) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


def say(template: str, /, **values: object) -> Phrase:
    """A phrase from a literal template. Counts get separators, and floats are rounded."""
    return Phrase(template, {name: _as_text(value) for name, value in values.items()})


def number(value: float | None) -> str:
    """A score or a measurement, to the digits that a reader can use."""
    if value is None:
        return "undefined"
    size = abs(value)
    if size >= 1e12 or 0 < size < 0.001:
        return f"{value:.2e}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3}f}"


def amount(rows: float) -> str:
    """A number of rows, or a sum of weights."""
    return f"{rows:,.0f}" if rows == round(rows) else number(rows)


def level(confidence: float) -> str:
    return f"{confidence * 100:.6g}%"


def _as_text(value: object) -> "str | Phrase":
    if isinstance(value, Phrase):
        return value
    if isinstance(value, float):
        return number(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
