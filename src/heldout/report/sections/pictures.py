"""The images of a finding's example rows, as thumbnails inside the page."""

import base64
import io
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from heldout.auditing.results import Example
from heldout.display import legible
from heldout.report import words
from heldout.report.document import Gallery, Picture

_THUMBNAIL = (160, 160)


def gallery(examples: Sequence[Sequence[Example]], images: Mapping[int, str] | None) -> Gallery:
    """A study names its `images` by row number, and the paths in its stored audit are not read."""
    if find_spec("PIL") is None:
        return Gallery([])
    sets = ([shown for row in rows[:2] if (shown := _picture(row, images))] for rows in examples)
    return Gallery([pictures for pictures in sets if pictures])


def _picture(example: Example, images: Mapping[int, str] | None) -> Picture | None:
    path = example.picture if images is None else images.get(example.row)
    if path is None or (address := _thumbnail(path)) is None:
        return None
    if images is not None:
        # The path of a sealed image could name its class folder.
        return Picture(words.row_name(example.part, example.row), address)
    name = legible("/".join(Path(path).parts[-2:]))
    return Picture(words.listed([words.part_name(example.part), name]), address)


def _thumbnail(path: str) -> str | None:
    from PIL import Image, ImageOps

    from heldout.similarity.fingerprints import FORMATS

    small = io.BytesIO()
    try:
        with Image.open(path, formats=FORMATS) as image:
            image.thumbnail(_THUMBNAIL)
            # A new image carries none of the file's comments or other metadata.
            pixels = ImageOps.exif_transpose(image).convert("RGB")
            Image.frombytes("RGB", pixels.size, pixels.tobytes()).save(small, "JPEG", quality=75)
    except (OSError, Image.DecompressionBombError):
        return None  # The picture has gone since the audit; its row number is still listed.
    return "data:image/jpeg;base64," + base64.b64encode(small.getvalue()).decode()
