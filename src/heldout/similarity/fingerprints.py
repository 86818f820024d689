"""Image files as short vectors that survive resizing and recompression."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from warnings import catch_warnings

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError
from heldout.numeric import blocks

File = str | os.PathLike[str]
Floats = NDArray[np.float32]

MOST_PIXELS = 120_000_000
FREQUENCIES = 12
_SIDE = 32
_FILES_AT_ONCE = 64
# Pillow would hand some other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# Below this contrast, in grey levels, a picture is blank and its pattern is rounding error.
_FLAT = 0.5


@dataclass(frozen=True)
class Fingerprints:
    patterns: Floats
    """(images, F, F): the lowest cosine frequencies of brightness; of length 1, or 0 if blank."""
    tints: Floats
    """(images, 2): the mean blue and red differences, in grey levels."""


def fingerprints(paths: Sequence[File]) -> Fingerprints:
    """Read these image files, of which there is at least one."""
    if find_spec("PIL") is None:
        raise InputError(
            "Comparing images needs Pillow. In heldout's folder, run: pip install '.[images]'"
        )
    batches = [paths[block] for block in blocks(len(paths), _FILES_AT_ONCE)]
    # Pillow warns of large images, for which there is a limit here, and of odd metadata.
    with catch_warnings(action="ignore"), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        patterns, tints = zip(*pool.map(_batch, batches), strict=True)
    return Fingerprints(np.concatenate(patterns), np.concatenate(tints))


def _batch(paths: Sequence[File]) -> tuple[Floats, Floats]:
    pixels = np.frombuffer(b"".join(map(_thumbnail, paths)), np.uint8).astype(np.float32)
    red, green, blue = np.moveaxis(pixels.reshape(-1, _SIDE, _SIDE, 3), -1, 0)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    tints = np.stack([(blue - grey).mean((1, 2)), (red - grey).mean((1, 2))], axis=1)
    steps = np.arange(FREQUENCIES, dtype=np.float32)
    cosines = np.cos(np.outer(steps, np.arange(_SIDE, dtype=np.float32) + 0.5) * (np.pi / _SIDE))
    patterns = cosines @ (grey - grey.mean((1, 2), keepdims=True)) @ cosines.T
    # Photos of one kind share their lighting and outline; it is detail that tells them apart.
    patterns *= np.hypot(*np.meshgrid(steps, steps))
    lengths = np.linalg.norm(patterns, axis=(1, 2))
    lengths[grey.std((1, 2)) < _FLAT] = np.inf
    return patterns / np.maximum(lengths, 1e-9)[:, None, None], tints


def _thumbnail(path: File) -> bytes:
    from PIL import Image

    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            # A JPEG can be decoded at down to an eighth of its size, which saves most of the work.
            drafted = file.draft(None, (_SIDE, _SIDE))
            image: Image.Image = file
            if image.mode.startswith(("I", "F")):
                levels = np.nan_to_num(np.asarray(image, np.float32))
                image = Image.fromarray((levels - levels.min()) * (255 / (np.ptp(levels) or 1)))
            elif image.has_transparency_data:
                # Mid-grey, so that black and white drawings both show.
                backdrop = Image.new("RGBA", image.size, "grey")
                image = Image.alpha_composite(backdrop, image.convert("RGBA"))
            if image.mode not in ("L", "RGB"):
                image = image.convert("RGB")
            small = image.resize(
                (_SIDE, _SIDE), Image.Resampling.BILINEAR, drafted and drafted[1], reducing_gap=2
            )
            return (small if small.mode == "RGB" else small.convert("RGB")).tobytes()
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} has more than {MOST_PIXELS:,} pixels, the limit. Shrink it or remove it."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as an image ({error}). Replace it or remove it."
        ) from error
