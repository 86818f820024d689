"""A document as one HTML page that needs nothing outside itself."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from heldout.phrases import Phrase
from heldout.report.document import Document, Slider
from heldout.report.voice import LABELS, Voice

TEMPLATES = Path(__file__).with_name("templates")


def as_webpage(document: Document, voice: Voice) -> str:
    style, script = (
        (TEMPLATES / name).read_text(encoding="utf-8") for name in ("style.css", "script.js")
    )
    page = _environment().get_template("page.html")
    return page.render(
        document=document,
        voice=voice,
        labels=LABELS,
        glossary=voice.glossary(document),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__.lower()
    environment.filters["stops"] = _stops
    return environment


@pass_context
def _finalize(context: Context, value: object) -> object:
    """Whatever a template prints goes through the voice, before it is escaped."""
    spoken = isinstance(value, Phrase | str) and not isinstance(value, Markup)
    return context["voice"](value) if spoken else value


def _stops(slider: Slider) -> str:
    """The slider's figures. They hold no name, and go into an attribute, which is escaped."""
    stops = [
        [at.threshold, at.precision, at.recall, at.matrix.counts, at.matrix.shades, at.cursors]
        for at in slider.stops
    ]
    return msgspec.json.encode(stops).decode()
