"""The base of every result: one object behind the terminal text, the JSON and the report."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from heldout.display import Block, as_html, as_text
from heldout.phrases import Phrase

T = TypeVar("T")

Progress = Callable[[str, float, float], None]
"""Told what is being done, how much of it is done, and how much there is in all."""


def no_progress(label: str, done: float, total: float) -> None:
    """The progress callback of those who do not watch."""


class Result(msgspec.Struct, frozen=True):
    """Plain data whose fields are the keys that `--json` prints."""

    def blocks(self) -> list[Block]:
        """What a person is shown."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values; a number that is not finite becomes None."""
        encoded = msgspec.json.encode(self, enc_hook=_public)
        return msgspec.json.decode(encoded, type=dict[str, Any])

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


def to_stored(value: object) -> bytes:
    """JSON from which `from_stored` gives the same object back, phrases included."""
    return msgspec.json.encode(value, enc_hook=_stored)


def from_stored(stored: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(stored, type=kind, dec_hook=lambda _, raw: Phrase.from_stored(raw))


def _public(value: Any) -> Any:
    return str(value) if isinstance(value, Phrase) else value.tolist()


def _stored(value: Any) -> Any:
    return value.to_stored() if isinstance(value, Phrase) else value.tolist()
