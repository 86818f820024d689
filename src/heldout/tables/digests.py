"""The hash of a file's bytes, by which an image is known and a study's files are named."""

import hashlib
from pathlib import Path

from xxhash import xxh3_128


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()
